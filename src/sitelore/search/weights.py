"""How much each signal counts, as a term of a softmax. docs/retrieval.md explains the signals."""

SCREEN = {
    "title words": 1.5,
    "title meaning": 1.0,
    "page words": 2.0,
    "section words": 1.6,
    "section phrases": 0.3,
    "section meaning": 11.0,
    "story meaning": 2.5,
    "size": -0.6,
    "fields": 0.5,
    "form": 0.5,
    "named site": 3.5,
    "other site": -4.0,
    "screenshot": 2.0,
}

SECTION = {
    "words": 1.2,
    "rare words": 0.9,
    "phrases": 1.0,
    "meaning": 8.0,
    "fields": 0.5,
    "size": 0.1,
    "frame": -1.3,
    "chrome": -1.7,
    "depth": -0.8,
    "pictured": 1.0,
    "variant": -0.5,
    "superseded": -1.0,
}

STORY = {
    "words": 3.0,
    "phrases": 1.0,
    "meaning": 6.0,
    "screen": 2.5,
    "succeeded": 0.5,
    "remedy": 0.7,
    "no steps": -2.0,
    "superseded": -2.0,
}

# The chance that a kind of story holds the answer: without and with the question's cue for it.
STORY_SHARE = {"change": (0.08, 0.25), "pitfall": (0.02, 0.35), "workflow": (0.08, 0.5)}

"""How much each signal counts, as a term of a softmax. docs/retrieval.md explains the signals."""

SCREEN = {
    "title words": 1.5,
    "title meaning": 3.0,
    "page words": 2.0,
    "section words": 2.0,
    "section phrases": 1.5,
    "section meaning": 10.0,
    "story words": 0.5,
    "story meaning": 2.0,
    "size": 0.0,
    "named site": 2.0,
    "screenshot": 30.0,
}

SECTION = {
    "words": 2.0,
    "rare words": 1.0,
    "phrases": 1.0,
    "meaning": 6.0,
    "neighbour": 1.0,
    "fields": 0.7,
    "size": 0.3,
    "usual view": 0.5,
    "frame": -1.0,
    "chrome": -1.5,
    "overlay": 0.5,
    "table": 0.0,
    "depth": -0.5,
    "variant": -1.0,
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

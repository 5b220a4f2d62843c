"""How much each signal counts, as a term of a softmax. docs/architecture.md explains them."""

SCREEN = {
    "title words": 1.1,
    "title meaning": 1.5,
    "page words": 1.3,
    "section words": 1.7,
    "section phrases": 0.2,
    "section meaning": 7.5,
    "story meaning": 3.0,
    "size": -0.4,
    "fields": 0.2,
    "form": 0.5,
    "named site": 3.5,
    "other site": -4.0,
    "screenshot": 4.0,
}

SECTION = {
    "words": 1.1,
    "rare words": 0.9,
    "phrases": 1.0,
    "meaning": 9.0,
    "fields": 0.6,
    "frame": -1.2,
    "chrome": -1.8,
    "depth": -0.3,
    "objection": 2.0,
    "variant": -0.2,
    "superseded": -1.0,
}

STORY = {
    "words": 2.5,
    "phrases": 0.5,
    "meaning": 4.5,
    "screen": 1.8,
    "succeeded": 0.3,
    "no steps": -1.8,
    "superseded": -2.0,
}

# The chance that a kind of story holds the answer: without and with the question's cue for it.
STORY_SHARE = {"change": (0.08, 0.25), "pitfall": (0.02, 0.35), "workflow": (0.08, 0.5)}

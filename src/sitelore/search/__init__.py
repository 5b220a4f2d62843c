"""From a question to the screens, changes, workflows and pitfalls that may answer it."""

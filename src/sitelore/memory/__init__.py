"""`Memory`, the public face, and the engine behind it."""

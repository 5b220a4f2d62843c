"""Runnable examples. Start them from the root of the repository."""

"""Seeded fuzzing of every parser: `python -m tests.fuzzing --help`."""

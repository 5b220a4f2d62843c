"""Measurements of recall, size and speed. docs/results.md gives their figures."""

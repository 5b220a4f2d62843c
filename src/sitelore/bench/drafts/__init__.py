"""Aids for writing a benchmark's questions. A model drafts, code checks, and a person reviews."""

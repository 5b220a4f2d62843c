"""Runs a sitelore method in the user's copy of the official harness.

The harness has its own process, and perhaps its own Python. `adapter.py` registers a memory there
which passes each query back here, where one store serves every haystack.
"""

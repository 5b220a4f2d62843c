"""LongMemEval-V2, from its data to a score."""

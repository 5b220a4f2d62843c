"""Chooses evidence within a budget, and writes it as a colleague would."""

"""Readers of other tools' traces. Each gives the same trajectories, with BrowserGym's calls."""

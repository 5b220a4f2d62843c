"""Reading trajectories from files."""

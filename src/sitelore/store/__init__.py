"""Where trajectories and what is derived from them are kept."""

"""Record scripted browser runs on real web applications, as trajectories."""

"""Makes a benchmark from trajectories and labelled questions, as the paper made its own."""

"""The methods of LongMemEval-V2 (Wu et al., 2026). They read raw trajectories, never the atlas."""

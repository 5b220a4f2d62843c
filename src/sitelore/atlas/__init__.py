"""What is learnt about a site: its screens, changes, workflows and pitfalls."""

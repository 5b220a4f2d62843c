"""The archive that the leaderboard takes, and the checks before it."""

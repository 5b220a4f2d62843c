"""LongMemEval-V2, from its data to a score."""

from sitelore.bench.metrics import lafs_gain
from sitelore.bench.scoring import grade

__all__ = ["grade", "lafs_gain"]

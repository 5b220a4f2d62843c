"""What the paper's methods have in common."""

from sitelore.methods.method import Method, Settings


class PaperMethod(Method[Settings]):
    default_budget = 200_000  # the reader's context in the paper
    default_screenshots = 10**6  # as many as the evidence has
    reads_atlas = False

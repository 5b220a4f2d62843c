"""Ways to answer a question from a haystack. They share one interface."""

"""Whether an agent that knows nothing but `advise` gets new tasks done on real applications."""

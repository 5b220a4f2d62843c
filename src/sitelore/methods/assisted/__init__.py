"""The methods in which a model chooses evidence and writes a brief, which code then checks."""

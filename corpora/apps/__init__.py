"""The applications that are recorded: how each is started and what it holds."""

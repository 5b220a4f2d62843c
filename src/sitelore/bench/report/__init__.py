"""What `sitelore bench report` shows: the figures, their tables, and a page."""

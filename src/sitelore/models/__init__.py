"""Text analysis, token counts, image signatures and embedding models."""

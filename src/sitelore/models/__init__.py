"""Chat and embedding models, text analysis, token counts and image signatures."""

"""One run: packs from a memory, answers from the reader, and their verdicts."""

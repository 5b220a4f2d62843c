"""Masks secrets in a run, before it is stored."""

from sitelore.formats.redaction.masking import MASK, Patterns, compile_patterns, redact

__all__ = ["MASK", "Patterns", "compile_patterns", "redact"]

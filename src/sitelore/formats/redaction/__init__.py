"""Masks secrets in a run, before it is stored."""

from sitelore.formats.redaction.masking import MASK, Patterns, Redaction, compile_patterns, redact

__all__ = ["MASK", "Patterns", "Redaction", "compile_patterns", "redact"]

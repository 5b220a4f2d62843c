"""The media type of a stored screenshot."""

from pathlib import Path


def image_type(screenshot: Path) -> str:
    """The system's own table may lack WebP, and browsers are told not to guess."""
    return "image/" + screenshot.suffix[1:].replace("jpg", "jpeg")

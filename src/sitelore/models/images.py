"""Reads screenshots, and reduces each to a small vector of its layout."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sitelore.errors import InvalidInput
from sitelore.limits import MAX_SCREENSHOT_BYTES, MAX_SCREENSHOT_PIXELS
from sitelore.models.vectors import Vector, unit_length

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_EXTENSIONS = {"PNG": "png", "JPEG": "jpg", "WEBP": "webp", "GIF": "gif"}
_NAME = re.compile(rf"[0-9a-f]{{32}}\.({'|'.join(_EXTENSIONS.values())})")
_PORTABLE = {b"\x89PNG": "png", b"\xff\xd8": "jpeg"}
_COLUMNS, _ROWS = 40, 24
_CELL = 8  # pixels
_SIZE = (_COLUMNS * _CELL, _ROWS * _CELL)


@dataclass(frozen=True)
class Screenshot:
    name: str  # the hash of `content`, with its format's extension
    content: bytes
    look: Vector


def read_screenshot(source: Path | bytes, is_stored: bool = False) -> Screenshot:
    """One that is stored already is read whatever its size."""
    from PIL import Image

    with _explained(source):
        content = source if isinstance(source, bytes) else _read(source)
        with _open(content) as image:
            if image.width * image.height > MAX_SCREENSHOT_PIXELS and not is_stored:
                raise Image.DecompressionBombError
            extension = _EXTENSIONS.get(image.format or "", "jpg")
            grey = np.asarray(image.convert("L").resize(_SIZE, Image.Resampling.BOX), np.float32)
    name = f"{hashlib.sha256(content).hexdigest()[:32]}.{extension}"
    return Screenshot(name, content, _look(grey))


def portable(source: Path | bytes) -> tuple[str, bytes]:
    """The image's kind and content, as PNG or JPEG: many model servers decode no other."""
    with _explained(source):
        content = source if isinstance(source, bytes) else _read(source)
        for signature, kind in _PORTABLE.items():
            if content.startswith(signature):
                return kind, content
        with _open(content) as image:
            image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return "png", png.getvalue()


def is_screenshot_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def image_size(source: Path | bytes) -> tuple[int, int]:
    with _open(source) as image:
        return image.size


def _open(source: Path | bytes) -> "ImageFile":
    """Reads only its header. The limit on its size is ours to tell, and not Pillow's."""
    from PIL import Image

    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        return Image.open(file, formats=list(_EXTENSIONS))


@contextmanager
def _explained(source: Path | bytes) -> Iterator[None]:
    from PIL import Image

    what = "the image" if isinstance(source, bytes) else str(source)
    try:
        yield
    except Image.DecompressionBombError:
        raise InvalidInput(
            f"{what} has over {MAX_SCREENSHOT_PIXELS:,} pixels; scale it down"
        ) from None
    except (OSError, ValueError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or "it is not a whole PNG, JPEG, WebP or GIF"
        raise InvalidInput(f"cannot read {what}: {cause}; check the file") from None


def _read(path: Path) -> bytes:
    if path.stat().st_size > MAX_SCREENSHOT_BYTES or not path.is_file():
        raise OSError(0, f"it is not a file of at most {MAX_SCREENSHOT_BYTES >> 20} MB")
    return path.read_bytes()


def _look(grey: Vector) -> Vector:
    """Where the text is: how much of each cell is vertical edges.

    Flat banners, which every page of a site has, count for nothing. The square root lets faint
    text count beside bold.
    """
    edges = np.sqrt(np.abs(np.diff(grey, axis=1, prepend=grey[:, :1])))
    cells = edges.reshape(_ROWS, _CELL, _COLUMNS, _CELL).mean(axis=(1, 3)).ravel()
    return unit_length(cells - cells.mean())

"""What stays of a page's URL and title when the record on show changes."""

import re
from urllib.parse import unquote, urlsplit

_NUMBERED = re.compile(r"\b[^\W\d]*+\d(?:[\w.,:/-]*\w)?")
_IDENTIFIER = re.compile(r"\d+|.*\d{3}.*|(?=.*\d)[\w=+-]{16,}|[\w=+]{32,}")
_MAX_SEGMENTS = 8


def path_pattern(url: str) -> str:
    """The URL's path with ids as `*`: /issues/12/edit?tab=2 gives /issues/*/edit."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if not parts.netloc and parts.scheme != "file" and not url.startswith("/"):
        return ""
    route = parts.fragment.lstrip("!") if parts.fragment.startswith(("/", "!/")) else ""
    # A site that shows its pages in a frame puts the real URL, query and all, in the path.
    path = unquote(parts.path + route).partition("?")[0]
    segments = [segment.partition(";")[0] for segment in path.split("/") if segment]
    kept = ("*" if _IDENTIFIER.fullmatch(s[:200]) else s[:200] for s in segments[:_MAX_SEGMENTS])
    return " ".join(("/" + "/".join(kept)).split())


def title_pattern(title: str) -> str:
    """The title with record numbers as `*`. Short numbers often name a product, and stay."""
    masked = _NUMBERED.sub(lambda m: "*" if _is_record_number(m) else m[0], title[:300])
    return masked.strip()


def without_numbers(text: str) -> str:
    return _NUMBERED.sub("*", text)


def _is_record_number(match: re.Match[str]) -> bool:
    before = match.string[: match.start()].rstrip()
    return sum(map(str.isdigit, match[0])) > 2 or before.endswith(("#", "(", "!"))

"""What stays of a page's URL and title when the record on show changes."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, quote, unquote, urlsplit

WORD = re.compile(r"[^\W\d_]+")

_NUMBERED = re.compile(r"\b[^\W\d]*+\d(?:[\w.,:/-]*\w)?")
_DIGIT = re.compile(r"\d")
_IDENTIFIER = re.compile(r"\d+|.*\d{3}.*|(?=.*\d)[\w=+-]{16,}|[\w=+]{32,}")
_TITLE_JOINT = re.compile(r" [|·/–—-] ")
_MAX_SEGMENTS = 8
_ROUTING = {"route", "action", "view", "module", "controller", "page"}
_RESERVED = re.compile("[&#%+]")  # stay escaped, so that a route can be read again
_MAX_ROUTE = 200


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


def route_of(url: str) -> str:
    """The part of the query that picks a page, and no record: route=account/login."""
    pairs = set(parse_qsl(url.partition("#")[0].partition("?")[2]))
    kept = (
        f"{name}={_RESERVED.sub(lambda match: quote(match[0]), value)}"
        for name, value in pairs
        if name.lower() in _ROUTING and not re.search(r"\d", value)
    )
    return " ".join("&".join(sorted(kept)).split())[:_MAX_ROUTE]


def title_pattern(title: str) -> str:
    """The title with record numbers as `*`. Short numbers often name a product, and stay."""
    masked = _NUMBERED.sub(lambda m: "*" if _is_record_number(m) else m[0], title[:300])
    return masked.strip()


def title_parts(title: str) -> list[str]:
    return _TITLE_JOINT.split(title)


@lru_cache(maxsize=4096)
def topic(path: str, title: str) -> str:
    """What kind of page this is, whichever project or record it shows.

    A part of the title that is also a folder of the URL names the project, and the last names the
    site. The title of a numbered record is the record's own.
    """
    segments = [words for segment in path.split("/") if (words := _words(segment).lower())]
    parts = title_parts(title)
    # A title that opens with the URL's first folder, as in Explore at /explore/repos, owns nothing.
    owners = {
        part: set(segments[0 if index else 1 : -1]) & set(map(_words, part.lower().split("/")))
        for index, part in enumerate(parts)
    }
    ending = [words for words in segments[-2:] if not any(words in o for o in owners.values())]
    if path.endswith("/*") and "*" in title:
        return " ".join(ending[-1:])
    kept = [part for part in parts[:-1] or parts if not owners[part]]
    said = " ".join(kept).lower()
    is_readable = "." not in path.rpartition("/")[2]
    extra = [words for words in ending if is_readable and words.removesuffix("s") not in said]
    return " ".join(without_numbers(" ".join([*kept, *extra])).replace("*", "").split())


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text))


def without_numbers(text: str) -> str:
    return _NUMBERED.sub("*", text) if _DIGIT.search(text) else text  # the test is far faster


def _is_record_number(match: re.Match[str]) -> bool:
    before = match.string[: match.start()].rstrip()
    return sum(map(str.isdigit, match[0])) > 2 or before.endswith(("#", "(", "!"))

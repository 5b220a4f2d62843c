"""From a snapshot's text, in whatever grammar, to a page."""

import re
import textwrap

from msgspec import Struct

from sitelore.page import (
    agent_browser,
    aria,
    browser_use,
    browsergym,
    devtools,
    stagehand,
    webarena,
)
from sitelore.page.actions import clip
from sitelore.page.extract import render
from sitelore.page.lines import Kind
from sitelore.page.sections import Section, Zone, split
from sitelore.page.text import text_of, title_of
from sitelore.page.tree import Node, Tree, tidy

# The first line of a snapshot that is known to leave part of its page out. Being in the state's
# text, it goes wherever the run goes.
PARTIAL = "[Partial snapshot]\n"

_GRAMMARS = (devtools, stagehand, webarena, browsergym, agent_browser, aria, browser_use)
_PLAIN_LINE = 600
_TITLE_HEADING = 60


class Page(Struct, frozen=True):
    title: str
    sections: list[Section]
    elements: dict[str, Node]
    is_partial: bool = False

    @property
    def text(self) -> str:
        return "\n\n".join(section.text for section in self.sections)


def read_page(text: str) -> Page:
    tree = parse_tree(text)
    sections = split(render(tree.root))
    title = _with_heading(_title(tree.root), sections)
    return Page(title, sections, tree.elements, is_partial(text))


def is_partial(text: str) -> bool:
    is_marked = text.startswith(PARTIAL) or aria.has_only_changes(text)
    return is_marked or agent_browser.has_only_controls(text)


def parse_tree(text: str) -> Tree:
    """Text in no known grammar becomes paragraphs."""
    text = text.removeprefix(PARTIAL).replace("\xa0", " ")  # as copying from a web page leaves
    for grammar in _GRAMMARS:
        if grammar.recognises(text):
            tree: Tree = grammar.parse(text)
            return tree
    return _plain(text)


def _with_heading(title: str, sections: list[Section]) -> str:
    """A title of one word is often just the site's name. The first heading then tells more."""
    if " " in title:
        return title
    content = (line for s in sections if s.zone is Zone.CONTENT for line in s.lines)
    headings = [title_of(line) for line in content if line.kind is Kind.HEADING]
    if title and sum(each.startswith("[") for each in headings[:3]) == 3:
        return title  # linked headings in a row are the entries of a list
    heading = next(iter(headings), "")
    if not title and not heading:  # else all such pages would be one screen
        return clip(text_of(sections[0].lines[0]), _TITLE_HEADING) if sections else ""
    heading = heading.partition(" (")[0].strip("[]")
    if not heading or len(heading) > _TITLE_HEADING or (title and title.lower() in heading.lower()):
        return title
    return f"{heading} | {title}" if title else heading


def _plain(text: str) -> Tree:
    lines = (tidy(line) for line in re.split(r"[\r\n]+", text))
    wrapped = (part for line in lines for part in _wrap(line))
    return Tree(Node("generic", children=[Node("paragraph", part) for part in wrapped]), {})


def _wrap(line: str) -> list[str]:
    if len(line) <= _PLAIN_LINE:
        return [line]
    # textwrap is quadratic on a very long word, so it gets the line in stretches.
    stretches = re.findall(r".{1,20000}(?: |$)|.{20000}", line)
    return [part for stretch in stretches for part in textwrap.wrap(stretch, _PLAIN_LINE)]


def _title(root: Node) -> str:
    """The page's title. A frame that fills the main area has the truer one: the outer lags."""
    page = next((node for node in root.children if node.role == "page"), None)
    if page is None:
        return ""
    main = _descend(page, "main", 3)
    inner = _descend(main, "page", 2) if main and len(main.children) <= 2 else None
    return inner.name if inner and inner.name else page.name


def _descend(node: Node, role: str, levels: int) -> Node | None:
    level = [node]
    for _ in range(levels):
        level = [child for parent in level for child in parent.children]
        if found := next((child for child in level if child.role == role), None):
            return found
    return None

"""The search tool."""

from typing import Annotated, Literal

from msgspec import Meta

from sitelore.errors import InvalidInput
from sitelore.evidence import Item
from sitelore.methods.tools.exact import exact_hits
from sitelore.methods.tools.paging import notice, page_of_items
from sitelore.methods.tools.patterns import finder, phrase_pattern
from sitelore.methods.tools.ranked import ranked_hits
from sitelore.methods.tools.scope import Scope, ScreenPattern, SiteName
from sitelore.methods.tools.tool import Exploration, Explorer, PageNumber


class Search(Exploration, frozen=True):
    """Search all recorded pages, changes, workflows and pitfalls. Hits are excerpts with a
    citation; show_states gives the whole page. Use a few words that the page itself would show,
    and one search for each thing."""

    text: Annotated[str, Meta(max_length=1000, description="What to look for.")]
    mode: Annotated[
        Literal["ranked", "phrase", "regex"],
        Meta(
            description="ranked: the best matches by words and meaning. phrase: every line with "
            "these words in a row. regex: every line that matches an RE2 pattern, such as "
            "`due|deadline`. All ignore case."
        ),
    ] = "ranked"
    site: SiteName = ""
    screen: ScreenPattern = ""
    around: Annotated[
        int, Meta(ge=0, le=20, description="For phrase and regex: lines to show on each side.")
    ] = 0
    page: PageNumber = 1

    def run(self, explorer: Explorer) -> list[Item]:
        if not self.text.strip():
            raise InvalidInput("the text to search for is empty; put it in words")
        scope = Scope(explorer.haystack, self.site, self.screen)
        if self.mode == "ranked":
            hits = ranked_hits(explorer, self.text, scope)
            nothing = [notice("Nothing matches. Try other words, or list_screens.")]
            return page_of_items(hits or nothing, self.page)
        pattern = self.text if self.mode == "regex" else phrase_pattern(self.text)
        hits, summary = exact_hits(explorer.haystack, finder(pattern), self.around, scope)
        return [notice(summary), *page_of_items(hits, self.page)]

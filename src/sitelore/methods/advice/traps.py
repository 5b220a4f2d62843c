"""The pitfalls that runs met on a screen."""

import re
from collections.abc import Collection, Sequence

from sitelore.advice import Step, Trap
from sitelore.atlas.facts import Pitfall, Place, from_unit
from sitelore.methods.advice.looking import Look
from sitelore.pack.markdown import cite
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally

_READ = 100  # for each screen
_ELEMENT = re.compile(r'(\w+) "(.+?)"(?= with |$|, )')
_WORKED = "what worked"


def traps_on(
    haystack: Haystack,
    look: Look,
    places: Collection[Place],
    sites: Collection[str],
    steps: Sequence[Step],
) -> list[Trap]:
    """One for each action and trouble; first those on an element that the route uses."""
    units = haystack.anchored(Pitfall.kind(), [place.key for place in places], _READ)
    tallies = haystack.tallies([unit.key for unit in units])
    met = [
        (from_unit(unit, Pitfall), unit.family, seen)
        for unit in units
        for seen in tallies.get(unit.key, [])
        if seen.site in sites
    ]

    def weight(pitfall: Pitfall, seen: Tally) -> tuple[object, ...]:
        is_ahead = any(f'"{step.name}"' in pitfall.action for step in steps if step.name)
        is_harmless = pitfall.trouble.startswith("reported")  # an error, though the action worked
        has_remedy = pitfall.remedy.startswith(_WORKED)
        return not is_harmless, is_ahead, has_remedy, seen.runs, seen.last, pitfall.action

    traps: dict[object, Trap] = {}
    for pitfall, family, seen in sorted(met, key=lambda m: weight(m[0], m[2]), reverse=True):
        if family not in traps and _applies(pitfall, look):
            traps[family] = Trap(
                action=pitfall.action,
                trouble=pitfall.trouble,
                remedy=pitfall.remedy,
                citation=cite(seen),
            )
    return list(traps.values())


def _applies(pitfall: Pitfall, look: Look) -> bool:
    """One that was met on a page of the same kind counts if its element is on this one too."""
    if pitfall.place == look.place:
        return True
    return any(look.find(role, name) for role, name in _ELEMENT.findall(pitfall.action))

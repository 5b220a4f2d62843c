"""Looks for what the runs name and the store lacks."""

from collections.abc import Iterator

from sitelore.errors import StoreError
from sitelore.store.opensearch.documents import decode_unit
from sitelore.store.opensearch.index import columns, one_of, value
from sitelore.store.opensearch.parts import Parts
from sitelore.store.opensearch.references import all_named, named
from sitelore.store.screenshots import is_name_of

_REINDEX = "run `sitelore reindex`"


def find_faults(parts: Parts) -> list[str]:
    """Whatever seems lost is looked up among the runs again, as a `forget` may be under way."""
    search = parts.runs.search
    units = gists = 0
    for keys in all_named(search, "units"):
        units += len(named(search, "units", set(keys) - set(_readable_units(parts, keys))))
    for keys in all_named(search, "gists"):
        held = map(int, parts.gists.get(keys, _source=False))
        gists += len(named(search, "gists", set(keys) - set(held)))
    counts = {"units are missing or cannot be read": units, "texts to embed are missing": gists}
    faults = [f"{count:,} {fault}; {_REINDEX}" for fault, count in counts.items() if count]
    return [*faults, *_screenshot_faults(parts)]


def _readable_units(parts: Parts, keys: list[int]) -> Iterator[int]:
    for found in parts.units.get(keys, _source_includes="body").values():
        try:
            yield decode_unit(found["_source"].get("body", "")).key
        except StoreError:
            continue


def _screenshot_faults(parts: Parts) -> Iterator[str]:
    for name in (name for names in all_named(parts.runs.search, "screenshots") for name in names):
        if not is_name_of(name, parts.screenshots.read(name) or b""):
            body = {"query": one_of("screenshots", [name]), "size": 1, "sort": ["id"]}
            for hit in parts.runs.search(body | columns("id"))["hits"]["hits"]:
                yield (
                    f"screenshot {name} of {value(hit, 'id')} is missing or damaged; "
                    "forget the run and add it again"
                )

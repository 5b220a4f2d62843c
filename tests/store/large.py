"""With these, a store of a few runs has dictionaries, and keeps its map and its vectors' signs."""

from unittest.mock import patch

AS_IF_LARGE = {
    "sitelore.store.embedded.codec._FIRST_DICTIONARY": 20,
    "sitelore.store.embedded.parts._WORTH_KEEPING": 0,
    "sitelore.store.embedded.vector_index._WORTH_KEEPING": 1,
}


def act_as_if_large():
    """For the rest of this process."""
    for name, value in AS_IF_LARGE.items():
        patch(name, value).start()

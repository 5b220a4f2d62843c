"""With these, a store of a few runs has dictionaries, and keeps its map and its vectors' signs."""

AS_IF_LARGE = {
    "sitelore.store.embedded.codec._FIRST_DICTIONARY": 20,
    "sitelore.store.embedded.parts._WORTH_KEEPING": 0,
    "sitelore.store.embedded.vector_index._WORTH_KEEPING": 1,
}

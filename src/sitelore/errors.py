"""The errors sitelore raises on purpose. Each message names a cause and a remedy."""


class SiteloreError(Exception):
    """Base of every error that a user can act on."""


class InvalidInput(SiteloreError, ValueError):
    """A trajectory, question, filter or option cannot be used as given."""


class Conflict(SiteloreError):
    """The store holds other content under the same trajectory id."""


class NotFound(SiteloreError, LookupError):
    """The store holds no such trajectory or state."""


class StoreError(SiteloreError):
    """The store is missing, damaged, too new, or cannot be written."""


class Damaged(StoreError):
    """What was stored cannot be read back, and trying again will not help."""


class ModelUnavailable(SiteloreError):
    """A model could not be downloaded, loaded or reached."""

"""A stand-in for the official memory interface, written from its description."""

TYPES = {}


def register_memory(cls):
    assert issubclass(cls, Memory) and cls.memory_type not in TYPES
    TYPES[cls.memory_type] = cls
    return cls


class Memory:
    memory_type = ""

    def __init__(self, memory_params):
        self.memory_params = memory_params

    def configure_runtime(self, **settings):
        pass

    def post_query_hook(self, *, query, query_image, memory_context):
        return None

    def get_query_context(self):
        raise AssertionError("it holds the answer, and later releases drop it")

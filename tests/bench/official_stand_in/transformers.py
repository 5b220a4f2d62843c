"""Stands in for the library whose processor counts the harness's tokens."""


class AutoProcessor:
    @classmethod
    def from_pretrained(cls, name):
        assert name == "Qwen/Qwen3.5-9B"
        return cls()

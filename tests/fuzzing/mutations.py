"""Damages a sound input, at random but repeatably."""

import re
from random import Random
from typing import Any

_LONGEST = 200_000  # long enough for quadratic work to pass the cap on time
_TOKEN = re.compile(rb"\w+|\s+|.", re.DOTALL)
_AWKWARD = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'\\[]{}<>(),:=|*`-/%&?#.0\x80\xff"),
    *(b"\\ud800", b"\\U0011ffff", b"\\x", b"```", b"../", b"1e999", b"9" * 5000, b"\xef\xbb\xbf"),
]
_ODD_VALUES = [
    *(None, True, 0, -1, 2**70, 1e308, float("nan"), float("inf")),
    *("", " ", "\0", "\ud800", "x" * 5000, "../../x", "data:,", "http://["),
]


def mutate_bytes(content: bytes, random: Random) -> bytes:
    for _ in range(random.choice((1, 1, 2, 4, 12))):
        start = random.randint(0, len(content))
        end = start + random.choice((0, 1, 2, 8, 40, 400))
        elsewhere = random.randint(0, len(content))
        nearby = _TOKEN.findall(content[start : start + 200])[: random.randint(1, 12)]
        match random.randrange(8):
            case 0:
                middle = b""
            case 1:
                middle = random.randbytes(random.randint(1, 4))
            case 2 | 3:
                middle = random.choice(_AWKWARD)
            case 4:
                middle = content[elsewhere : elsewhere + random.randint(1, 300)]
            case 5:
                middle, end = b"", len(content)
            case _:
                unit = random.choice((b"".join(nearby), random.choice(_AWKWARD))) or b" "
                middle = unit * (random.choice((300, 5000, _LONGEST)) // len(unit) + 1)
        content = content[:start] + middle + content[end:]
    return content[: 3 * _LONGEST]


def mutate_value(value: Any, random: Random) -> Any:
    """A copy of nested data in which one member is damaged, gone, or of another type."""
    if isinstance(value, dict | list) and value and random.random() < 0.93:
        changed = value.copy()
        key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if random.random() < 0.08:
            del changed[key]
        else:
            changed[key] = mutate_value(value[key], random)
        return changed
    if isinstance(value, str) and random.random() < 0.6:
        return mutate_text(value, random)
    odd = random.choice(_ODD_VALUES)
    return random.choice((odd, odd, [], {}, [odd], {"value": odd}, [value], [value] * 3))


def mutate_text(text: str, random: Random) -> str:
    return mutate_bytes(text.encode(errors="replace"), random).decode(errors="replace")

"""Takes the atlas's lines of text apart again, so that a table can look like one."""

import re

_QUOTE = re.compile(r'(?<= )"(.{0,300}?)"(?=$|[;,\n]| (?:in|with|on) )')  # a name may hold a quote
_STEP = re.compile(r'(on|ended on|seen on) "(.*?)"(?:: (.*))?', re.DOTALL)


def split_quotes(text: str) -> list[str]:
    """Plain and quoted stretches in turn."""
    return _QUOTE.split(text)


def split_step(step: str) -> tuple[str, str, str]:
    """A workflow's step as its opening words, its screen and its actions."""
    match = _STEP.fullmatch(step)
    return (match[1], match[2], match[3] or "") if match else ("", "", step)

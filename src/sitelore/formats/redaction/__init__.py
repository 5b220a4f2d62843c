"""Masks secrets in a run, before it is stored.

In each pattern the secret is the group that matched, or else the whole match.

The word says nothing of the secret, and is the same each time, so a masked run is still known as
a duplicate. It has only letters, so it breaks no quoting in a page, an action or an address.
"""

import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeAlias
from urllib.parse import unquote

from sitelore.errors import InvalidInput
from sitelore.formats.redaction.passwords import shown_passwords, stated_passwords, typed_passwords
from sitelore.limits import MAX_SECRETS, check_nesting
from sitelore.sites import host_of
from sitelore.trajectory import State, Trajectory

# A key starts a word, and an escaped line end (the two characters \n) also ends the word before.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nt]))"
_KEYS = (
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"ya29\.[\w-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{30,}",  # GitHub
    r"github_pat_\w{30,}",
    r"gl(?:pat|ptt|rt|dt|oas)-[\w-]{20,}",  # GitLab
    r"sk-(?=[\w-]{0,200}[A-Za-z0-9]{20})[\w-]++",  # OpenAI and others
    r"sk-(?:ant|proj|svcacct|admin)-[\w-]{20,}",
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"(?:hf|npm|gsk)_[A-Za-z0-9]{30,}",  # Hugging Face, npm, Groq
    r"pypi-AgE[\w-]{40,}",
    r"shp(?:at|ss|ca|pa)_[0-9a-f]{32}",  # Shopify
    r"SG\.[\w-]{22}\.[\w-]{43}",  # SendGrid
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+",  # a JSON Web Token
)
_KEY = re.compile(rf"(?=[AGSeghnprswxy]){_START}(?:{'|'.join(_KEYS)})", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:(?:(?!-----)[\s\S]){0,16000}+-----END [A-Z ]{0,40}-----|(?:[\w+/=\s]|\\[nr])*+)"
)
_BEARER = re.compile(r"Bearer (?=[\w.~+/-]{0,200}\d)([\w.~+/-]{16,}+=*)")
_BASIC = re.compile(r"Authorization: (?:Basic|[Tt]oken) ([\w+/]{8,}+=*)")
_KEY_LIKE = r"(?=[\w+/.~-]{0,200}\d)([\w+/.~-]{8,}+=*)"
# A line of a .env file or a shell, as pages that hand out a key show it.
_VARIABLE = re.compile(
    r"_(?:SECRET|TOKEN|PASSWORD|(?:API|ACCESS|SECRET|PRIVATE)_KEY)=\\?['\"]?" + _KEY_LIKE
)
# A member of a JSON object, as when a browser shows an API's reply.
_MEMBER = re.compile(
    r'(?:[tT]oken|[sS]ecret|[pP]assword|api_?[kK]ey)\\{0,3}": ?\\{0,3}"' + _KEY_LIKE
)

_ALWAYS_SECRET = (
    r"[\w.-]{0,30}(?:token|secret|password|passwd|api[_-]?key|access[_-]?key|signature"
    r"|credential|session[_-]?id|sessid)|pwd|_?[cx]srf|jwt|otp|samlresponse|sysparm_ck"
)
_SECRET_IF_LONG = "key|code|sig|sid|auth|session|ticket"  # these also name ordinary things
_LONG = r"(?=[\w.~%+/=-]{0,200}\d)(?=[\w.~%+/=-]{16})"
_NAME = rf"(?:(?:{_ALWAYS_SECRET})EQUALS|(?:{_SECRET_IF_LONG})EQUALS{_LONG})"
_VALUE_CHAR = r"[^\s?&#;'\"<>\\()\[\]`,|]"
_PARAMETER = re.compile(rf"[?&#;]{_NAME.replace('EQUALS', '=')}({_VALUE_CHAR}++)", re.IGNORECASE)
# The same in an address that is itself a parameter, as after a redirect to a sign-in page.
_NESTED_PARAMETER = re.compile(
    rf"%(?:3F|26|23){_NAME.replace('EQUALS', '%3D')}((?:(?!%26|%23){_VALUE_CHAR})++)", re.IGNORECASE
)
_USER_PASSWORD = re.compile(r"://[^\s/:@'\"]{0,200}+:([^\s/'\"?#]{1,200})@")
_PATH_TOKEN = re.compile(
    r"/(?:key|tokens?|magic[_-]?link|(?:password[_-])?reset(?:[_-]password)?|invite|invitations?"
    r"|verify|activate|confirm|webhooks/\d+|services/T\w+/B\w+)/"
    r"(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z0-9]{12})([\w-]{20,}+)"
)

SHAPES = (
    *(_KEY, _PRIVATE_KEY, _BEARER, _BASIC, _VARIABLE, _MEMBER),
    *(_PARAMETER, _NESTED_PARAMETER, _USER_PASSWORD, _PATH_TOKEN),
)

Patterns: TypeAlias = Iterable[str | re.Pattern[str]] | str
_Finder: TypeAlias = str | re.Pattern[str]  # a string is sought as it stands

MASK = "REDACTED"

_UNTOUCHED_LABELS = ("id", "time", "timestamp", "outcome", "site")
_MAX_SOUGHT_TOKENS = 200  # each costs a pass over the run, and some sites sign every address
_MAX_IN_ADDRESS = 2000  # a pattern for all of a pasted file would be slow to compile
_SHORTEST = 4
_DISTINCTIVE = 8  # from this length on, a secret is also masked inside a longer word
# Default passwords that are also the site's own words. Masking /admin would hide nothing.
_COMMON = {"admin", "administrator", "demo", "guest", "pass", "password", "root", "test", "user"}


@dataclass(frozen=True)
class Redaction:
    """A user's choice. With `is_on` unset, each format has its default, and patterns turn it on."""

    is_on: bool | None = None
    patterns: Sequence[str | re.Pattern[str]] = ()

    def __post_init__(self) -> None:
        if compile_patterns(self.patterns) and self.is_on is False:
            raise InvalidInput("--no-redact turns off --redact-pattern too; give only one of them")

    def apply(
        self, trajectory: Trajectory, secrets: Iterable[str] = (), by_default: bool = True
    ) -> Trajectory:
        is_on = (by_default or bool(self.patterns)) if self.is_on is None else self.is_on
        return redact(trajectory, self.patterns, secrets) if is_on else trajectory


def redact(
    trajectory: Trajectory, patterns: Patterns = (), secrets: Iterable[str] = ()
) -> Trajectory:
    """The run with its secrets masked in every field. Screenshots are left as they are.

    `patterns` are regular expressions to mask as well; of one with groups, only the groups are
    masked. `secrets` are values known to be secret, as those that a recorder saw typed.
    """
    record = trajectory.to_dict()
    check_nesting(record)
    secrets = {secret.strip() for secret in secrets}
    typed = list(typed_passwords(trajectory.states))
    key_by_key = "".join(value for _, value in typed if len(value) == 1)
    known = {*secrets, *(value for _, value in typed), key_by_key, *_given_away(trajectory)}
    known -= {"", MASK}
    if len(known) > MAX_SECRETS:  # each costs a pass over the run, and none may be left out
        raise InvalidInput(f"the trajectory has over {MAX_SECRETS:,} different secrets; split it")
    words = _COMMON.union(*(re.split("[.:]", host_of(state.url)) for state in trajectory.states))
    ordinary = {value for value in known if len(value) < _SHORTEST or value.lower() in words}
    record = _mask_ordinary(trajectory, ordinary, typed, secrets) if ordinary else record
    literals = (finder for secret in known - ordinary for finder in _finders(secret))
    finders = (*SHAPES, *compile_patterns(patterns), *literals)
    labels = {key: record[key] for key in _UNTOUCHED_LABELS if key in record}
    return Trajectory.from_dict(_mask_all(record, cache(lambda t: _mask(t, finders))) | labels)


def compile_patterns(patterns: Patterns) -> list[re.Pattern[str]]:
    compiled = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        try:
            compiled.append(re.compile(pattern))
        except (re.error, TypeError, OverflowError, RecursionError) as error:
            raise InvalidInput(
                f"the pattern {pattern!r:.80} is not a regular expression ({error}); correct it"
            ) from None
    return compiled


def _given_away(trajectory: Trajectory) -> Iterator[str]:
    """Secrets that one place shows to be such, and that others may repeat with no such sign."""
    yield from stated_passwords(trajectory.goal)
    for page in {state.text for state in trajectory.states}:
        yield from shown_passwords(page)
    urls = (state.url for state in trajectory.states)
    tokens = (unquote(url[start:end]) for url in urls for start, end in _spans(url, SHAPES))
    distinctive = (token for token in tokens if len(token) >= _DISTINCTIVE and not token.isalpha())
    yield from list(dict.fromkeys(distinctive))[:_MAX_SOUGHT_TOKENS]


def _finders(secret: str) -> Sequence[_Finder]:
    if len(secret) >= _DISTINCTIVE:
        in_address = [] if secret.isascii() and secret.isalnum() else [_in_address(secret)]
        return [*_spellings(secret), *map(re.compile, in_address)]
    start = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt])|(?<=%[0-9A-F]{2}))" if secret[0].isalnum() else ""
    end = r"(?![A-Za-z0-9])" if secret[-1].isalnum() else ""
    return [re.compile(f"{start}(?:{_any_spelling(secret)}){end}")]


def _any_spelling(secret: str) -> str:
    return "|".join((*map(re.escape, _spellings(secret)), _in_address(secret)))


def _in_address(secret: str) -> str:
    """A pattern, since no two encoders escape the same characters and redirects escape twice."""

    def either(char: str) -> str:
        escaped = "".join(f"%(?:25)?(?i:{byte:02X})" for byte in char.encode(errors="replace"))
        return f"(?:{escaped}|{'[ +]|%2B' if char == ' ' else re.escape(char)})"

    start = secret[:_MAX_IN_ADDRESS]
    return "".join(c if c.isascii() and c.isalnum() else either(c) for c in start)


def _spellings(secret: str) -> list[str]:
    """As it stands in Python's and JSON's strings, in YAML and in HTML."""
    in_python = repr(secret + '"')[1:-2], repr(secret)[1:-1]
    in_json = json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]
    others = secret.replace("'", "''"), html.escape(secret), " ".join(secret.split())
    once = {secret, *in_python, *in_json, *others}
    twice = {json.dumps(spelling, ensure_ascii=False)[1:-1] for spelling in once}
    return sorted((once | twice) - {""}, key=lambda spelling: (-len(spelling), spelling))


def _mask_ordinary(
    trajectory: Trajectory, values: set[str], typed: list[tuple[int, str]], seen: set[str]
) -> dict[str, Any]:
    """Masks short or common values where they stand for the password, and not in a page's prose."""
    spellings = "|".join(map(_any_spelling, sorted(values)))
    words = "|".join(_any_spelling(value) for value in sorted(values) if len(value) > 1)  # no keys
    word = re.compile(rf"(?<![\w/.-])(?:{words})(?![\w/-]|\.\w)")
    last_argument = re.compile(rf"(?:, ?|=|keyboard_\w{{1,12}}\()(['\"])({spellings})\1")
    in_field = re.compile(rf"(?:value=['\"]?|\]: \"?|(?:\"|textbox): \"?)({words})(?![\w-])")
    typing = {index for index, value in typed if value in values}

    def mask_state(index: int, state: State) -> State:
        action = state.action
        if action and (index in typing or seen & values):
            action = last_argument.sub(
                lambda m: m[0][: m.start(2) - m.start()] + MASK + m[1], action
            )
        thought, error = (text and _mask(text, [word]) for text in (state.thought, state.error))
        text = _mask(state.text, [in_field])
        return replace(state, text=text, action=action, thought=thought, error=error)

    states = tuple(mask_state(index, state) for index, state in enumerate(trajectory.states))
    record = replace(trajectory, states=states).to_dict()
    goals = {key: record[key] for key in ("goal", "metadata") if key in record}
    masked: dict[str, Any] = _mask_all(goals, lambda text: _mask(text, [word]))
    return record | masked


def _mask_all(value: Any, mask: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {k: v if k == "screenshot" else _mask_all(v, mask) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_mask_all(member, mask) for member in value]
    return mask(value) if isinstance(value, str) else value


def _mask(text: str, finders: Sequence[_Finder]) -> str:
    """All are found before any is replaced, so that secrets that overlap leave no part behind."""
    pieces: list[str] = []
    passed = 0
    for start, end in sorted(_spans(text, (*finders, MASK))):
        if start >= passed:
            pieces += text[passed:start], MASK
        passed = max(passed, end)
    return "".join((*pieces, text[passed:]))


def _spans(text: str, finders: Iterable[_Finder]) -> Iterator[tuple[int, int]]:
    for finder in finders:
        if isinstance(finder, str):
            end = 0
            while (start := text.find(finder, end)) >= 0:
                yield start, (end := start + len(finder))
            continue
        for match in finder.finditer(text):
            spans = [match.span(group) for group in range(1, finder.groups + 1)] or [match.span()]
            yield from ((start, end) for start, end in spans if start < end)

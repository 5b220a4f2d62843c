"""Judges which of a page's fields hold a secret, also where the page has not named them.

A label that is not tied to its field is only text nearby, and may be about something else. So the
weaker the sign, the more the value itself must look like a password.
"""

import re
import unicodedata
from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from itertools import takewhile

from sitelore.page.tree import FIELDS, TEXT_FIELDS, Node, Tree, shown_value, text_within

# Stems, so that inflected forms match too. Each line holds a script or a family of languages.
_STEMS = (
    r"pass(?:woo?rd|wd|phrase|code|wort|wuert|ord)|kennwort|wachtwoord|wagwoord|wachtwurd",
    r"l[öo]senord|adgangskode|kodeord|lykilorð|loyniorð",
    r"mots? de passe|contrase(?:ñ|ny|n)a|contrasinal|contrasign[oe]|\bsenhas?\b|palavra[- ]passe",
    r"clave (?:de acceso|secreta)|parola d['’](?:ordine|accesso)|pasvort|pasahitz",
    r"cyfrinair|\bf[oa]cal[- ]faire|pasfhoca|[gc]er-tremen|maxfiy so.?z|fjal[ëe]kalim",
    r"\bhas[łl][oa]\b|\bhes[łl][oa]\b|gronid[łl]|lozink|\bzapork|\bgesl[oa]\b|slaptažod",
    r"salasan|salasõn|parool|jelsz[óoa]|ş[iî]fr[eə](?!l[eəi]|siz)",
    # The password from Riga to Tashkent, but in Italian and French just a word.
    r"(?<!\bl[ae] )(?<!\buna )(?<!\bper )(?<!\bdi )(?<!lle )(?<!lla )(?<!ste )(?<!sta )"
    r"\bparol(?!es\b|[ae][ -](?:chiave|da |esatt|inter|officer|board))",
    r"kata ?(?:sandi|laluan)|m[ậa]t kh[ẩa]u|hudyat|nenosiri|nywila|phasiwedi|kalmar sirri",
    r"ọ̀?rọ̀? ?(?:ìgbaniwọlé|aṣínà)|okwuntughe|erayga sirta|awal (?:uffir|n uɛeddi)",
    r"парол|лозинк|құпия ?сөз|сырсөз|серсүз|нууц үг|гузарвожа|махфий сўз",
    r"συνθηματικ|κωδικ\w{1,2} πρ[όο]σβασης|գաղտնաբառ|პაროლ|የይለፍ ቃል|סיסמ|ססמ",
    r"كلم[ةه] (?:ال)?(?:مرور|سر)|رمز (?:ال)?(?:مرور|عبور|ورود)|الرقم السري|گذرواژ|کلمه ?ی? عبور",
    r"پاس ?ورڈ|پسورد|پارول|پټنوم|تېرنوي|تێپ[ەه]ڕ[ەه]وش|وشەی نهێنی|لفظ اجازت",
    r"पासवर्ड|कूटशब्द|गुप्तशब्द|परवलीचा शब्द|शब्दकूट|পাসওয়ার্ড|পাছৱৰ্ড|গুপ্তশব্দ",
    r"ਪਾਸਵਰਡ|પાસવર્ડ|ପାସୱାର୍ଡ|ପ୍ରବେଶ ସଂ?ଙ୍କେତ|මුරපද|රහස්පද|അടയാളവാക്ക",
    r"கடவுச்சொ|పాస్వర్డ్|సంకేతపద|ಪಾಸ್ವರ್ಡ್|ಗುಪ್ತಪದ|ಪ್ರವೇಶಪದ|പാസ്(?:സ്)?വേ|രഹസ്യവാക്ക",
    r"รหัสผ่าน|ລະຫັດຜ່ານ|ពាក្យស(?:ម្|ំ)ងាត់|စကားဝှက်",
    r"密码|密碼|口令|パスワード|暗証番号|비밀 ?번호|패스워드|암호(?!화)",
)
PASSWORD = unicodedata.normalize("NFC", "|".join(_STEMS))
# With other words these are ordinary: "palabra clave", "šifra artikla", "4 sifre".
_ONLY_ALONE = r"^\W*+(?:clave|clau|senhal|sandi|[sš]ifr[ae]|шифра|рамз|κωδικ[όο]ς|pass|pw)\W*+$"
_SECRET = re.compile(
    rf"{PASSWORD}|{_ONLY_ALONE}|\b(?:pwd|cvv|cvc|otp)\b|\bpin\b(?! ?code)"
    r"|(?:security|one-time) code|(?:secret|token|(?:api|secret|private|access)[ _-]?key)\W*$",
    re.IGNORECASE,
)
_ONLY_ABOUT_SECRETS = re.compile(
    r"\b(?:hint|name(?![=:] ?\S)|length|policy|search|filter|expir\w+|days|age|url|question"
    r"|e-?mail(?! (?:account )?password))\b",
    re.IGNORECASE,
)
_ASIDE = re.compile(r" \([^()]*+\)")  # as in "Password (minimum length 8)"
_OPTIONAL_MARKS = re.compile("[\u05b0-\u05bc\u0640\u064b-\u0652\u200c\u200d]")  # vowels, joiners
_LONGEST = 200

DOTS = re.compile(r"[•●∙·*]+")

_EMAIL = re.compile(r"[\w.+-]++@(?:[\w-]++\.)+[a-z]{2,}")
_SENTENCE_END = re.compile(r"(?<=[.?!؟]) |(?<=[。？！])")
_NOT_IN_LABEL = re.compile(r"\d|[.?!؟。？！]$")
_CONTROLS = {"button", "link", "tab", "menuitem", "option", "image"}
_REACH = 5  # parts of the page on each side of a field: its label, a star, a hint, a link


def names_secret(label: str) -> bool:
    if len(label) >= _LONGEST or not _SECRET.search(_plain(label)):
        return False
    return not names_something_else(label)


def names_something_else(label: str) -> bool:
    return bool(_ONLY_ABOUT_SECRETS.search(_ASIDE.sub("", label)))


def names_only_secret(label: str) -> bool:
    """As "Password:" does, where "Reset password" may stand over a field for anything."""
    if not names_secret(label):
        return False
    rest = _SECRET.sub("", _plain(_ASIDE.sub("", label)))
    return sum(map(str.isalpha, rest)) <= 2  # a stem's ending


def _plain(label: str) -> str:
    return _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFC", label))


class Sign(IntEnum):
    """How surely a field is for a secret."""

    NONE = auto()
    FAINT = auto()
    FAIR = auto()
    STRONG = auto()
    CERTAIN = auto()

    def covers(self, value: str) -> bool:
        if self in (Sign.NONE, Sign.CERTAIN) or _EMAIL.fullmatch(value):
            return self is Sign.CERTAIN
        if self is Sign.STRONG or " " in value or "://" in value:
            return self is Sign.STRONG
        return self is Sign.FAIR or _looks_made_up(value)


class _Kind(Enum):
    FIELD = auto()
    TEXT = auto()
    HEADING = auto()
    CONTROL = auto()


@dataclass(frozen=True)
class _Part:
    kind: _Kind
    text: str


@dataclass
class _Field:
    node: Node
    order: int  # among the fields
    place: int  # among the parts
    own: range  # the parts of the widest element that holds no other field
    is_text_after: bool | None = None  # None until an element around it has text
    column: str | None = None
    button: str | None = None  # the name of a button that shares its box, as the eye does
    follows_login: bool = False


class Form:
    """A page's fields, among the text around them. `target` is a field whatever its role."""

    def __init__(self, tree: Tree, target: Node | None = None) -> None:
        self.elements = tree.elements
        self._tree = tree
        self._target = target
        self._parts: list[_Part] = []
        self._fields: list[_Field] = []
        self._first_row: list[Node] | None = None
        self._add(tree.root)
        self._by_node = {id(field.node): field for field in self._fields}
        self.fields = [field.node for field in self._fields]

    def sign(self, node: Node) -> Sign:
        is_dotted = any(map(DOTS.fullmatch, (node.name, shown_value(node, []))))
        if is_dotted or "password" in node.states or names_secret(node.name):
            return Sign.CERTAIN
        field = self._by_node.get(id(node))
        if field is None and not (node.name or node.children or self._target):
            return Form(self._tree, node).sign(node)  # an editable element with no role
        if field is None:  # a click on a label gives its field the focus
            return Sign.STRONG if names_secret(text_within(node)) else Sign.NONE
        if names_something_else(node.name):
            return Sign.NONE
        if _has_letters(node.name):
            return self._sign_despite_name(field)
        return max(self._sign_of_text(field), _sign_of_shape(field))

    def _sign_despite_name(self, field: _Field) -> Sign:
        """The name may be only a placeholder, such as "At least 8 characters"."""
        label = next((part for part in self._before(field) if part.kind is not _Kind.CONTROL), None)
        if not label or label.kind is _Kind.HEADING or not _is_label(label.text):
            return Sign.NONE
        if names_only_secret(label.text) and not _is_label(field.node.name):
            return Sign.STRONG
        return Sign.FAINT if names_secret(label.text) else Sign.NONE

    def _sign_of_text(self, field: _Field) -> Sign:
        if field.column is not None:
            return _sign_of_label([_Part(_Kind.TEXT, field.column)])
        before, after = self._before(field), self._after(field)
        if not field.is_text_after:
            return max(_sign_of_label(before), min(_sign_of_label(after[:1]), self._doubt(field)))
        # Text inside the field's own box may be just a hint, with the label outside.
        is_boxed = len(field.own) > 1
        return max(
            _sign_of_label(after),
            min(_sign_of_label(before), Sign.STRONG if is_boxed else Sign.FAINT),
        )

    def _doubt(self, field: _Field) -> Sign:
        """The most that the text after a field can show, if the next field has a claim to it."""
        following = self._fields[field.order + 1 : field.order + 2]
        is_claimed = len(field.own) == 1 and following and following[0].place - field.place < _REACH
        return Sign.NONE if is_claimed else Sign.FAINT

    def _before(self, field: _Field) -> list[_Part]:
        """Nearest first, back to a heading or to what belongs to the field before."""
        previous = self._fields[field.order - 1] if field.order else None
        start = previous.own.stop if previous else 0
        if previous and self._parts[start].text == previous.node.name != "":
            start += 1
        parts = self._parts[max(start, field.place - _REACH) : field.place][::-1]
        headings = (at for at, part in enumerate(parts, 1) if part.kind is _Kind.HEADING)
        return parts[: next(headings, None)]

    def _after(self, field: _Field) -> list[_Part]:
        is_last = field is self._fields[-1]
        stop = len(self._parts) if is_last else self._fields[field.order + 1].own.start
        parts = self._parts[field.place + 1 : min(stop, field.place + 1 + _REACH)]
        return list(takewhile(lambda part: part.kind is not _Kind.HEADING, parts))

    def _add(self, node: Node) -> None:
        start, first = len(self._parts), len(self._fields)
        if node.role in FIELDS or node is self._target:
            self._fields.append(_Field(node, first, start, range(start, start + 1)))
            self._parts.append(_Part(_Kind.FIELD, ""))
            return
        if node.role.lower().endswith(("table", "grid")):
            self._first_row = None
        if node.role in ("group", "generic", "label") and node.name and node.children:
            self._parts.append(_Part(_Kind.HEADING, node.name))
        firsts = []
        for child in node.children:
            firsts.append(len(self._fields))
            self._add(child)
        if len(self._fields) > first:  # its name is not read: a row's holds its fields' values
            self._enclose(node, self._fields[first:], range(start, len(self._parts)))
        else:
            self._add_words(node, start)
        if node.role.lower().endswith("row"):
            self._name_columns(node, [*firsts, len(self._fields)], start)

    def _add_words(self, node: Node, start: int) -> None:
        if node.role in _CONTROLS or node.role == "heading":
            kind = _Kind.HEADING if node.role == "heading" else _Kind.CONTROL
            self._parts[start:] = [_Part(kind, node.name or text_within(node))]
        elif node.name and len(self._parts) == start:
            # Playwright joins neighbouring texts, as one field's hint and the next one's label.
            sentences = filter(_has_letters, _SENTENCE_END.split(node.name))
            self._parts += (_Part(_Kind.TEXT, sentence) for sentence in sentences)

    def _enclose(self, node: Node, fields: list[_Field], span: range) -> None:
        """Notes what an element tells of the fields inside it. Inner elements come first."""
        if len(fields) == 1:
            fields[0].own = span
            match node.children:
                case [field, Node(role="button") as button] if field is fields[0].node:
                    fields[0].button = button.name or text_within(button)
        match [field for field in fields if field.node.role in TEXT_FIELDS]:
            case [login, second] if login.button is None and second.node.role == "textbox":
                second.follows_login = login.node.role == "textbox"
        if undecided := [field for field in fields if field.is_text_after is None]:
            is_text_after = self._is_text_after(fields, span)
            for each in undecided:
                each.is_text_after = is_text_after

    def _is_text_after(self, fields: list[_Field], span: range) -> bool | None:
        """Floating labels follow their fields: none leads the first, and one follows the last."""
        texts = [place for place in span if self._parts[place].kind is _Kind.TEXT]
        unnamed = [field.place for field in fields if not field.node.name]
        if not texts or not unnamed:
            return False if texts else None
        last = next((self._parts[place].text for place in texts if place > unnamed[-1]), "")
        return unnamed[0] < texts[0] and _is_label(last)

    def _name_columns(self, row: Node, firsts: list[int], start: int) -> None:
        """`firsts` counts the fields before each cell, and then after the last."""
        heads = self._first_row
        if heads is None:
            self._first_row = row.children if firsts[0] == firsts[-1] else []
        if not heads or len(heads) != len(row.children):
            return
        has_text = any(part.kind is _Kind.TEXT for part in self._parts[start:])
        for head, first, stop in zip(heads, firsts, firsts[1:], strict=False):
            title = head.name or text_within(head)
            is_title = not has_text or (head.role == "columnheader" and names_secret(title))
            for field in self._fields[first:stop] if title and is_title else ():
                field.column = field.column or title


def _sign_of_label(parts: list[_Part]) -> Sign:
    """`parts` lead away from the field. The first short text is its label; others are hints."""
    texts = [part for part in parts if part.kind is not _Kind.CONTROL]
    label = next((p for p in texts if p.kind is _Kind.TEXT and _is_label(p.text)), None)

    def sign(part: _Part) -> Sign:
        is_first = bool(texts) and part is texts[0]
        if (part is label or is_first) and names_only_secret(part.text):
            return Sign.CERTAIN
        if part is label:
            return Sign.STRONG
        if label and parts.index(label) < parts.index(part):
            return Sign.FAINT if names_only_secret(part.text) else Sign.NONE
        return Sign.FAIR if is_first and not label else Sign.FAINT

    return max((sign(part) for part in parts if names_secret(part.text)), default=Sign.NONE)


def _sign_of_shape(field: _Field) -> Sign:
    """What needs no label: a "Show password" button, or the look of a sign-in form."""
    if field.button and names_secret(field.button):
        return Sign.FAIR
    is_bare = field.button == "" or field.is_text_after is None
    return Sign.FAINT if field.follows_login and is_bare else Sign.NONE


def _is_label(text: str) -> bool:
    words = text.partition(" (")[0]
    return 0 < len(words) <= 40 and words.count(" ") < 4 and not _NOT_IN_LABEL.search(words)


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


def _looks_made_up(value: str) -> bool:
    """Mixed as the rules for passwords demand, and as names, numbers and dates are not."""
    has_symbol = any(not char.isalnum() and char not in "-_./:" for char in value)
    kinds = any(map(str.isupper, value)) + any(map(str.isdigit, value)) + has_symbol
    return len(value) >= 8 and any(map(str.islower, value)) and kinds >= 2

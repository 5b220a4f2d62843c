"""The words by which a label asks for a secret."""

import re
import unicodedata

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

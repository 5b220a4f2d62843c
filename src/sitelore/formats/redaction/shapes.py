"""Secrets that are known by their look: keys, and tokens in addresses.

In each pattern the secret is the group that matched, or else the whole match.
"""

import re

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

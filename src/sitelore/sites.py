"""Which site a host belongs to."""

import re
from collections.abc import Mapping
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

NO_SITE = "unknown site"
BROWSERS_OWN = "chromewebdata"  # the host of Chromium's error page; it stands for all such pages

_BROWSER_SCHEMES = ("chrome", "chrome-error", "chrome-search", "devtools", "edge")


def host_of(url: str) -> str:
    """Host and port in lower case, without credentials; empty where the URL has none."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    if parts.scheme in _BROWSER_SCHEMES:
        return BROWSERS_OWN
    return parts.netloc.rpartition("@")[2].lower()


def is_loopback(name: str) -> bool:
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def site_key(name: str) -> str:
    """A site's name, host or URL in the form in which filters compare them."""
    return host_of(name.strip()) or name.strip().lower()


def site_of(host: str, declared: Mapping[str, str]) -> str:
    """The name that the user gave to the host's site, else the default one."""
    return declared.get(host) or default_site(host)


@lru_cache(maxsize=4096)
def default_site(host: str) -> str:
    """Numbered subdomains are copies of one site: dev12.app.example is dev*.app.example."""
    name, colon, port = host.partition(":")
    labels = name.removeprefix("www.").split(".")
    if labels[-1].isdigit():  # an IP address
        return host
    subdomains = [re.sub(r"\d[\d-]*", "*", label) for label in labels[:-2]]
    return ".".join(subdomains + labels[-2:]) + colon + port or NO_SITE

"""The text that names a camera: which kind it names, and how to show it without its password."""

import re
from typing import Literal
from urllib.parse import urlsplit

PI = "pi"
STARS = "***"
SCHEMES = ("rtsp", "rtsps", "http", "https")

SourceKind = Literal["pi", "usb", "network", "file"]

_USB = re.compile(r"/dev/(video\d+|v4l/by-(id|path)/\w[\w.:+-]*)")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)
# Up to the last @, because people paste passwords that hold @, / or # as they are.
_LOGIN = re.compile(r"^([^:@]*:/+[^:]*:|[^:@/]*:(?!/)).*@", re.DOTALL)
# Many cameras take the login as parameters, such as `?user=me&pwd=secret`.
_PARAMETER = re.compile(r"((?:pass|pwd|pas|token|key|secret|auth|sig)\w*=)[^&]*", re.IGNORECASE)


def kind_of(source: str) -> SourceKind:
    if source == PI:
        return "pi"
    if _USB.fullmatch(source):
        return "usb"
    return "network" if _SCHEME.match(source) or _LOGIN.match(source) else "file"


def without_password(source: str) -> str:
    """`source` with stars for its password, fit for a log or the page."""
    if kind_of(source) != "network":
        return source
    return _PARAMETER.sub(rf"\1{STARS}", _LOGIN.sub(rf"\1{STARS}@", source))


def checked_source(source: str) -> str:
    """`source`, or a `ValueError` that does not repeat it, since it may hold a password."""
    source = source.strip()
    if not source or not source.isprintable():
        raise ValueError("give pi, /dev/videoN, an rtsp:// or http:// address, or a video file")
    if kind_of(source) != "network":
        return source
    scheme, _, rest = source.partition("://")
    if scheme.lower() not in SCHEMES:
        raise ValueError("an address must begin with rtsp://, rtsps://, http:// or https://")
    try:
        parts = urlsplit(source)
        whole = parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if not whole:
        raise ValueError(
            "the address needs a host, and a number for its port if it has one. In a password, "
            "write / as %2F, ? as %3F and # as %23"
        )
    return f"{scheme.lower()}://{rest}"

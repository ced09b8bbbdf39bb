"""The text that names a camera: which kind it names, and how to show it without its secrets.

Cameras take passwords and tokens in every part of an address, under any name. So nothing is shown
but the scheme, the user, the host and the port, and what is made of well-known words.
"""

import os
import re
from typing import Literal
from urllib.parse import unquote, urlsplit

PI = "pi"
STARS = "***"
SCHEMES = ("rtsp", "rtsps", "http", "https")

SourceKind = Literal["pi", "usb", "network", "file"]

_USB = re.compile(r"/dev/(video\d+|v4l/by-(id|path)/\w[\w.:+-]*)")
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)
_LOGIN = re.compile(r"([^:@]*:/+[^:]*:|[^:@/]*:(?!/)).*@", re.DOTALL)
_LOCAL_PATH = re.compile(r"(\.\.?|~)?/(?!/)[^@?=]*")
_PARTS = re.compile(
    rf"(?P<scheme>(?:{'|'.join(SCHEMES)})://|)(?:(?P<login>[^/?#]*)@)?(?P<server>[^/?#]*)"
    r"(?P<path>[^?#]*)(?P<query>.*)",
    re.IGNORECASE | re.DOTALL,
)
_SERVER = re.compile(
    r"(?P<host>(?P<numeric>\d+(\.\d+){3}|\[[\da-fA-F:.]+\])|[\w. -]+)(:\d{1,5})?",
)
_HARMLESS_WORDS = frozenset(
    """
    action api av avc axis bin cam camera capture cgi ch channel channels cur current flv frame h hd
    hevc high image img isapi jpeg jpg live low m main media mjpeg mjpg mp onvif picture png preview
    profile realmonitor sd sdp shot snap snapshot still stream streaming sub subtype ts unicast
    video videostream webcam
    """.split()  # noqa: SIM905
)
_LONGEST_HARMLESS_NUMBER = 3  # digits, as in channel 101 or h264; a PIN has more
_WORD = re.compile(r"[^\W_]+")


def kind_of(source: str) -> SourceKind:
    if source == PI:
        return "pi"
    if _USB.fullmatch(source):
        return "usb"
    return "network" if _SCHEME.match(source) or _LOGIN.match(source) else "file"


def without_password(source: str) -> str:
    """`source` with stars for whatever may be secret, fit for a log, the page or a backup.

    What names no file may be an address typed without its scheme, and is treated as one.
    """
    # `Path.exists` would raise on a name that is too long.
    if _LOCAL_PATH.fullmatch(source) or os.path.exists(source):  # noqa: PTH110
        return source
    parts = _PARTS.fullmatch(source)
    assert parts, "each part may be empty"
    scheme, login, path, query = parts.group("scheme", "login", "path", "query")
    server = _SERVER.fullmatch(parts["server"])
    if not server:
        return scheme + STARS
    if "@" in path + query and not server["numeric"]:
        # A password may have been pasted with its / or ? as they are. Then what looks like the
        # port is a piece of it, and so is what looks like the host after a first @.
        return f"{scheme}{server['host']}/{STARS}" if login is None else scheme + STARS
    shown = scheme + _shown_login(login) + server[0]
    if not _is_harmless(path):
        return f"{shown}/{STARS}"
    return shown + path + (query if _is_harmless(query) else f"?{STARS}")


def without_secrets_of(source: str, text: str) -> str:
    """A library's message, with stars for each word of `source` that `without_password` hides."""
    hidden = set(_WORD.findall(unquote(source))) - set(_WORD.findall(without_password(source)))
    return _WORD.sub(lambda word: STARS if word[0] in hidden else word[0], unquote(text))


def _shown_login(login: str | None) -> str:
    """A name without a password beside it may be a token."""
    if login is None:
        return ""
    user, _, password = login.partition(":")
    return f"{user}:{STARS}@" if password and re.fullmatch(r"[\w.@%+-]*", user) else f"{STARS}@"


def _is_harmless(text: str) -> bool:
    return all(
        piece in _HARMLESS_WORDS or (piece.isdigit() and len(piece) <= _LONGEST_HARMLESS_NUMBER)
        for piece in re.findall(r"[a-z]+|\d+|[^/?=&._-]", text.lower())
    )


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

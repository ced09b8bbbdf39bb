"""Who may reach the page: by which names, and whether they need the token."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import SettingsError
from nirscene.store.file_names import TOKEN_FILE
from nirscene.store.mqtt_settings import host_name

_MIN_TOKEN_CHARACTERS = 20


@dataclass(frozen=True)
class Access:
    """The rules that `Guard` applies. Without a `token`, none is asked for."""

    token: str | None = field(repr=False)
    listed_hosts: frozenset[str] = frozenset()

    @classmethod
    def for_address(cls, address: str, listed_hosts: Sequence[str], data: Path) -> Self:
        """A token is needed unless we listen on loopback and no proxy host is listed."""
        private = is_loopback(address) and not listed_hosts
        names = frozenset(host_of(name if "//" in name else f"//{name}") for name in listed_hosts)
        return cls(None if private else _token(data / TOKEN_FILE), names - {""})

    def allows_host(self, header: str, arrived_at: str) -> bool:
        """Whether a `Host` header names this machine.

        `arrived_at` is the address that the client connected to, which a new DHCP lease changes.
        """
        host = host_of(f"//{header}")
        ours = {_plain(arrived_at), f"{host_name()}.local", *self.listed_hosts}
        # A container's port is reached by another address than its own. To rebind DNS takes a name.
        return host in ours or is_loopback(host) or (self.token is not None and _is_address(host))

    def allows_origin(self, origin: str, host_header: str) -> bool:
        same = origin.lower().partition("://")[2] == host_header.lower()
        return same or host_of(origin) in self.listed_hosts  # a proxy may rewrite Host

    def accepts(self, offered: str) -> bool:
        return self.token is None or secrets.compare_digest(
            offered.strip().encode(errors="replace"), self.token.encode()
        )


def is_loopback(host: str) -> bool:
    return ip_address(host).is_loopback if _is_address(host) else host == "localhost"


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def host_of(url: str) -> str:
    try:
        return _plain((urlsplit(url).hostname or "").removesuffix("."))
    except ValueError:
        return ""


def _plain(address: str) -> str:
    """The address without its IPv6 zone, or the prefix that a dual-stack socket gives to IPv4."""
    return address.partition("%")[0].removeprefix("::ffff:")


def _token(path: Path) -> str:
    """The token saved at `path`. The first call makes one."""
    if not path.exists():
        write_atomically(path, f"{secrets.token_urlsafe(24)}\n".encode(), mode=0o600)
    token = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(token) < _MIN_TOKEN_CHARACTERS or not token.isascii():
        raise SettingsError(f"{path} holds no usable token; delete it to get a new one")
    return token

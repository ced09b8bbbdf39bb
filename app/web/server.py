"""Serve the page from a thread, beside the cameras."""

import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread

import uvicorn

from nirscene.live.simulation import Simulation
from nirscene.pipeline.errors import SettingsError
from nirscene.service.service import Service
from nirscene.store.mqtt_settings import host_name
from nirscene.web.access import Access
from nirscene.web.application import build_application
from nirscene.web.site import Site


@dataclass(frozen=True)
class Page:
    """Where the running page can be reached."""

    url: str
    access: Access

    @property
    def link(self) -> str:
        """The address with the token. It signs a browser in, so never log it."""
        return f"{self.url}?token={self.access.token}" if self.access.token else self.url


@contextmanager
def serving(
    service: Service,
    simulation: Simulation | None,
    port: int,
    address: str = "127.0.0.1",
    listed_hosts: Sequence[str] = (),
) -> Iterator[Page]:
    """Serve the page for the length of a `with` block. Port 0 takes any free port."""
    access = Access.for_address(address, listed_hosts, service.data)
    site = Site(service, simulation)
    config = uvicorn.Config(
        build_application(site, access),
        ws="none",
        lifespan="off",
        log_level="error",
        access_log=False,  # a link holds the token
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listen(address, port) as listener:
        host, port = listener.getsockname()[:2]
        host = f"{host_name()}.local" if host in ("0.0.0.0", "::") else host
        thread = Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        service.start_collecting()
        try:
            yield Page(f"http://{f'[{host}]' if ':' in host else host}:{port}/", access)
        finally:
            site.closing = server.should_exit = True
            service.changed()  # ends the event streams
            thread.join()
            site.questions.close()


def _listen(address: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        listener = socket.create_server(
            (address, port), family=family, dualstack_ipv6=address == "::"
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise SettingsError(f"cannot listen on {address}, port {port}: {cause}") from None
    # Connections inherit it. Without it each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

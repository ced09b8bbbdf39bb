"""Every request passes here first: Host, Origin, token and size."""

import hashlib
import sys

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse, RedirectResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nirscene.web.access import Access
from nirscene.web.sign_in import sign_in_page, token_in

MAX_UPLOAD_BYTES = 128 << 20
MAX_JSON_BYTES = 1 << 20
# These routes write the body straight to the data folder, and refuse one that would not fit there.
_ARCHIVE_ROUTES = ("/api/restore", "/api/datasets")
_COOKIE_S = 400 * 86_400  # the longest that browsers allow
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # an <img> on another site sends no Origin
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Wraps the application: turns requests away, and adds the security headers to answers."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        # Cookies ignore ports, so two services on one machine need different names.
        self._cookie = f"nirscene-{hashlib.sha256(str(access.token).encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, received = Request(scope), 0
        limit = _size_limit(request)
        too_large = f"The request is larger than the limit of {limit >> 20} MB"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:  # a chunked body states no length
                raise HTTPException(413, too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._turn_away(request)
        if answer is None and int(request.headers.get("content-length", 0)) > limit:
            answer = refusal(413, too_large)
        await (answer or self._app)(scope, receive_within_limit, send_with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        """A refusal or a sign-in redirect; None if the request may go on to the routes."""
        access, headers = self._access, request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        is_page = request.scope["path"] == "/"
        if not access.allows_host(host, request.scope["server"][0]):
            return refusal(403, "That host name is not this machine's; list it with --allow-host")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
        if foreign or (origin is not None and not access.allows_origin(origin, host)):
            return refusal(403, "Requests from other sites are refused")
        offered = token_in(request.query_params.get("token", ""))
        if access.token and is_page and access.accepts(offered):
            entry = RedirectResponse("./", 303)  # takes the token out of the address bar
            # With no path it goes only to this folder, not to the other sites behind a proxy.
            entry.set_cookie(
                self._cookie, access.token, _COOKIE_S, path=None, httponly=True, samesite="lax"
            )
            return entry
        bearer = headers.get("authorization", "").partition(" ")[2]
        if access.accepts(bearer) or access.accepts(request.cookies.get(self._cookie, "")):
            return None
        needed = refusal(401, "Send the token as 'Authorization: Bearer TOKEN'")
        answer = sign_in_page(after_wrong_token=bool(offered)) if is_page else needed
        answer.headers["WWW-Authenticate"] = "Bearer"
        return answer


def _size_limit(request: Request) -> int:
    content_type = request.headers.get("content-type", "")
    if content_type == "application/zip" and request.scope["path"] in _ARCHIVE_ROUTES:
        return sys.maxsize
    return MAX_UPLOAD_BYTES if content_type.startswith("multipart/form-data") else MAX_JSON_BYTES


def refusal(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status)

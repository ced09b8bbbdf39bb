"""Every request passes here first: Host, Origin, token and size."""

import hashlib

from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nirscene.web.access import Access

MAX_UPLOAD_BYTES = 128 << 20
MAX_JSON_BYTES = 1 << 20
_COOKIE_S = 400 * 86_400  # the longest that browsers allow
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # an <img> on another site sends no Origin
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_SIGN_IN = """<!doctype html><html lang="en"><meta charset="utf-8"><title>nirscene</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark"><h1>This camera needs its token</h1>
<p>Open the link that the installer printed, or paste the token. It is in the file
<code>token</code> of the data folder: <code>sudo cat /var/lib/nirscene/token</code> on a Pi.
<form><label>Token <input name="token" type="password" required autofocus></label>
<button>Open</button></form>"""


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        # Cookies ignore ports, so two services on one machine need different names.
        self._cookie = f"nirscene-{hashlib.sha256(str(access.token).encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, received = Request(scope), 0
        is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
        limit = MAX_UPLOAD_BYTES if is_upload else MAX_JSON_BYTES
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
        access, headers = self._access, request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        is_page = request.scope["path"] == "/"
        if not access.allows_host(host, request.scope["server"][0]):
            return refusal(403, "That host name is not this machine's; list it with --allow-host")
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_page
        if foreign or (origin is not None and not access.allows_origin(origin, host)):
            return refusal(403, "Requests from other sites are refused")
        if access.token and is_page and access.accepts(request.query_params.get("token", "")):
            entry = RedirectResponse("./", 303)  # takes the token out of the address bar
            entry.set_cookie(self._cookie, access.token, _COOKIE_S, httponly=True, samesite="lax")
            return entry
        bearer = headers.get("authorization", "").partition(" ")[2]
        if access.accepts(bearer) or access.accepts(request.cookies.get(self._cookie, "")):
            return None
        needed = refusal(401, "Send the token as 'Authorization: Bearer TOKEN'")
        answer = HTMLResponse(_SIGN_IN, 401) if is_page else needed
        answer.headers["WWW-Authenticate"] = "Bearer"
        return answer


def refusal(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status)

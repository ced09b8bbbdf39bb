"""The page that asks for the token. It carries its own styles, since no file is served yet."""

import hashlib
from base64 import b64encode
from pathlib import Path
from urllib.parse import unquote

from fastapi.responses import HTMLResponse

_STYLE = (Path(__file__).with_name("static") / "styles/base.css").read_text(encoding="utf-8")
_STYLE += "main { max-width: 460px; margin: 10vh auto 0; padding: 10px; }"
_STYLE_HASH = b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; frame-ancestors 'none'; base-uri 'none'"
)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>nirscene</title>
<style>{style}</style>
<main><form class="card">
  <h2>This camera needs its token</h2>
  <p>Paste the link that the installer printed, or the token alone.</p>
  <div class="field"><label><span>Link or token</span>
    <input name="token" type="password" required autofocus></label></div>
  <div class="row"><button class="primary">Open</button></div>
  <p class="refusal" role="alert">{refusal}</p>
  <small>The token is in the file <code>token</code> of the data folder. On a Pi, run
    <code>sudo cat /var/lib/nirscene/token</code></small>
</form></main>
"""
_WRONG_TOKEN = "That is not this camera's token. It may be cut short, or have been replaced."


def sign_in_page(*, after_wrong_token: bool) -> HTMLResponse:
    page = _PAGE.format(style=_STYLE, refusal=_WRONG_TOKEN if after_wrong_token else "")
    return HTMLResponse(page, 401, {"Content-Security-Policy": _POLICY})


def token_in(pasted: str) -> str:
    """The token itself, whether it was pasted alone or as part of the whole link."""
    _, is_link, after = pasted.partition("?token=")
    return unquote(after.partition("#")[0]) if is_link else pasted

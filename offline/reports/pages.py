"""Self-contained HTML pages. Everything put into a template is escaped."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from nirscene.pipeline.atomic import write_atomically

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_page(path: Path, template: str, **values: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    page = _TEMPLATES.get_template(template).render(**values)
    write_atomically(path, page.encode(errors="backslashreplace"))
    return path


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"

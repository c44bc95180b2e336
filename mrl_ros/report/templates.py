"""Writes a page. It holds its pictures, has no scripts, and loads nothing."""

import base64
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined


def write_html(path: Path, template: str, **values: object) -> None:
    templates = Environment(loader=PackageLoader("mrl_ros", "report"), autoescape=True, undefined=StrictUndefined)
    templates.filters["data_url"] = _data_url
    page = templates.get_template(template).render(values)
    path.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text


def _data_url(picture: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"

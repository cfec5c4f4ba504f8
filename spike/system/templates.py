"""Rendering the Jinja templates under `templates/`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spike.model import text

if TYPE_CHECKING:
    import jinja2

_PACKAGE = Path(__file__).parents[1]
_IN_A_WHEEL = _PACKAGE / "_templates"
_IN_A_CHECKOUT = _PACKAGE.parent / "templates"
TEMPLATES = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _IN_A_CHECKOUT


def render(name: str, /, **values: Any) -> str:
    """Render a template, without any control character that the values hold.

    In HTML, the values are escaped. Other templates have the filters `code` and `fenced` to keep users' text as text.
    """
    return text.plain(compiled(name).render(values))


@cache
def compiled(name: str) -> "jinja2.Template":
    """Load and compile a template, once. Its parts, such as `report/*.html` for `report.html`, are compiled with it."""
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "code": text.code,
        "cell": text.cell,
        "fenced": text.fenced,
        "duration": text.format_duration,
        "counted": text.counted,
    }
    path = TEMPLATES / name
    for part in path.with_suffix("").glob(f"*{path.suffix}"):
        environment.get_template(part.relative_to(TEMPLATES).as_posix())
    return environment.get_template(name)

"""Find and render Jinja2 templates. A course's `templates/` overrides ours file by file."""

from functools import cache
from pathlib import Path

import jinja2

from grader.errors import InputError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the templates inside the package; a checkout keeps them beside it.
TEMPLATES = (_PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent) / "templates"


@cache
def environment(course: Path | None = None) -> jinja2.Environment:
    """Return the environment of a course. Names ending `.html.j2`, `.xml.j2` or `.svg.j2` escape."""
    folders = [course / "templates", TEMPLATES] if course else [TEMPLATES]
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folders),
        autoescape=jinja2.select_autoescape(["html.j2", "xml.j2", "svg.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )


def render(name: str, course: Path | None = None, /, **values: object) -> str:
    """Render the template `name`, given relative to `templates/`."""
    try:
        return environment(course).get_template(name).render(values)
    except jinja2.TemplateSyntaxError as error:
        raise InputError(
            f"{error.filename}, line {error.lineno}: {error.message} "
            "Mend the template, or delete it to use the built-in one."
        ) from error
    except jinja2.TemplateError as error:
        raise InputError(
            f"templates/{name}: {error}. Mend the course's copy of this template or of one that "
            "it includes, or delete it to use the built-in one."
        ) from error

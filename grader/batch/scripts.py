"""The one script that a staff page may run."""

import base64
import hashlib
from pathlib import Path

from markupsafe import Markup
from msgspec import Struct

from grader.templating import render


class Script(Struct, frozen=True):
    """A script, and the words with which a Content-Security-Policy allows only it."""

    text: Markup
    policy: str


def page_script(name: str, course: Path | None) -> Script:
    """Return `templates/batch/NAME`."""
    text = render(f"batch/{name}", course)
    checksum = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return Script(Markup(text), f"script-src 'sha256-{checksum}'")

"""Let a student's module be part of a package of the course's, as in many adopted suites.

The student hands in `gmm.py`, and the tests know it as `src.gmm`. It may then hold
`from .kmeans import KMeans`, and the course's `src/__init__.py` may import it in turn.
"""

import json
import os
from pathlib import Path

from grader.course.python_source import is_standard, module_file
from grader.sandbox.wire.messages import Load
from grader.sandbox.wire.names import ALIASES_FILE


def read_aliases(request: Load) -> dict[str, str]:
    """Map each alias to the student's module. Their own helpers lie in its package too."""
    if not os.path.exists(ALIASES_FILE):
        return {}
    given: dict[str, str] = json.loads(Path(ALIASES_FILE).read_bytes())
    packages = {alias.rpartition(".")[0] for alias in given} - {""}
    helpers = [name for name in request.own if name not in request.modules and "/" not in name]
    aliases = {f"{package}.{helper}": helper for package in packages for helper in helpers} | given
    return {
        alias: module
        for alias, module in aliases.items()
        if module in request.own and not is_standard(alias.partition(".")[0])
        if not os.path.exists(module_file(alias))
    }

"""Start a course."""

import secrets
from pathlib import Path

from grader.authoring.drafts import write_new
from grader.authoring.scaffold import draft_example
from grader.course.loading import COURSE_FILE
from grader.templating import render

EXAMPLE = "expectation"


def start_course(folder: Path, *, force: bool = False) -> None:
    """Write a course with one assignment, a submission to it and a fresh secret seed."""
    files = {
        str(COURSE_FILE): render("starter/course.yaml.j2", seed=secrets.token_hex(16)),
        **draft_example(EXAMPLE, None).files(),
        f"examples/{EXAMPLE}.py": render("starter/submission.py.j2"),
    }
    for name, template in (("README.md", "README.md.j2"), (".gitignore", "gitignore.j2")):
        if not (folder / name).exists():  # a fresh repository often has its own
            files[name] = render(f"starter/{template}", name=EXAMPLE)
    write_new(folder, files, force=force)

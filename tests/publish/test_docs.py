"""The page on publishing shows commands that exist. Other tests here run each kind."""

import re
import shlex

from grader.cli import priorgrade
from grader.course.loading import assignment_names
from tests.commands import ROOT


def test_the_commands_of_the_page_are_accepted():
    page = (ROOT / "docs" / "publishing.md").read_text(encoding="utf-8")
    lines = re.findall(r"(?m)^priorgrade (.*)", page)
    assert len(lines) == 7
    for name, *arguments in map(shlex.split, lines):
        context = priorgrade.get_command(None, name).make_context(name, arguments)
        assert context.params["name"] in assignment_names(ROOT)

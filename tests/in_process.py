"""Run the command without starting Python anew, for calls that grade nothing."""

import gc
import io
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

from grader.cli import main
from tests.commands import ROOT


def priorgrade_here(*arguments, cwd=ROOT):
    """Return what `tests.commands.priorgrade` would."""
    command = ["priorgrade", *map(str, arguments)]
    out, err, threshold = io.StringIO(), io.StringIO(), gc.get_threshold()
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(out), redirect_stderr(err):
        patch.setattr(sys, "argv", command)
        patch.chdir(cwd)
        with pytest.raises(SystemExit) as ended:
            main()
    gc.set_threshold(*threshold)
    return subprocess.CompletedProcess(
        command, ended.value.code or 0, out.getvalue(), err.getvalue()
    )

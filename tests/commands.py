"""Run the real command, and build small courses for it."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def priorgrade(*arguments, cwd=ROOT, env=None, stdin="", timeout=300):
    """Run `priorgrade` and return the finished process, with text output."""
    # CI's own variables would make the command write annotations and job summaries.
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GITHUB_")}
    return subprocess.run(
        [sys.executable, "-m", "grader", *map(str, arguments)],
        cwd=cwd,
        env=inherited | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )


def write_files(folder, files):
    """Write `{relative path: text or bytes}` under `folder`, dedenting text, and return it."""
    for name, contents in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, str):
            contents = textwrap.dedent(contents).lstrip("\n").encode()
        path.write_bytes(contents)
    return folder


def grade(name, submission, out, *options, course=ROOT, env=None):
    """Run `grade`, which must succeed, and return the process and its `results.json`."""
    run = priorgrade("grade", name, submission, "--out", out, "--course", course, *options, env=env)
    assert run.returncode == 0, run.stdout + run.stderr
    return run, json.loads((out / "results.json").read_text(encoding="utf-8"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)

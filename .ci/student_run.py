"""Do what a student does with the handout of `risk`, on any system: python student_run.py ZIP

It installs the handout's grader into this Python, which needs ipykernel too.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from jupyter_client.manager import run_kernel

RIGHT = (Path(__file__).resolve().parents[1] / "solutions/risk/risk.py").read_text("utf-8")
ENDLESS = "\ndef decision_threshold(*costs):\n    while True:\n        pass\n"
USES_HOME = "\nfrom pathlib import Path\nassert Path.home().is_dir()\n"
PRIORGRADE = Path(sysconfig.get_path("scripts"), "priorgrade")
PASSED, STOPPED = "Every test passes", "It gives no answer"
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


def expect(step, said, wanted):
    if wanted not in said or "Note:" in said:
        sys.exit(f"{step}: expected '{wanted}' and no note, but it said:\n{said}")
    print(f"{step}: fine", flush=True)


def run(*command, status=0):
    done = subprocess.run(command, **PIPES, text=True, errors="replace")
    if done.returncode != status:
        sys.exit(f"{command} ended with {done.returncode}:\n{done.stdout}")
    return done.stdout


def save(code):
    Path("risk.py").write_text(code, "utf-8")


def in_a_terminal():
    run(sys.executable, "-m", "pip", "install", "--quiet", "-r", "requirements.txt")
    expect("check, untouched", run(PRIORGRADE, "check", status=1), "not started")
    save(RIGHT + USES_HOME)
    expect("check, right", run(PRIORGRADE, "check", "--out", "report"), PASSED)
    expect("pytest", run(sys.executable, "-m", "pytest"), "passed")


def watching():
    command = [PRIORGRADE, "check", "--watch"]
    with subprocess.Popen(command, **PIPES, text=True, errors="replace") as watch:
        try:
            for edit, wanted in ((None, PASSED), (ENDLESS, STOPPED), ("\n", PASSED)):
                if edit:
                    save(RIGHT + edit)
                said = ""
                while (line := watch.stdout.readline()) and "Watching for changes" not in line:
                    said += line
                expect("check --watch", said, wanted)
        finally:
            watch.kill()


def in_a_notebook():
    cells = json.loads(Path("risk.ipynb").read_bytes())["cells"]
    set_up = next("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    with run_kernel(startup_timeout=300) as kernel:

        def execute(code):
            shown = []
            reply = kernel.execute_interactive(code, output_hook=shown.append)["content"]
            if reply["status"] != "ok":
                sys.exit(f"This cell raised {reply['evalue']}:\n{code}")
            contents = [message["content"] for message in shown]
            return "".join(
                c.get("text") or c.get("data", {}).get("text/plain", "") for c in contents
            )

        execute(set_up)
        execute(RIGHT)
        expect("notebook, right", execute("check()"), PASSED)
        execute(ENDLESS)
        expect("notebook, endless", execute("check('decision_threshold')"), STOPPED)


with tempfile.TemporaryDirectory(prefix="my work é ", ignore_cleanup_errors=True) as folder:
    shutil.unpack_archive(sys.argv[1], folder)
    os.chdir(Path(folder, "risk"))
    in_a_terminal()
    watching()
    in_a_notebook()

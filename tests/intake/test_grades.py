"""Right work, handed in untidily, gets full marks from the real command."""

import csv

from tests.commands import ROOT, priorgrade, write_files
from tests.intake.handins import notebook

STUB = (ROOT / "assignments/risk/risk.py").read_text(encoding="utf-8")
RIGHT = (ROOT / "solutions/risk/risk.py").read_text(encoding="utf-8")


def right_but_calling(*helpers):
    calls = "".join(f"    {helper}(1)\n" for helper in helpers)
    return RIGHT.replace("    return ", f"{calls}    return ", 1)


def test_untidy_work_gets_full_marks_and_a_garbled_roster_a_warning(tmp_path):
    on_path = "import sys\nsys.path.insert(0, '../lib')\nimport tools, test_helpers\n"
    files = {
        "class/1/hw/risk.py": f"# Name: Ivan\n{STUB}",
        "class/1/hw/risk (1).py": on_path + right_but_calling("tools.f", "test_helpers.f"),
        "class/1/hw/test_helpers.py": "f = abs\n",
        "class/1/lib/tools.py": "f, sign = abs, '≤'\n".encode() + b"# caf\xe9\n",
        "class/2/risk.py": f"import math\n{STUB}",
        "class/2/risk.ipynb": notebook(
            *("cd /content/drive/My Drive", "pip list", "#@title Files\n%%shell\nls $HOME"),
            *("%pylab inline", "%%writefile utils.py\nf = abs", "import utils"),
            right_but_calling("utils.f", "argmax", "display"),
            STUB,
        ),
        "class.csv": "id,name\n1,Иван\n2,Ольга\n".encode("cp1251"),
    }
    write_files(tmp_path, files)
    out, roster = tmp_path / "out", tmp_path / "class.csv"
    run = priorgrade("batch", "risk", tmp_path / "class", "--roster", roster, "--out", out)
    assert run.returncode == 0, run.stderr
    assert run.stderr.count(f"Warning: {roster} is not saved as Unicode") == 1
    report = (out / "1/report.html").read_text(encoding="utf-8")
    assert "lib/tools.py is not valid UTF-8, so it was read as Windows-1252" in report
    with (out / "grades.csv").open(encoding="utf-8-sig") as grades:
        assert [row["score"] for row in csv.DictReader(grades)] == ["100", "100"]

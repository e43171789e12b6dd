"""Downloads from Canvas, Moodle and Gradescope in, and their sheets out."""

import zipfile

from tests.batch.classes import ODD, RIGHT, SQUARES, batch, make_course, rows, scores
from tests.commands import write_files
from tests.intake.handins import zipped

LATE = "timezone: America/Los_Angeles\ndue: {sums: 2026-03-04 09:00}\nlate: {percent: 10}\n"


def run_with_sheet(folder, download, sheet):
    files = {"download.zip": download, "sheet.csv": sheet.encode()}
    write_files(make_course(folder, course=LATE), files)
    return batch(folder, "--roster", folder / "sheet.csv", "--jobs", 1, source="download.zip")


def test_canvas(tmp_path):
    sheet = (
        "\ufeffStudent;ID;SIS User ID;SIS Login ID;Section;Quiz (7);Sums (8);Final Score\r\n"
        ";;;;;;Manual Posting;\r\n"
        "    Points Possible;;;;;5,00;20,00;(read only)\r\n"
        '"Byron, Ada";314;0042;ada;A;4,50;{};90\r\n'
        '"Li, Bo";315;0043;bo;A;;{};\r\n'
        '"Excused, Cy";316;0044;cy;A;;EX;\r\n'
        '"Absent, Di";317;0045;di;A;;{};\r\n'
        '"Paper, Ed";318;999;ed;A;;17,00;\r\n'
        '"Student, Test";9;;f00;A;;;\r\n'
    )
    download = {
        "byronada_LATE_314_9001_sums-1.py": "from tools import *\n",
        "byronada_LATE_314_9002_tools-1.py": RIGHT,
        "libo_315_9003_hw.zip": zipped({"hw/sums.py": SQUARES}),
        "excusedcy_316_text.html": "<p>See my email.</p>",
        "gonefay_999_9004_answer.py": ODD,
    }
    said = run_with_sheet(tmp_path, zipped(download), sheet.format("", "1,00", ""))
    out = tmp_path / "out"
    assert scores(out) == {"314": "10", "315": "4", "316": "0", "317": "0", "318": "0", "999": "6"}
    assert [row["late"] for row in rows(out).values()][:2] == ["yes", "no"]
    filled = (out / "canvas-gradebook.csv").read_bytes()
    assert filled == sheet.format("20,00", "8,00", "0,00").encode()
    assert "nothing was taken off: 314 (Byron, Ada)." in said
    assert "matched to nobody on the roster: gonefay_999_9004_answer.py." in said
    assert "scaled to Canvas's maximum of 20" in said
    with zipfile.ZipFile(out / "reports.zip") as reports:
        assert reports.read("libo_315_9003_report.md") == (out / "315/report.md").read_bytes()


def test_moodle(tmp_path):
    sheet = (
        '\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade",'
        '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
        '"Participant 77","Ada Byron",ada@example.edu,"Submitted for grading - 1 day late",{},'
        '100.00,"Thursday, 5 March 2026, 9:15 AM",-,\n'
        '"Participant 78","José Núñez",jn@example.edu,"Submitted for grading",{},'
        '100.00,"Wednesday, 4 March 2026, 11:15 AM",-,"Good,\nthanks"\n'
        '"Participant 79","Cy Link",cy@example.edu,"Submitted for grading",{},100.00,-,-,\n'
    )
    link = "Cy Link_79_assignsubmission_file/sums.py"
    download = {
        "Ada Byron_77_assignsubmission_file/sums.py": RIGHT,
        "Ada Byron_77_assignsubmission_onlinetext/onlinetext.html": "Sorry!",
        "José Núñez_78_assignsubmission_file_sums (1).py": ODD,
        link: "../Ada Byron_77_assignsubmission_file/sums.py",
    }
    run_with_sheet(tmp_path, zipped(download, links=[link]), sheet.format("", "", ""))
    out = tmp_path / "out"
    found = [(r["score"], r["raw_score"], r["late"], r["status"]) for r in rows(out).values()]
    assert found == [
        ("8", "10", "yes", "graded"),
        ("6", "6", "no", "graded"),
        ("0", "0", "no", "unreadable"),
    ]
    filled = (out / "moodle-worksheet.csv").read_bytes()
    assert filled == sheet.format("80.00", "60.00", "0.00").encode()
    with zipfile.ZipFile(out / "reports.zip") as reports:
        assert "José Núñez_78_assignsubmission_file_report.html" in reports.namelist()


def test_gradescope(tmp_path):
    metadata = """---
submission_501:
  :submitters:
  - :name: Ada Byron
    :sid: 0042
    :email: ada@example.edu
  - :name: Bo Li
    :sid:
    :email: bo@example.edu
  :created_at: 2026-03-04 17:15:00.000000000 Z
  :results: {score: 7.5, tests: [{name: a}]}
  :history:
  - :created_at: 2026-03-01 10:00:00.000000000 Z
    :submitters: []
...
---
submission_502:
  :submitters:
  - {":name": Cy, ":sid": '0044', ":email": cy@example.edu}
  :created_at: 2026-03-04 16:59:00.000000000 Z
...
submission_503:
  :submitters:
  - :sid: '0045'
"""
    export = {
        "submission_metadata.yml": metadata,
        "submission_501/sums.py": RIGHT,
        "submission_502/sums.py": ODD,
        "submission_502/submission_metadata.yml": "submission_501: {}",
    }
    extension = "students: {BO@example.edu: {extra_days: 1, reason: Ill}}"
    download = zipped({f"assignment_1_export/{name}": text for name, text in export.items()})
    write_files(make_course(tmp_path, course=LATE, adjustments=extension), {"export.zip": download})
    assert "(Gradescope download)" in batch(tmp_path, "--jobs", 1, source="export.zip")
    found = {s: (r["score"], r["raw_score"], r["late"]) for s, r in rows(tmp_path / "out").items()}
    assert found == {
        "0042": ("9", "10", "yes"),
        "bo@example.edu": ("10", "10", "no"),
        "0044": ("6", "6", "no"),
        "0045": ("0", "0", "unknown"),
    }
    report = (tmp_path / "out/0042/report.md").read_text(encoding="utf-8")
    assert "15 minutes late: 10% of the maximum is taken off" in report

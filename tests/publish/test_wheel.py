"""The wheel that the grader packs of itself."""

import base64
import csv
import hashlib
import io
import zipfile

from grader.course.loading import load_assignment
from grader.publish.wheel import extra_requirements, installable, wheel
from tests.commands import write_files


def test_the_record_vouches_for_every_file():
    with zipfile.ZipFile(io.BytesIO(wheel()[1])) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        assert {member.date_time for member in archive.infolist()} == {(2020, 1, 1, 0, 0, 0)}
    (record,) = (name for name in files if name.endswith(".dist-info/RECORD"))
    rows = {name: rest for name, *rest in csv.reader(files.pop(record).decode().splitlines())}
    assert rows.pop(record) == ["", ""] and set(rows) == set(files)
    for name, (digest, size) in rows.items():
        decoded = base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=")
        assert (decoded, int(size)) == (hashlib.sha256(files[name]).digest(), len(files[name]))
    assert {"grader/templates/reports/report.html.j2", "grader/quiz/scenarios.yaml"} < set(files)
    assert not any(name.endswith(".pyc") for name in files)


def test_requirements_cover_the_imports_and_never_name_the_grader(own_course):
    settings = """
        title: Old
        points: 4
        imports: [numpy, scipy, sklearn, yaml, math]
        requirements: [SciPy>=1.11, priorgrade, "priorgrade @ git+file:///course"]
    """
    write_files(own_course, {"assignments/old/assignment.yaml": settings})
    homework = load_assignment(own_course, "week")
    assert extra_requirements(homework) == ["SciPy>=1.11", "scikit-learn"]
    assert installable(homework)["requirements.txt"].decode().splitlines()[0] == f"./{wheel()[0]}"

"""Pack the students' reports so that Canvas or Moodle hands each to its student."""

import io
import zipfile
from pathlib import Path

from grader.batch.grades import Grade
from grader.files.text import read_bytes

REPORTS_ZIP = "reports.zip"


def reports_zip(grades: list[Grade], out: Path) -> bytes:
    """Return the zip. It holds only what students may see, and nothing for a grader fault."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for grade in grades:
            handin = grade.seat.handin
            if handin and handin.reply_prefix and grade.status != "grader_fault":
                # Canvas renames a report after the student's file, so it must read well as text.
                name = "report.md" if handin.site == "Canvas" else "report.html"
                contents = read_bytes(out / grade.seat.folder / name)
                member = zipfile.ZipInfo(handin.reply_prefix + name)
                archive.writestr(member, contents, zipfile.ZIP_DEFLATED)
    return packed.getvalue()

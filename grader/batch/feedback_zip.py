"""Pack the students' reports so that Canvas or Moodle hands each to its student."""

import zipfile
from pathlib import Path

from grader.batch.grades import StudentGrade
from grader.batch.store import STORE
from grader.errors import InputError

REPORTS_ZIP = "reports.zip"


def write_reports_zip(grades: list[StudentGrade], out: Path) -> None:
    """Write the zip. It holds only what students may see, and none without a score."""
    draft = out / STORE / REPORTS_ZIP  # a large class's is too big to build in memory
    try:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            for grade in grades:
                handin = grade.row.handin
                if handin and handin.reply_prefix and grade.score is not None:
                    # Canvas renames a report after the student's file, so it must read as text.
                    name = "report.md" if handin.site == "Canvas" else "report.html"
                    archive.write(out / grade.row.folder / name, handin.reply_prefix + name)
        draft.replace(out / REPORTS_ZIP)
    except OSError as error:
        raise InputError(
            f"{out / REPORTS_ZIP}: cannot be written ({error.strerror}). "
            "Make room, then run the command again."
        ) from error

"""Tell when a course's seed is no secret."""

import hashlib
from pathlib import Path

from grader.course.loading import COURSE_FILE, CourseConfig

# Of the seed in priorgrade's own repository. Students get this file, so it holds only a digest.
_PUBLISHED = "99096e35f13d041dba1372487d738753aacce9b1b346e5e3fc3baccaca662c56"


def seed_warning(seed: str, course: Path) -> str:
    """Return what to tell an instructor who publishes with `seed`, if anything."""
    if seed == CourseConfig().seed:
        why = "This course has the default seed, which anyone can look up."
    elif hashlib.sha256(seed.encode()).hexdigest() == _PUBLISHED:
        why = "This course has the seed of priorgrade's own repository, which others can read."
    else:
        return ""
    return (
        f"{why} The hidden inputs derive from it. Before you grade for credit, set 'seed' in "
        f"{course / COURSE_FILE} to some random text, and export after that. "
        "`priorgrade init DIR --from COURSE` makes a copy with a fresh seed."
    )

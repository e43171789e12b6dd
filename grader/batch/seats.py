"""Join the download to the roster: a seat for every student, and for every unmatched hand-in."""

import re
import sys
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable

from msgspec import Struct

from grader.batch.downloads import Handin, Site, combined
from grader.files.roster import Student

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\\/:*?"<>|]|^[. ]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


class Seat(Struct, frozen=True):
    """One row of the grades."""

    student: str  # unique
    folder: str  # of the reports; unique even where file names ignore case
    enrolled: Student | None
    handin: Handin | None

    @property
    def known_as(self) -> list[Student]:
        """The student as the roster knows them, then as the download does."""
        known = (self.enrolled, self.handin.student if self.handin else None)
        return [student for student in known if student]

    @property
    def name(self) -> str:
        """The student's name, if anything gives it."""
        return next((student.name for student in self.known_as if student.name), "")

    @property
    def described(self) -> str:
        """The student's id, and their name where that says more."""
        return self.student if self.name in ("", self.student) else f"{self.student} ({self.name})"

    @property
    def email(self) -> str:
        """The student's email, if anything gives it."""
        return next((student.email for student in self.known_as if student.email), "")

    @property
    def identifiers(self) -> list[str]:
        """All that an adjustment may be filed under."""
        roster = (self.enrolled.id, *self.enrolled.other_ids) if self.enrolled else ()
        return [self.student, *roster, *(s.email for s in self.known_as if s.email)]


def assign_seats(
    handins: list[Handin], roster: list[Student], roster_site: Site | None, taken: Collection[str]
) -> list[Seat]:
    """Return the roster's seats in its order, then the others. No folder is named as in `taken`."""
    owners = _owners(handins, roster, roster_site)
    handed: dict[Student, Handin] = {}
    for index, owner in sorted(owners.items()):
        handed[owner] = (
            combined(handed[owner], handins[index]) if owner in handed else handins[index]
        )
    pairs: list[tuple[Student | None, Handin | None]] = [(s, handed.get(s)) for s in roster]
    pairs += [(None, handin) for index, handin in enumerate(handins) if index not in owners]
    seats, labels, folders = [], set[str](), set(taken)
    for student, handin in pairs:
        known = handin.student if handin and (not student or handin.site == "folders") else student
        assert known
        label, count = known.id, 1
        while label in labels:
            count += 1
            label = f"{known.id} ({count})"
        labels.add(label)
        seats.append(Seat(label, _folder_name(label, folders), student, handin))
    return seats


def _folder_name(label: str, taken: set[str]) -> str:
    codec = sys.getfilesystemencoding()
    name = _NOT_IN_A_NAME.sub("_", label).encode(codec, "ignore")[:200].decode(codec, "ignore")
    if name != label or _folded(name) in taken or _WINDOWS_DEVICE.fullmatch(name):
        name = f"{name.replace('.', '_')}-{zlib.crc32(label.encode()):08x}"
    while _folded(name) in taken:
        name += "_"
    taken.add(_folded(name))
    return name


def _owners(handins: list[Handin], roster: list[Student], site: Site | None) -> dict[int, Student]:
    """Match by id or email, and then by a name that only one student and one hand-in have."""
    by_email = _index(roster, lambda s: [_folded(s.email)])
    by_id = _index(roster, lambda s: [_folded(s.id)])
    lookups = [  # the index, how a key is spelt in it, and whether a match is certain
        (by_email, _folded, True),
        (by_id, _folded, True),
        (_index(roster, lambda s: map(_folded, s.other_ids)), _folded, True),
        (_index(roster, lambda s: [_folded(s.email.partition("@")[0])]), _folded, False),
        # A spreadsheet may have dropped the zeros.
        (
            _index(roster, lambda s: map(_without_zeros, (s.id, *s.other_ids))),
            _without_zeros,
            False,
        ),
    ]
    owners: dict[int, Student] = {}
    for students, spelling, certain in lookups:
        claimed = set() if certain else set(owners.values())  # a guess joins no two hand-ins
        for index, handin in enumerate(handins):
            if handin.site == site and students is not by_id:  # a site's files share their ids
                continue
            for key in (handin.student.email, handin.student.id):
                owner = students.get(spelling(key))
                if owner and owner not in claimed and _may_be(handin, owner, site):
                    owners.setdefault(index, owner)
    by_name, claimed = _index(roster, lambda s: _spellings(s.name)), set(owners.values())
    guesses = {
        index: owner
        for index, handin in enumerate(handins)
        if index not in owners
        and handin.site != site  # the site's own ids have spoken
        and (owner := by_name.get("".join(_words(handin.student.name or handin.student.id))))
        and not (handin.student.email and owner.email)  # so have two emails that differ
    }
    wanted = Counter(guesses.values())
    return owners | {i: s for i, s in guesses.items() if wanted[s] == 1 and s not in claimed}


def _may_be(handin: Handin, student: Student, roster_site: Site | None) -> bool:
    """A site's own numbers can equal another student's id, or a group's, by chance."""
    if handin.site in ("folders", "Gradescope") or handin.site == roster_site == "Canvas":
        return True
    if not student.name:
        return handin.site in (roster_site, "Canvas")
    theirs, words = "".join(_words(handin.student.name)), _words(student.name)
    # An initial proves nothing, but `李 明` has no longer words.
    agreeing = [word in theirs for word in [w for w in words if len(w) > 1] or words]
    return any(agreeing) if handin.site == roster_site else all(agreeing)


def _index(
    roster: list[Student], keys: Callable[[Student], Iterable[str]]
) -> dict[str, Student | None]:
    """Return students by key. A key that two students have leads to None."""
    found: dict[str, Student | None] = {}
    for student in roster:
        for key in filter(None, keys(student)):
            found[key] = student if found.get(key, student) is student else None
    return found


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _without_zeros(text: str) -> str:
    return text.lstrip("0") if text.isdigit() else ""


def _words(name: str) -> list[str]:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", "".join(letters).casefold())


def _spellings(name: str) -> list[str]:
    """Return `adabyron` and `byronada`."""
    words = _words(name)
    return ["".join(words[start:] + words[:start]) for start in range(len(words))]

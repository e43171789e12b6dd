import pytest

from grader.errors import InputError
from grader.files.roster import Student, read_roster
from tests.commands import write_files

ADA = Student("0042", "Ada Byron", "ada@example.edu")


@pytest.fixture
def read(tmp_path):
    return lambda text: read_roster(write_files(tmp_path, {"class.csv": text}) / "class.csv")


@pytest.mark.parametrize(
    "text",
    [
        "id,name,email\n0042,Ada Byron,ada@example.edu\nTotal,,\n",
        "E-Mail;Full Name;Student_ID\nada@example.edu;Ada\xa0 Byron;'0042\n",
        'student,name,contact\n="0042",Ada Byron,ada@example.edu\n',
        "Student,Student No.,Email\nAda Byron,0042,ada@example.edu\n",
        "First Name,Last Name,SID,Email,Role,Section\nAda,Byron,0042,ada@example.edu,Student,1\n"
        "Ada,Byron,0042,ada@example.edu,Student,2\nTia,Ma,,tia@example.edu,TA,1\n",
        "Identifier,Full name,Email address,Grade\nParticipant 0042,Ada Byron,ada@example.edu,\n",
        "ID,Vollständiger Name,E-Mail-Adresse,Bewertung,Geändert (Abgabe),Geändert (Bewertung)\n"
        "Teilnehmer/in0042,Ada Byron,ada@example.edu,,-,-\n",
    ],
)
def test_rosters_of_many_makes_give_the_same_student(read, text):
    assert read(text) == [ADA]


def test_a_canvas_gradebook_has_rows_that_are_no_students(read):
    assert read(
        "Student,ID,SIS User ID,SIS Login ID,Section,Risk (12)\n,,,,,Manual Posting\n"
        '    Points Possible,,,,,10.00\n"Byron, Ada",314,0042,ada,A,\n"Student, Test",9,,f00,A,\n'
    ) == [Student("314", "Byron, Ada", "", ("0042", "ada"))]


def test_a_student_without_an_id_is_kept(read):
    students = read("id,name,email\n,Bo,bo@example.edu\n,Cy,\n7.0,Sum,\n")
    assert [student.id for student in students] == ["bo@example.edu", "Cy", "7"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("id,name\n1,Ada\n1,Bo\n", "line 3: '1' is also the id on line 2"),
        ("id,name\n1.23E+11,Ada\n", "line 2: a spreadsheet has turned an id"),
        ("0042,Ada\n0043,Bo\n", "Add a header row"),
        ("id,name\n", "no students below the header"),
    ],
)
def test_a_roster_that_would_mislead_is_refused(read, text, said):
    with pytest.raises(InputError, match=said):
        read(text)

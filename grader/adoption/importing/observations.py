"""What goes to the process that observes an autograder, and what comes back."""

from msgspec import Struct

from grader.adoption.running.settings import Adopted


class ObservedRun(Struct, kw_only=True):
    """What to run."""

    modules: list[str]  # the student's
    support: list[str]
    test_modules: dict[str, str]  # test file: the name under which it is imported
    adopted: Adopted


class Observations(Struct):
    """What was seen. Files are named relative to the autograder, and tests `file::Class::test`."""

    import_error: str = ""  # of a test file; then no test was run
    score: float = 0
    slowest_seconds: float = 0  # of one test, one class's set-up or all the imports
    seconds: float = 0
    memory_mb: int = 0
    read_by_solution: set[str] = set()
    written_by_solution: set[str] = set()
    written_by_tests: set[str] = set()
    passed_names: set[str] = set()  # files that an argument of a call named
    passed_classes: set[str] = set()  # modules whose instances a call was given
    checked_files: set[str] = set()  # by check_submitted_files
    same_named_files: set[str] = set()  # those that an import finds in place of the student's
    patched: set[str] = set()  # each `module.name` that a test replaced
    start_a_program: set[str] = set()  # tests that start the student's file or a script
    read_the_source: set[str] = set()  # tests that read the student's file as text
    refused_patches: dict[str, str] = {}  # test: a patch that student code may not be given
    shared_variables: dict[str, str] = {}  # test: a support module's variable that changed in it

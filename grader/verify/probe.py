"""Ask the course's own code some questions. That runs it, so it happens in a child process."""

import ast
import doctest
import os
import pickle
import subprocess
import sys
import tempfile
import types
from collections import Counter

from msgspec import Struct

from grader.course.assignment import Assignment
from grader.course.importing import import_with_reference
from grader.course.stubs import function_keys, read_stubs
from grader.course.submission import Submission
from grader.errors import InputError
from grader.feedback.diagnosis import agrees_throughout
from grader.feedback.formatting import format_value
from grader.feedback.practice import Table, load_tables
from grader.grading.stage import Stage
from grader.sandbox.launching import REPEATABLE, command_for
from grader.sandbox.outline import is_needed_by_definitions
from grader.testing.markers import Misconception
from grader.verify.findings import place
from grader.verify.sources import functions_in, parse, solution_file

# One false example often spoils those after it, so only a docstring's first is reported.
_FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS | doctest.REPORT_ONLY_FIRST_FAILURE


class Facts(Struct, frozen=True):
    """What running the reference and importing the misconceptions showed."""

    examples: int = 0
    false_examples: list[str] = []  # a message for each
    misconceptions: dict[str, Misconception] = {}  # by their names in misconceptions.py
    practised: tuple[str, ...] = ()  # the functions that have practice inputs
    lookalikes: dict[Misconception, str] = {}  # what else gives all the same practice answers
    likely_answers: dict[str, list[str]] = {}  # `module:name`: values, as source


def probe(assignment: Assignment) -> Facts:
    """Return the facts, or raise InputError if the course's code breaks or hangs."""
    seconds = 3 * assignment.config.limits.wall_seconds + 10
    with tempfile.TemporaryDirectory(prefix="priorgrade-") as scratch:
        try:
            answer = subprocess.run(
                command_for(__name__),
                input=pickle.dumps((assignment, scratch)),
                stdout=subprocess.PIPE,
                env=os.environ | REPEATABLE,
                timeout=seconds,
            ).stdout
        except subprocess.TimeoutExpired:
            answer = b""
    if not answer:
        raise InputError(
            f"{place(assignment, assignment.solutions)}: a docstring's example, practice.py or "
            f"misconceptions.py crashed or ran for over {seconds:g} s. Run them to see which."
        )
    facts: Facts | InputError = pickle.loads(answer)
    if isinstance(facts, InputError):
        raise facts
    return facts


def main() -> None:
    """Answer `probe`."""
    assignment, scratch = pickle.load(sys.stdin.buffer)
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        Stage(assignment, scratch).enter(Submission({}))
        try:
            pickle.dump(_facts(assignment), answers)
        except InputError as error:
            pickle.dump(error, answers)


def _facts(assignment: Assignment) -> Facts:
    keys = function_keys(read_stubs(assignment))
    tables = load_tables(assignment, keys)
    answers = {}
    for function, table in tables.items():
        texts = Counter(format_value(o.value, 17) for o in table.right if not o.raised)
        answers[keys[function]] = [text for text, _ in texts.most_common(2)]
    path = solution_file(assignment, "misconceptions.py")
    namespace = vars(import_with_reference(assignment, [path])[0]) if path.is_file() else {}
    names = {f: name for name, f in namespace.items() if isinstance(f, types.FunctionType)}
    labels = {n: vars(f)["__misconception__"] for f, n in names.items() if _is_labelled(f)}
    sys.path[:0] = [str(assignment.solutions), str(assignment.folder)]
    runner = _Examples(verbose=False, optionflags=_FLAGS)
    runner.false = []
    for module in assignment.modules:
        _run_examples(assignment, module, runner, answers)
    return Facts(runner.tries, runner.false, labels, tuple(tables), _lookalikes(tables), answers)


def _lookalikes(tables: dict[str, Table]) -> dict[Misconception, str]:
    found = {}
    for function, table in tables.items():
        for name, hint, answers in table.wrong:
            for other, _, theirs in [*table.wrong, ("the reference", "", table.right)]:
                if other != name and agrees_throughout(answers, theirs, table.tolerance):
                    found[Misconception(function, name, hint, False)] = other
    return found


def _is_labelled(function: types.FunctionType) -> bool:
    return "__misconception__" in vars(function)


class _Examples(doctest.DocTestRunner):
    false: list[str]

    def report_failure(
        self, out: object, test: doctest.DocTest, example: doctest.Example, got: str
    ) -> None:
        source, want, got = (" ".join(t.split())[:200] for t in (example.source, example.want, got))
        self.false.append(
            f"{test.filename}, line {(test.lineno or 0) + example.lineno}: the example `{source}` "
            f"says {want or 'nothing'}, but with the reference it gives {got or 'nothing'}. "
            "Correct the docstring, or the reference."
        )

    def report_unexpected_exception(
        self,
        out: object,
        test: doctest.DocTest,
        example: doctest.Example,
        exc_info: tuple,  # type: ignore[type-arg]
    ) -> None:
        self.report_failure(out, test, example, f"{exc_info[0].__name__}: {exc_info[1]}")


def _run_examples(
    assignment: Assignment, module: str, runner: _Examples, answers: dict[str, list[str]]
) -> None:
    path = assignment.folder / f"{module}.py"
    stub, file = parse(path), place(assignment, path)
    documented = [
        node
        for node in ast.walk(stub)
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        and ">>>" in (ast.get_docstring(node) or "")
    ]
    if not documented:
        return
    # The examples may use what the stub imports, even if the reference does not.
    namespace = _load(stub) | _load(parse(solution_file(assignment, f"{module}.py")))
    top_level = {node: name for name, node in functions_in(stub).items() if "." not in name}
    for node in documented:
        line, names = node.body[0].lineno, dict(namespace)
        if isinstance(node, ast.FunctionDef) and node in top_level:
            noted = answers.setdefault(f"{module}:{node.name}", [])
            names[node.name] = _noting(names.get(node.name), noted)
        text = ast.get_docstring(node, clean=False) or ""
        try:
            test = doctest.DocTestParser().get_doctest(text, names, "the docstring", file, line)
        except ValueError as error:
            runner.false.append(f"{file}, line {line}: {error}. Mend the example.")
        else:
            runner.run(test)


def _load(tree: ast.Module) -> dict[str, object]:
    """Run a module's definitions but not its script code, which may wait for input."""
    module = sys.modules["examples"] = types.ModuleType("examples")
    for statement in tree.body:
        if isinstance(statement, ast.Assign) or is_needed_by_definitions(statement, tree.body):
            try:
                exec(compile(ast.Module([statement], []), "reference", "exec"), vars(module))
            except (Exception, SystemExit):
                continue  # an example that needs it will say so
    return vars(module)


def _noting(function: object, answers: list[str]) -> object:
    def call(*args: object, **kwargs: object) -> object:
        assert callable(function)
        value = function(*args, **kwargs)
        answers.append(format_value(value, 17))
        return value

    return call

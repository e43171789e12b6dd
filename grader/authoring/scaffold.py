"""Draft an assignment from our example, or from a solution file."""

import ast
import glob
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from grader.authoring.drafts import Draft, listing, module_for
from grader.authoring.dry_run import check_examples
from grader.authoring.examples import ExampleTest, example_tests, public_tests
from grader.authoring.packages import Packages, work_out_packages
from grader.authoring.solution_files import files_beside, own_stubs, read_solution
from grader.authoring.stubs import DerivedStub, derive_stub
from grader.course.python_files import python_among
from grader.course.python_source import DefinitionNode, ParsedFile, imported_packages, is_untouched
from grader.errors import InputError
from grader.templating import TEMPLATES, render
from grader.text import one_line

_POINTS_EACH = 10
_EXAMPLE_SECRETS = {
    "test_hidden.py": "test_hidden.py",
    "practice.py": "practice.py",
    "misconceptions.py": "misconceptions.py",
    "alternatives/plain_python.py": "alternative.py",
}


def draft_example(name: str, course: Path | None, module: str | None = None) -> Draft:
    """Return a small assignment that has one of everything."""
    module = module_for(name, module)
    if not (TEMPLATES / "authoring" / "example").is_dir():
        raise InputError(
            "This copy of priorgrade came with a handout or an export, so it lacks the example "
            "assignment and its solution. To write assignments, install the whole program: run "
            "`pip install --force-reinstall .` in a clone of priorgrade's repository."
        )

    def example(file: str) -> str:
        return render(f"authoring/example/{file}.j2", course, module=module)

    solution = example("solution.py")
    stub = derive_stub(ParsedFile(solution, ast.parse(solution))).text
    draft = Draft(name)
    draft.secret = {path: example(file) for path, file in _EXAMPLE_SECRETS.items()}
    draft.secret[f"{module}.py"] = solution
    draft.public["test_public.py"] = example("test_public.py")
    add_stubs_and_settings(draft, course, {module: stub}, Packages(["numpy"], [], []))
    draft.decisions.append("It holds a small example with one of everything: write over it.")
    return draft


def draft_from_solution(
    name: str, path: Path, course: Path, stubs: Sequence[Path] = (), module: str | None = None
) -> Draft:
    """Return an assignment whose stub and first tests come from the solution at `path`."""
    module = module_for(name, module or next((own.stem for own in stubs), None))
    source = read_solution(path)
    stub = own_stubs(stubs, [module]).get(module) or derive_stub(source)
    tasks = [task for task, _ in tasks_of(stub.text) or tasks_of(derive_stub(source).text)]
    if not tasks:
        raise InputError(
            f"{path} defines no public function or class, so students would have nothing to write. "
            "Put the solution into functions whose names do not start with '_'."
        )
    provided = files_beside(path, source, [module])
    support = support_modules(provided)
    imported = imported_packages([source, *python_among(provided).values()])
    packages = work_out_packages(imported - {*support, module, path.stem})
    draft = Draft(name, dict(provided))
    tests = example_tests(stub.text, str(next(iter(stubs), path)), _POINTS_EACH)
    if untested := [task for task in tasks if task not in {test.subject for test in tests}]:
        draft.warnings.append(
            f"No docstring example shows {', '.join(untested)}. Write tests in test_public.py."
        )
    if not tests:  # a test that fails keeps the assignment from being published like this
        body = 'pytest.fail("Replace this test with one that calls the code.")'
        tests = [ExampleTest(tasks[0], "Is not written yet.", body, _POINTS_EACH)]
    draft.public["test_public.py"] = public_tests(tests, {module: stub.text}, course)
    draft.secret[f"{module}.py"] = source.text
    draft.secret["test_hidden.py"] = render(
        "authoring/test_hidden.py.j2", course, function=tasks[0]
    )
    add_stubs_and_settings(draft, course, {module: stub.text}, packages, provided)
    draft.decisions += [
        f"Each docstring with examples became a public test of {_POINTS_EACH} points.",
        *about_values(stub),
    ]
    if any(test.subject for test in tests):
        check_examples(draft)
    draft.warnings.append(
        f"There is no hidden test yet. solutions/{name}/test_hidden.py shows how to write one."
    )
    return draft


def support_modules(provided: Collection[str]) -> list[str]:
    """Return the top-level modules and packages among the public files."""
    return sorted({n.split("/")[0].removesuffix(".py") for n in provided if n.endswith(".py")})


def about_values(stub: DerivedStub) -> list[str]:
    """Say which of the solution's module-level values students get to see."""
    sentences = []
    if kept := ", ".join(stub.kept):
        sentences.append(
            f"The stub gives the values of {kept}, which its signatures or docstrings use."
        )
    if withheld := ", ".join(stub.withheld):
        sentences.append(f"The stub does not give the values of {withheld}, which may be answers.")
    return sentences


def add_stubs_and_settings(
    draft: Draft,
    course: Path | None,
    stubs: Mapping[str, str],
    packages: Packages,
    provided: Collection[str] = (),
    *,
    offered: Collection[str] = (),
    points: float = 0,
    files: Collection[str] = (),
    visibility: str = "",
    limits: Mapping[str, int] | None = None,
) -> None:
    """Add the stubs, the README and `assignment.yaml`, and say what they allow.

    Student code may use the files in `provided`, which the solution needs, and those in `offered`.
    """
    usable = {*provided, *offered}
    title = draft.name.replace("_", " ").replace("-", " ")
    title = title[0].upper() + title[1:]
    data = sorted(name for name in usable if not name.endswith(".py"))
    lists = {
        "modules": list(stubs),
        "files": files,
        "support": support_modules(usable),
        "data": [glob.escape(name) for name in data],
        "imports": packages.imports,
        "requirements": packages.requirements,
    }
    draft.public |= {f"{module}.py": stub for module, stub in stubs.items()}
    draft.public["assignment.yaml"] = render(
        "authoring/assignment.yaml.j2",
        course,
        title=title,
        points=points,
        lists=lists.items(),
        visibility=visibility,
        limits=limits,
    )
    readme = render(
        "authoring/README.md.j2",
        course,
        title=title,
        summary=_first_paragraph(ast.parse(next(iter(stubs.values())))),
        modules=list(stubs),
        imports=[*packages.imports, *lists["support"]],
        tasks=[task for stub in stubs.values() for task in tasks_of(stub)],
    )
    draft.public.setdefault("README.md", readme)  # students may have had one
    submitted = ", ".join([*(f"{module}.py" for module in stubs), *files])
    allowed = ", ".join(packages.imports)
    draft.decisions.append(f"Students submit {submitted}, and may import {allowed}.")
    if provided:
        draft.decisions.append(f"Public, since the solution needs them: {listing(provided)}.")
    if packages.missing:
        draft.warnings.append(
            f"Not installed here, and so not allowed: {', '.join(packages.missing)}. If needed, "
            "install and add to 'imports' and 'requirements' in assignment.yaml."
        )


def tasks_of(stub: str) -> list[tuple[str, str]]:
    """Return each function or class that students must write, with its docstring's opening."""
    definitions = (node for node in ast.parse(stub).body if isinstance(node, DefinitionNode))
    return [
        (node.name, _first_paragraph(node))
        for node in definitions
        if is_untouched(node) or "raise NotImplementedError" in ast.unparse(node)
        if not node.name.startswith("_")
    ]


def _first_paragraph(node: ast.Module | DefinitionNode) -> str:
    text = (ast.get_docstring(node) or "").partition(">>>")[0]
    return one_line(text.partition("\n\n")[0])

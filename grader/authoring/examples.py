"""Turn the examples in docstrings into tests that accept every correct form of an answer."""

import ast
import doctest
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from grader.authoring.statements import import_line, laid_out, unwrapped
from grader.course.python_source import Definition, bound_names
from grader.errors import InputError
from grader.templating import render

_PRINTED_DECIMALS = 1e-8  # NumPy rounds the cells of an array when it shows them
_NEEDS = {
    "assert_shown(": "import doctest",
    "io.StringIO(": "import io",
    "redirect_stdout(": "from contextlib import redirect_stdout",
    "pytest.": "import pytest",
    "assert_matches(": "from grader.testing import assert_matches",
}


class ExampleTest(NamedTuple):
    """One generated test."""

    name: str
    title: str
    body: str
    weight: int = 0
    subject: str = ""  # the top-level function or class that it is about


def example_tests(stub: str, file: str, weight: int) -> list[ExampleTest]:
    """Return a test for each docstring of the stub whose examples claim something."""
    tests = []
    for name, node in _documented(ast.parse(stub), ""):
        try:
            examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "", name)
            examples = [example for example in examples if not example.options.get(doctest.SKIP)]
            body = "\n".join(_as_code(example) for example in examples)
        except (ValueError, SyntaxError) as error:
            raise InputError(
                f"{file}: an example in the docstring of {name or 'the module'} cannot be read "
                f"({error}). Fix it, then try again."
            ) from None
        if any(example.want or example.source.startswith("assert") for example in examples):
            title = f"Gives the answers that the docstring of {name or 'the module'} shows."
            words = f"{name or 'module'}_examples".replace(".", "_")
            tests.append(ExampleTest(words, title, body, weight, name.partition(".")[0]))
    return tests


def _documented(
    node: ast.Module | Definition, name: str
) -> Iterator[tuple[str, ast.Module | Definition]]:
    yield name, node
    members = {part.name: part for part in node.body[::-1] if isinstance(part, Definition)}
    for member in reversed(members.values()):  # a property's getter, not its setter
        yield from _documented(member, f"{name}.{member.name}".lstrip("."))


def _as_code(example: doctest.Example) -> str:
    tree = ast.parse(example.source)
    code = "\n".join(map(laid_out, tree.body))
    if example.exc_msg:
        kind = example.exc_msg.partition(":")[0].strip()
        known = kind.replace("numpy.", "np.") if kind.startswith("numpy.") else kind.split(".")[-1]
        return f"with pytest.raises({known}):\n{textwrap.indent(code, '    ')}"
    if not example.want:
        return code
    if len(tree.body) == 1 and isinstance(tree.body[0], ast.Expr) and not code.startswith("print("):
        code = ast.unparse(tree.body[0].value)
        if comparison := _comparison(tree.body[0].value, example.want):
            return comparison
        code = f"value = {code}\nif value is not None:\n    print(repr(value))"
    return (
        f"with redirect_stdout(io.StringIO()) as printed:\n{textwrap.indent(code, '    ')}\n"
        f"assert_shown(printed.getvalue(), {example.want!r})"
    )


def _comparison(actual: ast.expr, shown: str) -> str | None:
    """Return the call that expects of `actual` the value that a session showed as `shown`."""
    try:
        tree = ast.parse(shown.strip(), mode="eval").body
        literal = _literal(tree)
    except (SyntaxError, ValueError):
        return None
    rounded = "array(" in shown and "." in shown and "e-" not in shown
    tolerances = [_PRINTED_DECIMALS] if rounded else []
    arguments = [ast.unparse(unwrapped(actual, tolerances)), literal]
    arguments += [f"abs={max(tolerances):.2g}"] if tolerances else []
    return laid_out(ast.parse(f"assert_matches({', '.join(arguments)})").body[0])


def _literal(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Name("array") | ast.Attribute(ast.Name("np")), [inner]):
            return _literal(inner)
        case ast.Attribute(ast.Name("np"), "True_" | "False_" as truth):
            return truth[:-1]
        case ast.Name("nan" | "inf" as word):
            return f"float({word!r})"
        case ast.UnaryOp(ast.USub(), operand):
            return f"-{_literal(operand)}"
        case ast.List(items):
            return f"[{', '.join(map(_literal, items))}]"
        case ast.Tuple(items):
            return f"({', '.join(map(_literal, items))}{',' * (len(items) == 1)})"
        case ast.Dict(keys, values):
            pairs = zip(filter(None, keys), values, strict=True)
            return f"{{{', '.join(f'{_literal(k)}: {_literal(v)}' for k, v in pairs)}}}"
    value = ast.literal_eval(node)
    if value is ... or isinstance(value, complex):
        raise ValueError
    return ast.unparse(node)


def public_tests(tests: list[ExampleTest], stubs: Mapping[str, str], course: Path | None) -> str:
    """Return the text of `test_public.py`. `stubs` holds each module's stub."""
    code = "\n".join(test.body for test in tests)
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    imports = [line for sign, line in _NEEDS.items() if sign in code]
    if any(test.weight for test in tests):
        imports.append("from gradescope_utils.autograder_utils.decorators import weight")
    for module, stub in stubs.items():
        own = set()
        for node in ast.parse(stub).body:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                own |= used.intersection(bound_names(node))
            elif {*used, "*"}.intersection(bound_names(node)):
                imports.append(ast.unparse(node))
        if own:
            imports.append(import_line(module, sorted(own)))
        elif module in used:
            imports.append(f"import {module}")
    if "np" in used:
        imports.append("import numpy as np")
    return render(
        "authoring/test_public.py.j2",
        course,
        imports=sorted(set(imports), key=lambda line: (line.startswith("from"), line)),
        compares_text="assert_shown(" in code,
        tests=tests,
    )

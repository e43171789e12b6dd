"""All that is known of one function: its code, its docstring, and the calls in the examples."""

import ast
import contextlib
import copy
import doctest
import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

from grader.authoring.from_solution.wording import Wording
from grader.source import FunctionNode, functions_in, name_called, reachable
from grader.testing.fair import Case, leaves

_MOST_CELLS = 500
# The names that drafted code needs for itself.
OURS = {
    *("rng", "low", "high", "np", "math", "draw", "list", "tuple", "set", "sorted", "range", "zip"),
    *("keys", "answer", "expected", "reference", "cases", "call", "each", "len"),
}


class CannotDraft(Exception):
    """The text says why, as a clause about the function."""


@dataclass(frozen=True)
class Parameter:
    """One parameter, or a part of one, such as the items of a list."""

    name: str
    values: list[Any]  # for a whole parameter, one for each example
    annotation: str = ""
    is_a_field: bool = False  # of a record, such as the second item of each pair

    def is_called(self, words: str) -> bool:
        """Say whether one of the words of its name matches the pattern."""
        return bool(re.search(rf"(?:^|_)(?:{words})\d*(?:_|$)", self.name, re.IGNORECASE))

    def all_are(self, *kinds: type) -> bool:
        return all(type(value) in kinds for value in self.values)

    @property
    def is_a_number(self) -> bool:
        return self.all_are(int, float)


@dataclass(frozen=True)
class Evidence:
    """What a draft rests on."""

    name: str
    function: Callable[..., Any]
    parameters: list[Parameter]
    docstring: str
    own: Wording  # its sentences
    wording: Wording  # that, the module's, and what others say of parameters of the same names
    code: list[FunctionNode]  # the function, then those that it calls
    shown: list[doctest.Example]
    names: dict[str, Any]  # that the examples can use
    unclear: Collection[str] = ()  # the parameters of which it says something that we cannot read

    @property
    def examples(self) -> list[Case]:
        return list(zip(*(parameter.values for parameter in self.parameters), strict=True))

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """Every part of the code, but for docstrings and annotations."""
        nodes: list[ast.AST] = []
        for function in self.code:
            for statement in function.body[1 if ast.get_docstring(function) else 0 :]:
                nodes += ast.walk(statement)
        return nodes

    @functools.cached_property
    def constants(self) -> set[object]:
        """The numbers and texts in the code, and in the module's variables that it reads."""
        found: set[object] = set()
        for node in self.nodes:
            if isinstance(node, ast.Constant):
                found.add(node.value)
            elif isinstance(node, ast.Name):
                value = self.names.get(node.id)
                values = list(value) if isinstance(value, dict) else value
                found.update(leaf for leaf in leaves(values) if isinstance(leaf, str))
        return found

    @contextlib.contextmanager
    def with_strict_zip(self) -> Iterator[None]:
        """Let the solution's `zip` refuse lengths that disagree."""
        strict = functools.partial(zip, strict=True)
        with mock.patch.dict(inspect.unwrap(self.function).__globals__, zip=strict):
            yield

    @functools.cached_property
    def drops_extra_items(self) -> bool:
        """Whether lengths that disagree may pass unnoticed, as in `zip(xs, xs[1:], ys)`."""
        with self.with_strict_zip():
            for example in self.examples:
                try:
                    self.function(*copy.deepcopy(example))
                except ValueError:
                    return True
        return any(_maps_several(node) for node in self.nodes)

    def uses(self, pattern: str) -> bool:
        """Say whether the code has a name or an attribute that matches."""
        for node in self.nodes:
            if re.fullmatch(pattern, getattr(node, "id", getattr(node, "attr", ""))):
                return True
        return False

    def applies(self, pattern: str, parameter: Parameter) -> bool:
        """Say whether the function gives the parameter itself to a function that matches."""
        for node in ast.walk(self.code[0]):
            match node:
                case ast.Call(_, [ast.Name(parameter.name), *_]):
                    if re.fullmatch(pattern, name_called(node)):
                        return True
        return False

    def may_have_to_be(self, parameter: Parameter, words: str) -> bool:
        """Say whether a property that the examples have may be meant, and so must be kept."""
        return parameter.name in self.unclear or self.is_described_as(parameter, words)

    def is_described_as(self, parameter: Parameter, words: str) -> bool:
        """Say whether one of the words is in the parameter's name or in the function's text."""
        title = Wording((self.name.replace("_", " "),))
        wording = title + self.own + self.wording.about(parameter.name)
        return parameter.is_called(words) or wording.says(rf"\b(?:{words})\b")


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating)


def is_table(values: list[Any]) -> bool:
    """Say whether all values are arrays, or all are lists of equally long lists of numbers."""
    if all(type(value) is np.ndarray and value.dtype.kind in "biuf" for value in values):
        return len({value.ndim for value in values if value.size}) == 1 and values[0].ndim > 0
    for value in values:
        if type(value) is not list or not all(type(row) is list for row in value):
            return False
        if len(set(map(len, value))) > 1 or not all(is_number(c) for row in value for c in row):
            return False
    return len({isinstance(cell, bool) for cell in leaves(values)}) == 1


def _maps_several(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "map" and len(node.args) > 2


def variable(name: str) -> str:
    """Return what drafted code calls a parameter, so that it hides nothing of ours."""
    return f"{name}_" if name in OURS else name


def gather(name: str, stub: ast.Module, solution: ast.Module, names: dict[str, Any]) -> Evidence:
    """Run the stub's examples with the solution's `names`, and note how they call the function."""
    function = names.get(name)
    definitions = functions_in(solution)
    if name not in definitions or not function or not inspect.isfunction(inspect.unwrap(function)):
        raise CannotDraft("it is no plain function")
    if inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function):
        raise CannotDraft("it is a generator or a coroutine")
    docstrings = {"": ast.get_docstring(stub) or ""}
    for other, node in functions_in(stub).items():
        docstrings[other] = ast.get_docstring(node) or ""
    names = _with_imports_of(stub) | names
    calls = _calls_in_examples(name, docstrings, names)
    parameters = _parameters(function, definitions[name], calls)

    own = Wording.of(docstrings[name])
    wording = own + Wording.of(docstrings[""])
    for other, docstring in docstrings.items():
        if other != name and other and own.about(other).sentences:  # "as for `decide`"
            wording += Wording.of(docstring)
    called = reachable([name], lambda caller: callees(definitions[caller], definitions))
    code = [definitions[each] for each in called]
    shown = _examples(docstrings[name])
    return Evidence(name, function, parameters, docstrings[name], own, wording, code, shown, names)


def callees(function: FunctionNode, functions: Mapping[str, FunctionNode]) -> list[str]:
    """Return those of the functions that this one names, and does not hide with a variable."""
    named: dict[str, None] = {}
    hidden = set()
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            hidden.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            hidden.add(node.id)
        elif isinstance(node, ast.Name):
            named[node.id] = None
    return [name for name in named if name in functions and name not in hidden]


def _examples(docstring: str) -> list[doctest.Example]:
    examples = doctest.DocTestParser().get_examples(docstring)
    return [example for example in examples if not example.options.get(doctest.SKIP)]


def _with_imports_of(stub: ast.Module) -> dict[str, Any]:
    names: dict[str, Any] = {"np": np}
    for node in stub.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            with contextlib.suppress(ImportError):
                exec(ast.unparse(node), names)
    return names


def _calls_in_examples(
    name: str, docstrings: Mapping[str, str], names: dict[str, Any]
) -> list[dict[str, Any]]:
    function = names[name]
    calls = []

    def noting(*args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(function).bind(*args, **kwargs)
        given.apply_defaults()
        try:
            arguments = copy.deepcopy(given.arguments)
        except TypeError:
            arguments = given.arguments
        answer = function(*args, **kwargs)
        calls.append(arguments)  # only now, since an example may show what is refused
        return answer

    for docstring in docstrings.values():
        examples = _examples(docstring)
        if not any(name in example.source for example in examples):
            continue
        scope = names | {name: noting}
        for example in examples:
            with contextlib.suppress(Exception):
                exec(example.source, scope)
    if not calls:
        raise CannotDraft("no docstring has an example that calls it and gets an answer")
    return calls


def _parameters(
    function: Callable[..., Any], node: FunctionNode, calls: list[dict[str, Any]]
) -> list[Parameter]:
    """Return those that can be given by position. The others keep their defaults."""
    if node.args.vararg or None in node.args.kw_defaults:
        raise CannotDraft("it takes *args, or needs an argument that is given only by name")
    parameters = []
    for argument in [*node.args.posonlyargs, *node.args.args]:
        values = [call[argument.arg] for call in calls]
        if max(len(leaves(value)) for value in values) > _MOST_CELLS:
            raise CannotDraft(f"its example passes a whole data set as `{argument.arg}`")
        annotation = ast.unparse(argument.annotation) if argument.annotation else ""
        parameters.append(Parameter(argument.arg, values, annotation))
    if not parameters:
        raise CannotDraft("it takes no input to vary")
    return parameters

"""Import a submission one top-level statement at a time, inside the worker.

A file that works under plain Python runs exactly as it would there. Where plain Python would stop,
the statement is reported and left out, so that it costs only the functions that need it:

    data = open("mine.csv")     # raises here, and is left out
    def recall(matrix): ...     # still graded
    recall = recall(data)       # a value in the function's place: the function is put back
"""

import __future__

import ast
import builtins
import contextlib
import importlib
import importlib.abc
import os
import sys
import types
import warnings
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from grader.sandbox import outline
from grader.sandbox.import_policy import OWN_PREFIX, ImportPolicy, student_lines
from grader.sandbox.imports import is_standard
from grader.sandbox.objects import text_of
from grader.sandbox.statements import Unparsed, parse_statements

_POSTPONED = __future__.annotations.compiler_flag


class SubmissionImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Loads the student's modules, and refuses packages that the assignment does not need."""

    def __init__(
        self,
        own: Collection[str],
        modules: Collection[str],
        graded: Collection[str],
        support: Collection[str],
        imports: Sequence[str],
        reachable: Collection[str],
        may_run: Callable[[str, int, bool], bool],
        cautious: bool,
    ) -> None:
        """`may_run(file, line, is_import)` is asked before each statement that could hang.

        If `cautious`, script code that no function needs is left out.
        """
        self.own, self.graded, self.reachable = own, graded, {*reachable, *support}
        self.may_run, self.cautious = may_run, cautious
        self.folder = os.getcwd()
        self.problems: list[tuple[str, str, int, str, list[str]]] = []
        self.definitions: dict[str, tuple[int, bool, list[str]]] = {}
        self._statements: dict[str, list[ast.stmt]] = {}
        self.policy = ImportPolicy(
            own, modules, support, imports, self._may_be_caught, self._report_import
        )
        self.builtins = vars(builtins) | {"__import__": self.policy.import_}

    def _may_be_caught(self, error: BaseException) -> bool:
        return any(
            outline.could_catch(error, line, self._statements.get(file, []))
            for file, line, _ in student_lines(self.own)
        )

    def _report_import(self, file: str, line: int, message: str) -> None:
        if ("import", file, line, message, []) not in self.problems:
            self.problems.append(("import", file, line, message, []))

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname.partition(".")[0] in self.policy.standard_names:  # a library wants Python's
            elsewhere = [folder for folder in sys.path if folder != self.folder]
            return None if path else PathFinder.find_spec(fullname, elsewhere)
        place = _place_of(fullname)
        if place in self.own:
            return ModuleSpec(fullname, self)
        if any(other.startswith(f"{place}/") for other in self.own):
            package = ModuleSpec(fullname, self)
            package.submodule_search_locations = [os.path.join(self.folder, place)]
            return package
        if path is None and not is_standard(fullname) and fullname not in self.reachable:
            raise self.policy.refusal(fullname)
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        place = _place_of(module.__name__)
        file = f"{place}.py" if place in self.own else f"{place}/__init__.py"
        if file[:-3] not in self.own:
            return  # a package needs no __init__.py
        module.__file__ = os.path.join(self.folder, file)
        vars(module)["__builtins__"] = self.builtins
        if place in self.policy.standard_names:
            _fall_back_on_standard(module, place)
        with open(module.__file__, encoding="utf-8", errors="replace") as source:
            parsed = parse_statements(source.read())
        statements = self._statements[file] = [s for s in parsed if isinstance(s, ast.stmt)]
        module.__doc__ = ast.get_docstring(ast.Module(statements, []), clean=False)
        defined: dict[str, Any] = {}
        for previous, statement in zip([None, *parsed], parsed, strict=False):
            known = len(self.problems)
            if isinstance(statement, Unparsed):
                self.problems.append(("syntax", file, *statement))
            elif not self.cautious or outline.is_needed_by_definitions(statement, statements):
                for single in outline.one_import_each(statement):
                    self._run(single, file, module, defined)
                self._finish_imports(statement, statements, module)
            for kind, where, _, _, names in self.problems[known:][-1:]:
                if kind == "syntax" and where == file:
                    if not names and (name := outline.bodiless_function(previous)):
                        names.append(name)  # the broken lines are its body, at the wrong depth
                    self._undefine(names, module, defined)
        self._restore_functions(statements, module, file, defined)

    def _undefine(
        self, names: list[str], module: types.ModuleType, defined: dict[str, Any]
    ) -> None:
        for name in names:  # an earlier draft of it is not what they meant
            vars(module).pop(name, None)
            defined.pop(name, None)
            self.definitions.pop(f"{module.__name__}:{name}", None)

    def _finish_imports(
        self, statement: ast.stmt, statements: list[ast.stmt], module: types.ModuleType
    ) -> None:
        """Run the allowed imports of a `try` that a refused package kept from running."""
        left_out = [
            single
            for single in outline.guarded_imports(statement)
            if outline.bound_name(single) not in (*vars(module), *self.builtins, "*")
            and self.policy.allows(outline.imported_module(single))
        ]
        if left_out and not outline.asks_what_is_defined(statements):
            for single in left_out:
                with contextlib.suppress(Exception):
                    exec(_compile(single, "<left-out import>", 0), vars(module))

    def _run(
        self, statement: ast.stmt, file: str, module: types.ModuleType, defined: dict[str, Any]
    ) -> None:
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            return  # compiled by itself, any string would become the module's docstring
        names = [statement.name] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else []
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        if not _is_plain_def(statement) and not self.may_run(file, statement.lineno, is_import):
            return
        flags = _POSTPONED if vars(module).get("annotations") is __future__.annotations else 0
        try:
            code = _compile(statement, file, flags)
        except (SyntaxError, RecursionError) as error:
            line = getattr(error, "lineno", None) or statement.lineno
            message = f"SyntaxError: {getattr(error, 'msg', 'too deeply nested')}"
            self.problems.append(("syntax", file, line, message, names))
            return
        message = self._execute(code, module)
        if message and not flags and (names or isinstance(statement, ast.AnnAssign)):
            # An annotation that mentions a refused package is no use of it.
            message = self._execute(_compile(statement, file, _POSTPONED), module)
        if message:
            kind = "import" if is_import else "raised"
            self.problems.append((kind, file, statement.lineno, message, names))
            return
        for name in names:
            defined[name] = vars(module).get(name)
            used = sorted(outline.names_used(code) - {name})
            found = (statement.lineno, outline.is_untouched(statement), used)
            self.definitions[f"{module.__name__}:{name}"] = found

    def _execute(self, code: types.CodeType, module: types.ModuleType) -> str:
        """Run one statement, and return what it raised, if anything."""
        try:
            exec(code, vars(module))
        except MemoryError:
            raise  # what it allocated may still be held, so only a fresh worker is fair
        except BaseException as error:
            if self._may_be_caught(error):  # by the code that is importing this file
                raise
            return f"{type(error).__name__}: {text_of(error)[:500]}".removesuffix(": ")
        for name in vars(builtins).keys() - self.builtins.keys():  # as `gettext.install` adds
            self.builtins[name] = vars(builtins)[name]
        return ""

    def _restore_functions(
        self,
        statements: list[ast.stmt],
        module: types.ModuleType,
        file: str,
        defined: dict[str, Any],
    ) -> None:
        """Undo script code such as `recall = recall(m)` or `sum = 0`, where it can only do harm."""
        for name, value in list(vars(module).items()):
            function = defined.get(name, self.builtins.get(name))
            if callable(value) or not callable(function) or name.startswith("__"):
                continue
            is_graded = name in defined and f"{module.__name__}:{name}" in self.graded
            line = outline.last_assignment(name, statements)
            if line and (is_graded or outline.is_only_called(name, statements)):
                vars(module)[name] = function
                self.problems.append(("rebound", file, line, name, []))


def _place_of(module: str) -> str:
    return module.removeprefix(OWN_PREFIX).replace(".", "/")


def _fall_back_on_standard(module: types.ModuleType, standard: str) -> None:
    """A scratch file named `random.py` must not cost the student Python's own `random`."""

    def look_up(name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(importlib.import_module(standard), name)

    vars(module)["__getattr__"] = look_up


def _compile(statement: ast.stmt, file: str, flags: int) -> types.CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an earlier statement may have turned warnings into errors
        code: types.CodeType = compile(
            ast.Module([statement], []), file, "exec", flags, dont_inherit=True
        )
    return code


def _is_plain_def(statement: ast.stmt) -> bool:
    """Say whether a statement defines a function without running any of the student's code."""
    if not isinstance(statement, ast.FunctionDef):
        return False
    defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    return not statement.decorator_list and all(isinstance(d, ast.Constant) for d in defaults)

"""Import a submission statement by statement, inside the worker."""

import __future__

import ast
import builtins
import contextlib
import importlib.abc
import importlib.machinery
import os
import types
from collections.abc import Callable, Collection, Sequence
from typing import Any

from grader.sandbox import outline
from grader.sandbox.imports import is_standard, refusal, student_importer
from grader.sandbox.objects import text_of
from grader.sandbox.statements import Unparsed, parse_statements

_POSTPONED = __future__.annotations.compiler_flag


class SubmissionImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Loads the student's modules, and refuses packages that the assignment does not need."""

    def __init__(
        self,
        own: Collection[str],
        support: Collection[str],
        imports: Sequence[str],
        reachable: Collection[str],
        may_run: Callable[[str, int, bool], bool],
        cautious: bool,
    ) -> None:
        """`may_run(file, line, is_import)` is asked before each statement that could hang.

        If `cautious`, script code that no function needs is left out.
        """
        self.own, self.imports, self.reachable = own, imports, {*reachable, *support}
        self.may_run, self.cautious = may_run, cautious
        self.folder = os.getcwd()
        self.problems: list[tuple[str, str, int, str, list[str]]] = []
        self.definitions: dict[str, tuple[int, bool, list[str]]] = {}
        self._statements: dict[str, list[ast.stmt]] = {}
        local = {*(path.partition("/")[0] for path in own), *support}
        importer = student_importer(imports, local, self._has_fallback)
        self.builtins = vars(builtins) | {"__import__": importer}

    def _has_fallback(self, file: str, line: int) -> bool:
        return outline.is_within_try(line, self._statements.get(file, []))

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        place = fullname.replace(".", "/")
        if place in self.own:
            return importlib.machinery.ModuleSpec(fullname, self)
        if any(other.startswith(f"{place}/") for other in self.own):
            return importlib.machinery.ModuleSpec(fullname, self, is_package=True)
        if path is None and not is_standard(fullname) and fullname not in self.reachable:
            raise refusal(fullname, self.imports)
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        place = module.__name__.replace(".", "/")
        file = f"{place}.py" if place in self.own else f"{place}/__init__.py"
        if file[:-3] not in self.own:
            return  # a package needs no __init__.py
        module.__file__ = os.path.join(self.folder, file)
        vars(module)["__builtins__"] = self.builtins
        with open(module.__file__, encoding="utf-8", errors="replace") as source:
            parsed = parse_statements(source.read())
        statements = self._statements[file] = [s for s in parsed if isinstance(s, ast.stmt)]
        defined: dict[str, Any] = {}
        for previous, statement in zip([None, *parsed], parsed, strict=False):
            known = len(self.problems)
            if isinstance(statement, Unparsed):
                self.problems.append(("syntax", file, *statement))
            elif not self.cautious or outline.is_needed_by_definitions(statement, statements):
                self._run_statement(statement, file, module, defined)
            for kind, _, _, _, names in self.problems[known:][-1:]:
                if kind == "syntax":
                    if not names and (name := outline.bodiless_function(previous)):
                        names.append(name)  # the broken lines are its body, at the wrong depth
                    self._undefine(names, module, defined)
        self._uncover_builtins(statements, module, file)

    def _undefine(
        self, names: list[str], module: types.ModuleType, defined: dict[str, Any]
    ) -> None:
        for name in names:  # an earlier draft of it is not what they meant
            vars(module).pop(name, None)
            defined.pop(name, None)
            self.definitions.pop(f"{module.__name__}:{name}", None)

    def _run_statement(
        self, statement: ast.stmt, file: str, module: types.ModuleType, defined: dict[str, Any]
    ) -> None:
        for single in outline.one_import_each(statement):
            self._run(single, file, module, defined)
        # A refused package in a `try` must not take the imports after it along.
        for single in outline.guarded_imports(statement):
            if outline.bound_name(single) not in vars(module):
                with contextlib.suppress(Exception):
                    exec(compile(ast.Module([single], []), file, "exec"), vars(module))
        for name, value in defined.items():  # undo script code such as `recall = recall(matrix)`
            if callable(value) and not callable(vars(module).get(name, value)):
                vars(module)[name] = value
                self.problems.append(("rebound", file, statement.lineno, name, []))

    def _run(
        self, statement: ast.stmt, file: str, module: types.ModuleType, defined: dict[str, Any]
    ) -> None:
        names = [statement.name] if isinstance(statement, ast.FunctionDef | ast.ClassDef) else []
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        if not _is_inert(statement) and not self.may_run(file, statement.lineno, is_import):
            return
        flags = _POSTPONED if vars(module).get("annotations") is __future__.annotations else 0
        try:
            code = compile(ast.Module([statement], []), file, "exec", flags, dont_inherit=True)
        except (SyntaxError, RecursionError) as error:
            line = getattr(error, "lineno", None) or statement.lineno
            message = f"SyntaxError: {getattr(error, 'msg', 'too deeply nested')}"
            self.problems.append(("syntax", file, line, message, names))
            return
        message = _execute(code, module)
        if message and not flags and (names or isinstance(statement, ast.AnnAssign)):
            # An annotation that mentions a refused package is no use of it.
            message = _execute(
                compile(ast.Module([statement], []), file, "exec", _POSTPONED), module
            )
        if message:
            self.problems.append(("raised", file, statement.lineno, message, names))
            return
        for name in names:
            defined[name] = vars(module).get(name)
            used = sorted(outline.names_used(code) - {name})
            found = (statement.lineno, outline.is_untouched(statement), used)
            self.definitions[f"{module.__name__}:{name}"] = found

    def _uncover_builtins(
        self, statements: list[ast.stmt], module: types.ModuleType, file: str
    ) -> None:
        """Undo script code such as `sum = 0`, where a function calls `sum`."""
        for name in vars(module).keys() & self.builtins.keys():
            hides = callable(self.builtins[name]) and not callable(vars(module)[name])
            if hides and name[0] != "_" and (line := outline.hiding_line(name, statements)):
                del vars(module)[name]
                self.problems.append(("rebound", file, line, name, []))


def _execute(code: types.CodeType, module: types.ModuleType) -> str:
    """Run one statement, and return what it raised, if anything."""
    try:
        exec(code, vars(module))
    except MemoryError:
        raise  # what it allocated may still be held, so only a fresh worker is fair
    except BaseException as error:
        return f"{type(error).__name__}: {text_of(error)[:500]}".removesuffix(": ")
    return ""


def _is_inert(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        defaults = [*statement.args.defaults, *filter(None, statement.args.kw_defaults)]
        return not statement.decorator_list and all(isinstance(d, ast.Constant) for d in defaults)
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)

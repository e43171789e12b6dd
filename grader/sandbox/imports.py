"""Hold student code to the packages that the assignment allows."""

import builtins
import contextlib
import importlib
import importlib.util
import os
import sys
import types
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn

from grader.course.requirements import project_of, providers


def load_allowed(imports: Sequence[str]) -> tuple[set[str], list[str]]:
    """Import the allowed packages; return them with all they need, by name and by path."""
    for name in imports:
        importlib.import_module(name)
    names = {"numpy", *imports}  # the wire needs NumPy even where students may not use it
    if names != {"numpy"}:
        names |= _dependencies(names)
    paths = []
    for name in sorted(names):
        spec = importlib.util.find_spec(name)
        if spec and spec.submodule_search_locations:
            paths.extend(spec.submodule_search_locations)
        elif spec and spec.has_location and spec.origin:
            paths.append(spec.origin)
    for folder in {os.path.dirname(path) for path in paths}:
        # Wheels keep their shared libraries beside the package; metadata holds version numbers.
        beside = [entry for entry in os.listdir(folder) if entry.endswith((".libs", ".dist-info"))]
        paths.extend(
            os.path.join(folder, entry)
            for entry in beside
            if names != {"numpy"} or entry.startswith("numpy")
        )
    return names, paths


def _dependencies(packages: set[str]) -> set[str]:
    from importlib import metadata  # slow, and most assignments never need it

    provided = {top: set(map(project_of, projects)) for top, projects in providers().items()}
    waiting = [project for top in packages for project in provided.get(top, [top])]
    needed = set()
    while waiting:
        if (project := waiting.pop()) not in needed:
            needed.add(project)
            with contextlib.suppress(metadata.PackageNotFoundError):
                lines = metadata.requires(project) or []
                waiting += [project_of(line) for line in lines if "extra" not in line]
    tops = {top for top, projects in provided.items() if projects & needed}
    return {top for top in tops if top.isidentifier() and top != "__pycache__"}


def is_standard(package: str) -> bool:
    """Say whether a top-level package belongs to the standard library."""
    return package in sys.stdlib_module_names or package.startswith("_sysconfigdata")


class _Unusable(types.ModuleType):
    """Bound in place of an import that failed, so that only using it is an error."""

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return []
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise ImportError(self.__doc__)


for _name in ("add", "sub", "mul", "truediv", "pow", "matmul"):
    for _form in (f"__{_name}__", f"__r{_name}__"):
        setattr(_Unusable, _form, _Unusable._refuse)
for _name in ("call", "getitem", "setitem", "iter", "bool", "float", "neg", "lt", "gt", "le", "ge"):
    setattr(_Unusable, f"__{_name}__", _Unusable._refuse)
_Unusable.__mro_entries__ = _Unusable._refuse  # type: ignore[attr-defined]


def refusal(package: str, imports: Sequence[str]) -> ModuleNotFoundError:
    """Return the error for a package that is not allowed, installed or not."""
    allowed = " and ".join(filter(None, ["the standard library", ", ".join(imports)]))
    return ModuleNotFoundError(
        f"This assignment does not allow '{package}'. Use only {allowed}.", name=package
    )


def student_importer(
    imports: Sequence[str], local: Collection[str], has_fallback: Callable[[str, int], bool]
) -> Callable[..., Any]:
    """Return the `__import__` of student modules. `has_fallback(file, line)`: is it in a `try`?"""
    real_import = builtins.__import__

    def guarded(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if level and (globals or {}).get("__package__"):  # within the student's own package
            name = importlib.util.resolve_name("." * level + name, globals["__package__"])
        package = name.partition(".")[0]
        caller = sys._getframe(1)
        # NumPy's C code imports its own parts through the __import__ of whoever called it.
        from_c = type(fromlist) is list
        try:
            if not (from_c or is_standard(package) or package in imports or package in local):
                raise refusal(package, imports)
            return real_import(name, globals, locals, fromlist, 0)
        except ModuleNotFoundError as error:
            if from_c or has_fallback(caller.f_code.co_filename, caller.f_lineno):
                raise
            return _Unusable(name, str(error))

    return guarded

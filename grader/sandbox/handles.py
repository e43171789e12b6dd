"""Stand-ins for objects and classes that stay on the other side of the pipe."""

import abc
import copy
import inspect
import operator
import sys
import types
from collections.abc import Callable, Container
from typing import Any, NamedTuple

import numpy as np

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905


def _method(name: str) -> Callable[..., Any]:
    return lambda target, *args: getattr(target, name)(*args)


# These take a second value, so they would let a student's object claim to be near anything.
_BINARY = {f"__{name}__" for name in ("lt", "le", "gt", "ge", "contains")} | {
    f"__{prefix}{name}__" for name in _ARITHMETIC for prefix in ("", "r", "i")
}
SPECIAL_METHODS: dict[str, Callable[..., Any]] = {
    "__len__": len,
    "__iter__": iter,
    "__next__": next,
    "__reversed__": reversed,
    "__repr__": repr,
    "__str__": str,
    "__format__": format,
    "__bool__": bool,
    "__hash__": hash,
    "__int__": int,
    "__float__": float,
    "__index__": operator.index,
    "__round__": round,
    "__abs__": abs,
    "__neg__": operator.neg,
    "__pos__": operator.pos,
    "__invert__": operator.invert,
    "__getitem__": operator.getitem,
    "__setitem__": operator.setitem,
    "__delitem__": operator.delitem,
    "__array__": np.asarray,
    "__copy__": copy.copy,
    "__deepcopy__": copy.deepcopy,
    **{name: _method(name) for name in ("__enter__", "__exit__", *sorted(_BINARY))},
}
_FORWARDED_DUNDERS = ("__name__", "__qualname__", "__doc__", "__dict__")
_ASSERTION_LIBRARIES = ("unittest", "numpy", "_pytest", "grader", "math")


class Origin(NamedTuple):
    """Where the real object is."""

    key: int | str  # a number in the owner's table, or `module:name`, which outlasts a worker
    ask: Callable[..., Any]
    released: list[int | str] | None = None  # the owner's list of dropped keys; it also marks whose


def origin_of(value: object) -> Origin | None:
    """Return the origin of a stand-in, and None for any other value."""
    found: Origin | None = None
    if issubclass(type(value), Handle):
        found = object.__getattribute__(value, "_origin")
    elif isinstance(value, type):
        found = vars(value).get("_remote")
    return found


def _ask(handle: object, operation: str, *payload: object) -> Any:
    origin = origin_of(handle)
    if origin is None:
        raise TypeError("A class cannot inherit from one that lives in another process.")
    return origin.ask(operation, handle, *payload)


def _is_local(name: str) -> bool:
    return name.startswith("__") and name not in _FORWARDED_DUNDERS


def is_probe() -> bool:
    """Say whether the attribute being looked up is wanted by pytest, which pries into globals."""
    caller = str(sys._getframe(2).f_globals.get("__name__"))
    return caller.startswith("_pytest.") and caller != "_pytest.monkeypatch"


class Handle:
    """An object on the other side. Attribute access crosses the pipe."""

    def __getattribute__(self, name: str) -> Any:
        if _is_local(name) or is_probe():
            return object.__getattribute__(self, name)
        return _ask(self, "getattr", name)

    def __setattr__(self, name: str, value: object) -> None:
        _ask(self, "setattr", name, value)

    def __delattr__(self, name: str) -> None:
        _ask(self, "delattr", name)

    def __eq__(self, other: object) -> Any:
        if other is self:
            return True
        if issubclass(type(other), Handle):
            return _ask(self, "equals", other) is True
        # The object's own __eq__ must never judge an expected value.
        plain = _ask(self, "plain")
        return False if plain is NotImplemented or origin_of(plain) else plain == other

    def __ne__(self, other: object) -> Any:
        equal = self == other
        return ~equal if isinstance(equal, np.ndarray) else not equal

    __hash__ = object.__hash__

    def __del__(self) -> None:
        origin = object.__getattribute__(self, "_origin")
        if origin.released is not None:
            origin.released.append(origin.key)


class MirrorClass(abc.ABCMeta):
    """A class on the other side. Calling it makes an instance there."""

    def __call__(cls, /, *args: object, **kwargs: object) -> Any:
        return _ask(cls, "call", args, kwargs)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith(("__", "_abc")) or is_probe():
            raise AttributeError(name)
        return _ask(cls, "getattr", name)

    def __setattr__(cls, name: str, value: object) -> None:
        if name.startswith(("__", "_abc")):
            super().__setattr__(name, value)
        else:
            _ask(cls, "setattr", name, value)

    def __delattr__(cls, name: str) -> None:
        _ask(cls, "delattr", name)  # how mock.patch undoes itself

    def __instancecheck__(cls, instance: object) -> bool:
        kind = type(instance)  # a named tuple crosses as a copy, without its class
        is_copy = issubclass(kind, tuple) and kind.__name__ == cls.__name__
        return is_copy or super().__instancecheck__(instance)

    def __iter__(cls) -> Any:
        return _ask(cls, "special", "__iter__", ())

    def __getitem__(cls, key: object) -> Any:
        return _ask(cls, "special", "__getitem__", (key,))


def _call(self: Handle, /, *args: object, **kwargs: object) -> Any:
    return _ask(self, "call", args, kwargs)


def _forwarder(name: str, trusted: bool) -> Callable[..., Any]:
    def forward(self: Handle, *args: Any, **_: object) -> Any:
        if name in ("__array__", "__deepcopy__"):
            args = ()
        elif name == "__exit__":
            args = (*args[:2], None)
        elif name in _BINARY and not origin_of(args[0]):
            caller = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
            judging = caller in _ASSERTION_LIBRARIES and name != "__contains__"
            if judging or not trusted:
                return _apply_to_plain(self, name, args[0])
        return _ask(self, "special", name, args)

    return forward


def _apply_to_plain(handle: Handle, name: str, other: object) -> Any:
    if name == "__contains__":
        return any(item == other for item in _ask(handle, "special", "__iter__", ()))
    plain = _ask(handle, "plain")
    method = None if origin_of(plain) else getattr(plain, name, None)
    return method(other) if method else NotImplemented


def special_methods_of(kind: type) -> list[str]:
    """Return the special methods that instances of `kind` support."""
    defined = {name: found for base in kind.__mro__[::-1] for name, found in vars(base).items()}
    ordering = ("__lt__", "__le__", "__gt__", "__ge__")
    return ["__copy__", "__deepcopy__"] + [
        name
        for name in ("__call__", *SPECIAL_METHODS)
        if defined.get(name) is not None
        and not (name in ordering and defined[name] is vars(object)[name])
    ]


def mirror_class(
    name: str, bases: list[type], methods: list[str], origin: Origin, operators: Container[str]
) -> type:
    """Return the stand-in for a class. Only the listed `operators` ever see our values."""
    if any(issubclass(base, BaseException) for base in bases):
        # An exception is copied rather than pointed at, since `except` needs a real one.
        bases = [base for base in bases if issubclass(base, BaseException)]
        body: dict[str, Any] = {"__str__": _recorded_text}
        choices = [tuple(bases), (bases[0],)]
    else:
        body = {
            method: _call if method == "__call__" else _forwarder(method, method in operators)
            for method in methods
            if method == "__call__" or method in SPECIAL_METHODS
        }
        mirrors = [base for base in bases if issubclass(base, Handle)]
        others = [base for base in bases if base not in mirrors]
        choices = [(*(mirrors or [Handle]), *others), (Handle,)]
    if name == "generator":  # tests ask inspect.isgenerator
        body["__class__"] = property(lambda _: types.GeneratorType)
    body |= {"_remote": origin, "__test__": False, "__module__": "submission"}
    try:
        mirror = MirrorClass(name, choices[0], body)
    except TypeError:
        mirror = MirrorClass(name, choices[1], body)
    mirror.__abstractmethods__ = frozenset()
    return mirror


def _recorded_text(error: BaseException) -> str:
    return str(vars(error).get("_text", ""))


def new_handle(kind: type, origin: Origin) -> Handle:
    """Return a stand-in whose class is the mirror `kind`."""
    handle: Handle = object.__new__(kind)
    object.__setattr__(handle, "_origin", origin)
    return handle


def parameters_of(function: Callable[..., Any]) -> list[tuple[str, int, list[Any]]]:
    """Return each parameter's name, kind and default, if it has one."""
    parameters = inspect.signature(function).parameters.values()
    return [(p.name, int(p.kind), [] if p.default is p.empty else [p.default]) for p in parameters]


def _signature(parameters: Any) -> inspect.Signature:
    return inspect.Signature(
        [
            inspect.Parameter(name, kind, default=(*default, inspect.Parameter.empty)[0])
            for name, kind, default in parameters
        ]
    )


class NamedFunction(Handle):
    """A function known by `module:name` before any submission is loaded."""

    __call__ = _call

    def __getattribute__(self, name: str) -> Any:
        if name == "__name__":
            return str(object.__getattribute__(self, "_origin").key).partition(":")[2]
        if is_probe():
            return object.__getattribute__(self, name)
        if name == "__signature__":
            return _signature(_ask(self, "parameters"))
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"

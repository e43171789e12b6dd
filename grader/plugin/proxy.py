"""The modules that tests import in place of the student's."""

import ast
import sys
import types
from collections.abc import Callable
from typing import Any

from grader.course.stubs import Stub
from grader.sandbox.handles import NamedFunction, Origin, is_probe, new_handle
from grader.sandbox.link import Link, Missing, call_behind


class Proxies:
    """Routes every proxy to the submission being graded.

    Functions are known by name from the stub. Whatever else a test module wants while it is being
    imported, such as a class, needs a live worker: that sets `needs_submission`, and `specimen`
    answers in place of a student.
    """

    def __init__(self, stubs: dict[str, Stub], specimen: Callable[[], Link]) -> None:
        self.link: Link | None = None
        self.collecting = True
        self.needs_submission = False
        self._specimen = specimen
        for name, stub in stubs.items():
            sys.modules[name] = _proxy_module(name, stub, self)

    def live_link(self) -> Link:
        """Return the way to the submission, or to the specimen while there is none."""
        if self.link is None:
            self.needs_submission, self.link = True, self._specimen()
        return self.link

    def request(self, *arguments: Any) -> Any:
        """Pass a request on."""
        return self.live_link().request(*arguments)


def _proxy_module(name: str, stub: Stub, proxies: Proxies) -> types.ModuleType:
    declared = {
        attribute: new_handle(NamedFunction, Origin(f"{name}:{attribute}", proxies.request))
        for attribute in (*stub.graded, *stub.values)
    }
    patched: dict[str, Any] = {}

    def look_up(attribute: str) -> Any:
        if attribute in patched:
            return patched[attribute]
        if attribute in stub.imports and attribute not in declared:
            namespace: dict[str, Any] = {}
            exec(compile(ast.Module([stub.imports[attribute]], []), "stub", "exec"), namespace)
            return namespace[attribute]
        key = f"{name}:{attribute}"
        if attribute in stub.functions:
            if proxies.collecting or proxies.live_link().loaded.defines(key):
                return declared[attribute]
        else:
            link = proxies.live_link()
            try:
                return link.request("getattr", link.module(name), attribute)
            except AttributeError as error:
                if call_behind(error) is None:
                    raise
        if proxies.collecting and attribute in declared:
            return declared[attribute]  # only the tests that use it will fail
        raise Missing(key)

    class ProxyModule(types.ModuleType):
        __doc__ = property(lambda _: look_up("__doc__"))

        def __getattr__(self, attribute: str) -> Any:
            if attribute.startswith("__") or is_probe():
                raise AttributeError(attribute)
            return look_up(attribute)

        def __dir__(self) -> list[str]:
            return proxies.live_link().loaded.names.get(name, [])

        def __setattr__(self, attribute: str, value: object) -> None:
            if attribute.startswith("__"):
                return super().__setattr__(attribute, value)
            proxies.request("setattr", proxies.live_link().module(name), attribute, value)
            if attribute in stub.functions:
                patched[attribute] = value
            return None

        def __delattr__(self, attribute: str) -> None:
            if patched.pop(attribute, None) is not None:  # how mock.patch undoes itself
                setattr(self, attribute, declared[attribute])
            else:
                proxies.request("delattr", proxies.live_link().module(name), attribute)

    module = ProxyModule(name)
    public = [n for n in (*declared, *stub.imports) if n != "*" and not n.startswith("_")]
    vars(module)["__all__"] = public
    return module

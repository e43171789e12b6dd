"""Derive what students get from a solution: signatures and docstrings, and nothing that solves."""

import ast
import io
import re
import tokenize
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from grader.course.python_source import (
    DefinitionNode,
    FunctionNode,
    ParsedFile,
    bound_names,
    is_main_guard,
)

_Value = ast.Assign | ast.AnnAssign
_Import = ast.Import | ast.ImportFrom


class DerivedStub(NamedTuple):
    """A stub, and what became of the solution's public module-level values."""

    text: str
    kept: list[str]
    withheld: list[str]


def derive_stub(source: ParsedFile, tested: Collection[str] = ()) -> DerivedStub:
    """Return the stub. `tested` are the words that existing tests use, which it must offer."""
    statements = list(_top_level(source.tree.body))
    own = {node.name for node in statements if isinstance(node, DefinitionNode)}
    functions = {node.name for node in statements if isinstance(node, FunctionNode)}
    writer = _Writer(_without_comments(source.text), own, tested)
    wanted = {name for name in own if _is_offered(name, tested)}
    needed = _needed(statements, wanted, writer, source.tree)
    docstring = writer.docstring(source.tree)
    blocks: list[tuple[type, str]] = [(ast.Expr, docstring)] if docstring else []
    kept: list[str] = []
    withheld: list[str] = []
    for node in statements:
        names = bound_names(node)
        if isinstance(node, _Import):
            if line := _import_line(node, {*needed, *tested}):
                blocks.append((ast.Import, line))
        elif isinstance(node, DefinitionNode):
            if node.name in needed:
                blocks.append((ast.FunctionDef, writer.definition(node, "")))
        elif needed.intersection(names) and not functions & _names_in([node]):
            blocks.append((ast.Assign, writer.segment(node)))
            kept += names
        else:  # it may be an answer, or give the method away
            fresh = [name for name in names if name not in (*kept, *withheld, *own)]
            asked = [n for n in fresh if (n in tested and not n.startswith("__")) or n in needed]
            blocks += [(ast.Assign, f"{name} = None") for name in asked if name != "_"]
            withheld += fresh
    return DerivedStub(
        _joined(blocks), kept, [name for name in withheld if not name.startswith("_")]
    )


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, DefinitionNode | _Value | _Import):
            yield node
        elif isinstance(node, ast.Try | ast.If | ast.With) and not is_main_guard(node):
            yield from (inner for inner in _top_level(node.body) if not isinstance(inner, _Value))


def _is_offered(name: str, tested: Collection[str]) -> bool:
    return not name.startswith("_") or name.endswith("__") or name in tested


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}


def _needed(
    statements: list[ast.stmt], wanted: set[str], writer: "_Writer", tree: ast.Module
) -> set[str]:
    """Return `wanted` with all that their signatures and docstrings rest on."""
    definitions = [node for node in statements if isinstance(node, DefinitionNode)]
    shown = [writer.definition(node, "") for node in definitions if node.name in wanted]
    text = "\n".join([writer.docstring(tree), *shown])
    examples = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^\s*(?:>>>|\.\.\.) .*", text))))
    values = {name for node in statements if isinstance(node, _Value) for name in bound_names(node)}
    imports = {name for n in statements if isinstance(n, _Import) for name in bound_names(n)}
    records = {name for node in statements if _declares_record(node) for name in bound_names(node)}
    records = {name for name in records if _is_offered(name, writer.tested)}
    # A constant that the code reads and a docstring names is part of the contract.
    contract = values & _names_in(definitions) & set(re.findall(r"\b[A-Z][A-Z0-9_]+\b", text))
    needed = wanted | records | contract.difference(writer.tested) | (examples & (values | imports))
    while True:
        parts = [
            ast.parse(writer.definition(node, "")) if isinstance(node, DefinitionNode) else node
            for node in statements
            if needed.intersection(bound_names(node))
        ]
        if _names_in(parts) <= needed:
            return needed
        needed |= _names_in(parts)


def _declares_record(node: ast.stmt) -> bool:
    """Say whether a statement is like `Pair = namedtuple(...)`, a class in all but form."""
    match node:
        case ast.Assign(value=ast.Call(maker)):
            return ast.unparse(maker).rpartition(".")[2] in ("namedtuple", "NamedTuple", "Enum")
    return False


def _import_line(node: _Import, needed: Collection[str]) -> str:
    """Return the part of an import that the stub needs. The rest would hint at the method."""
    future = isinstance(node, ast.ImportFrom) and node.module == "__future__"
    aliases = [
        alias
        for alias, name in zip(node.names, bound_names(node), strict=True)
        if future or name in needed or alias.name in ("numpy", "*")
    ]
    if not aliases:
        return ""
    if isinstance(node, ast.Import):
        return ast.unparse(ast.Import(aliases))
    return ast.unparse(ast.ImportFrom(node.module, aliases, node.level))


def _joined(blocks: Iterable[tuple[type, str]]) -> str:
    """Join blocks of code, each given with its kind, by the usual numbers of blank lines."""
    lines: list[str] = []
    previous = None
    for kind, block in blocks:
        if previous and ast.FunctionDef in (kind, previous):
            lines += ["", ""]
        elif previous and kind is not previous:
            lines.append("")
        lines.append(block)
        previous = kind
    return "\n".join(lines) + "\n"


def _without_comments(text: str) -> str:
    """Remove comments, leaving all else on its line and in its column."""
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            row, column = token.start
            lines[row - 1] = lines[row - 1][:column].rstrip()
    return "\n".join(lines)


class _Writer:
    """Copies headers and docstrings from the source, so that they keep their layout."""

    def __init__(self, text: str, own: set[str], tested: Collection[str]) -> None:
        self._text, self._own, self.tested = text, own, tested

    def segment(self, node: ast.AST) -> str:
        return ast.get_source_segment(self._text, node) or ""

    def docstring(self, node: DefinitionNode | ast.Module) -> str:
        return self.segment(node.body[0]) if ast.get_docstring(node) is not None else ""

    def definition(self, node: DefinitionNode, indent: str) -> str:
        inner = indent + "    "
        # The solution's own decorators are stubs too, so applying one would fail on import.
        decorators = [d for d in node.decorator_list if not self._own & _names_in([d])]
        lines = [f"{indent}@{self.segment(decorator)}" for decorator in decorators]
        lines.append(indent + self._header(node))
        body = [inner + docstring] if (docstring := self.docstring(node)) else []
        if isinstance(node, ast.ClassDef):
            body += self._members(node, inner)
        else:
            body.append(f"{inner}raise NotImplementedError")
        return "\n".join(lines) + "\n" + ("\n".join(body).lstrip("\n") or f"{inner}pass")

    def _members(self, node: ast.ClassDef, indent: str) -> Iterator[str]:
        methods = {member.name for member in node.body if isinstance(member, FunctionNode)}
        defaults = _names_in(
            member.args for member in node.body if isinstance(member, FunctionNode)
        )
        for member in node.body:
            names = bound_names(member)
            if not any(_is_offered(name, self.tested) or name in defaults for name in names):
                continue
            if isinstance(member, DefinitionNode):
                yield "\n" + self.definition(member, indent)
            elif isinstance(member, _Value):
                solves = any(isinstance(part, ast.Lambda) for part in ast.walk(member))
                uses_code = solves or (methods | self._own) & _names_in([member])
                if isinstance(member, ast.AnnAssign) or not uses_code:
                    yield indent + self.segment(member)

    def _header(self, node: DefinitionNode) -> str:
        """Return a definition's text up to the colon that starts its body."""
        text, depth = self.segment(node), 0
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type != tokenize.OP:
                continue
            if token.string in ("(", "[", "{"):
                depth += 1
            elif token.string in (")", "]", "}"):
                depth -= 1
            elif token.string == ":" and not depth:
                break
        *above, last = text.split("\n")[: token.end[0]]
        return "\n".join([*filter(None, above), last[: token.end[1]]])

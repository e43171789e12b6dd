"""Seeded properties of statement-by-statement parsing."""

import ast
import random

from grader.sandbox.worker.partial_parse import Unparsed, parse_statements

BODIES = [
    '    """Doc.\n\n    More.\n    """\n    return x',
    "    total = (x +\n1)\n    return total",
    "    if x:\n        return 1\n# a comment at the margin\n    else:\n        return [2,\n    3]",
    "    return x \\\n+ 1",
]
BETWEEN = [
    "",
    "@decorated\n@twice(1)",
    "try:\n    import a\nexcept ImportError:\n    a = None",
    "'''\ndef old(x):\n    pass\n'''",
    "TABLE = {\n1: 2,\n}",
]
DAMAGE = [
    lambda text: text.replace("):", ")", 1),
    lambda text: text + "\n    y = (1,",
    lambda text: text + "\n    y = 1)",
    lambda text: text + "\n    y = 'open",
    lambda text: text + '\n    """open',
    lambda text: text + "\n          y = 1",
    lambda text: text + "\n  y = 1",
    lambda text: text + "\n    print 'old'",
    lambda text: text + "\n    if x = 1: pass",
    lambda text: text + "\n    try:\n        pass",
    lambda text: text.replace("\n    ", "\n", 1),
    lambda text: text + "\n    y = x − 1",
    lambda text: " " + text,
]


def test_damage_to_one_function_leaves_all_the_others_as_they_were():
    rng = random.Random(4)
    for _ in range(1000):
        functions = [f"def f{i}(x):\n{rng.choice(BODIES)}" for i in range(4)]
        gaps = [rng.choice(BETWEEN) for _ in functions]
        victim, damaged = rng.randrange(4), list(functions)
        damaged[victim] = rng.choice(DAMAGE)(functions[victim])

        def source(parts, gaps=gaps):
            return "\n".join(f"{gap}\n{part}\n" for gap, part in zip(gaps, parts, strict=True))

        def definitions(statements, victim=victim):
            found = [s for s in statements if isinstance(s, ast.FunctionDef)]
            return [ast.dump(s) for s in found if s.name not in (f"f{victim}", "old")]

        parsed = parse_statements(source(damaged))
        assert definitions(parsed) == definitions(ast.parse(source(functions)).body), source(
            damaged
        )
        assert any(isinstance(statement, Unparsed) for statement in parsed), source(damaged)


def test_any_text_is_parsed_without_an_exception():
    rng = random.Random(5)
    pieces = [*"()[]'\"\\\n\n\n \t@:#\0\f", "def f", "class ", "else", '"""', "x", "import "]
    for _ in range(1000):
        text = "".join(rng.choices(pieces, k=rng.randrange(30)))
        for statement in parse_statements(text):
            if isinstance(statement, Unparsed):
                assert 1 <= statement.line <= text.count("\n") + 1

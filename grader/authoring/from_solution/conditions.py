"""Turn what a docstring promises of the inputs into code, and say which promises stay unclear.

A phrase is understood if the code for it holds in every example. If more than plain words is left
of a promise, the inputs keep all the usual properties that the examples have. If even that may not
do, they are not varied: better a weak test than an unfair one.
"""

import ast
import functools
import itertools
import math
import re
import warnings
from types import CodeType
from typing import NamedTuple

import numpy as np

from grader.authoring.from_solution import phrases
from grader.authoring.from_solution.evidence import Evidence, Parameter, is_table, variable
from grader.authoring.from_solution.promises import HOLDERS, VERBS, Promise, named_in, promises_in
from grader.authoring.from_solution.wording import NUMBER, with_digits
from grader.testing import draw
from grader.testing.fair import Case
from grader.text import one_line

NAMES = {"np": np, "math": math, "draw": draw}  # that the code may use


class Condition(NamedTuple):
    """Code that must be true of a drawn case."""

    code: str
    promise: Promise


class Reading(NamedTuple):
    """What became of a docstring's promises."""

    conditions: list[Condition]
    unclear: list[Promise]  # taken to ask for all that is usual, if the examples have it
    doubts: list[Promise]  # these may ask for anything


def read_promises(evidence: Evidence) -> Reading:
    """Return the code for all that was understood, and the promises that were not."""
    reading = Reading([], [], [])
    for promise in promises_in(evidence):
        codes, rest = _understood(promise, evidence)
        # Once a rule's point is understood, its other words are no more suspect than any.
        is_a_rule = promise.is_a_rule and not codes
        has_strange_words = is_a_rule and _strange(rest, promise, evidence)
        qualities = _strange(_qualities(rest, promise, evidence), promise, evidence)
        is_restricted = re.search(phrases.RESTRICTS, rest, re.IGNORECASE)
        is_unusual = bool(re.search(phrases.UNUSUAL, rest, re.IGNORECASE) or qualities)
        # We can vary the letters or words of a text, but keep nothing else of it.
        if promise.is_assumed and promise.is_of_text and _strange(rest, promise, evidence):
            is_unusual = True
        if is_unusual or (has_strange_words and promise.is_assumed and not is_restricted):
            reading.doubts.append(promise)
        elif is_restricted or has_strange_words:
            reading.unclear.append(promise)
            codes += _usual(promise, evidence)
        reading.conditions.extend(Condition(code, promise) for code in codes)
    return reading


def _usual(promise: Promise, evidence: Evidence) -> list[str]:
    subjects = [view for each in promise.touches(evidence) for view in _views(each)]
    every = [view for each in evidence.parameters for view in _views(each)]
    tried = [(forms, [view]) for forms in phrases.USUAL_OF_ONE for view in subjects]
    for pair in itertools.permutations(every, 2):
        if {*pair} & {*subjects}:
            tried += [(forms, list(pair)) for forms in phrases.USUAL_OF_TWO]
    found = []
    for forms, views in tried:
        codes = [form.format(*views) for form in forms]
        found += [code for code in codes if always_holds(code, evidence)][:1]
    return found


def holds(code: str, case: Case, evidence: Evidence) -> bool:
    """Evaluate a condition for one call."""
    names = [variable(parameter.name) for parameter in evidence.parameters]
    return bool(eval(_compiled(code), NAMES | dict(zip(names, case, strict=True))))


@functools.cache
def _compiled(code: str) -> CodeType:
    return compile(code, "<condition>", "eval")


def always_holds(code: str, evidence: Evidence) -> bool:
    """Say whether a condition is true of every example."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return all(holds(code, example, evidence) for example in evidence.examples)
    except Exception:  # it was only prose, or is for another kind of value
        return False


def _understood(promise: Promise, evidence: Evidence) -> tuple[list[str], str]:
    """Return the code for the phrases that hold, and the text without them."""
    codes = []
    text = promise.text
    for written in _python_in(text, evidence):
        code = _as_code(written, evidence)
        if always_holds(code, evidence):
            codes.append(code)
            text = text.replace(written, " ")
    text = re.sub(r"\b[A-Z][a-z]+", lambda word: word[0].lower(), with_digits(text))
    text = re.sub(r"\b[A-Z] >= \d\b|\b[a-z] >= 1\b|\bonly (?:be )?test\w*", " ", text)  # as drawn
    text = re.sub(phrases.SHAPE, " ", text)
    subjects = [view for each in promise.subjects for view in _views(each)]
    every = [view for each in evidence.parameters for view in _views(each)]
    pairs = [pair for pair in itertools.permutations(every, 2) if pair[0] in subjects]
    singles = [(view,) for view in subjects]
    for table, operands in ((phrases.OF_ONE, singles), (phrases.OF_TWO, pairs)):
        for words, meanings in table.items():
            phrase = re.compile(rf"(?<![\w-]){phrases.STRESS}(?:{words})(?![\w-])", re.IGNORECASE)
            if phrase.search(text):
                tried = [code.format(*each) for code in meanings for each in operands]
                held = [code for code in tried if always_holds(code, evidence)]
                codes += held
                text = phrase.sub(" ", text) if held else text
    for words, meanings in phrases.OF_A_NUMBER.items():
        for found in re.finditer(words, text):
            tried = [code.format(view, found[1]) for code in meanings for view in subjects]
            held = [code for code in tried if always_holds(code, evidence)]
            codes += held
            text = text.replace(found[0], " ") if held else text
    text = one_line(text)
    bounds = _bounds(text, promise, evidence)
    if bounds:  # the examples tell the direction, so "not" and "never" are understood too
        text = re.sub(r"(?:(?<=least )|(?<=most ))\d+ \w+|\d+ or more \w+", " ", text)
        text = re.sub(f"{phrases.UP_TO}|{phrases.BELOW}", " ", text)
        text = re.sub(rf"(?<!is )(?<!are ){NUMBER}|\bnever\b|\bnot\b", " ", text)
    return codes + bounds, text


def _python_in(text: str, evidence: Evidence) -> list[str]:
    """Return the clause if it is written as code, and its comparisons that are."""
    name = "|".join(parameter.name for parameter in evidence.parameters)
    term = rf"(?:{NUMBER}|\b(?:{name})\b|(?:len|min|max|sum|abs)\((?:{name})\))(?:\[(?:0|-1)\])?"
    term = rf"{term}(?: ?(?:[-+*/]|\*\*|//) ?{term})*"
    found = re.findall(rf"{term}(?: ?(?:[<>]=?|[!=]=) ?{term})+(?! ?[-+*/(\[<>]|\w)", text)
    try:
        node = ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError):
        return found
    is_a_test = isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp)
    is_a_test = is_a_test and bool(named_in(text, evidence))
    is_a_test = is_a_test or bool(re.match(r"(all|any|isinstance|\w+\.is\w+)\(", text))
    return [text, *found] if is_a_test and " is " not in text else found


def _as_code(written: str, evidence: Evidence) -> str:
    for parameter in evidence.parameters:
        name = variable(parameter.name)
        written = re.sub(rf"\b{parameter.name}\b", name, written)
        if re.search(rf"\b{name}\[", written):
            written = f"len({name}) and ({written})"
    return written


def _views(parameter: Parameter) -> list[str]:
    """Return code for the argument and for its parts, of any of which a thing may be said."""
    name = variable(parameter.name)
    if parameter.all_are(dict):
        return [f"list({name})", f"list({name}.values())"]
    if parameter.all_are(tuple) and set(map(len, parameter.values)) == {2}:
        return [name, f"{name}[0]", f"{name}[1]"]
    if parameter.all_are(list, tuple):
        items = list(itertools.chain.from_iterable(parameter.values))
        if {type(item) for item in items} == {list} and not is_table(parameter.values):
            return [name, f"sum({name}, [])"]
        if {type(item) for item in items} == {tuple} and len(set(map(len, items))) == 1:
            return [name, *(f"[each[{i}] for each in {name}]" for i in range(len(items[0])))]
    return [name]


class _Limit(NamedTuple):
    meanings: list[str]  # as code
    is_strict: bool
    is_least: bool  # this decides only if the examples lie right on it


def _bounds(text: str, promise: Promise, evidence: Evidence) -> list[str]:
    """Return the order that the examples show to each thing that a comparison speaks of.

    Return none unless there is one for each.
    """
    compares = re.search(rf"(?<!\w)(?:{phrases.UP_TO}|{phrases.BELOW})", text)
    if not compares or re.search(phrases.ARITHMETIC, text):
        return []
    if promise.is_of_text and re.search(r"\d (?!char|letter|word|digit|long|and|or|to)\w", text):
        return []  # "at least one space" is no length
    counts = re.search(r"(?:least|most|than) \d+ (?!and|or)\w|\d or \w+ [\w(]", text)
    is_of_length = bool(counts or re.search(r"\b(?:len|length|long|short|size|number of)", text))
    is_strict = bool(re.search(phrases.OPEN, text) or not re.search(phrases.UP_TO, text))
    ours = [code for each in promise.subjects for code in _measures(each, is_of_length)]
    is_least = bool(re.search(r"least|or more|>=|≥|(?:not?|never) (?:less|fewer)", text))
    limits = []
    numbers = re.findall(rf"(?<![\w.]){NUMBER}", re.sub(phrases.LESS_ONE, "", text))
    is_a_range = bool(re.search(r"between|\d(?: to |\.\.|, ?\d)", text))
    for place, number in enumerate(numbers):
        limits.append(_Limit([number], is_strict, is_least or (is_a_range and not place)))
    is_strict = is_strict or bool(re.search(phrases.LESS_ONE, text))
    for other in named_in(text, evidence):
        if [other] != promise.subjects:
            limits.append(_Limit(_measures(other, is_of_length), is_strict, is_least))
    for letter in re.findall(r"(?:[<>]=? ?|\.\.|(?:to|most|than|and|below) )([A-Zb-z])\b", text):
        if not named_in(letter, evidence):
            limits.append(_Limit(_sizes_called(letter, evidence), is_strict, is_least))
    if not limits:
        records = [each for each in promise.subjects if _measures(each, False)[1:]]
        every = evidence.parameters if is_of_length else records
        theirs = [code for each in every for code in _measures(each, is_of_length)]
        limits.append(_Limit(theirs, is_strict, is_least))
    orders = [_orders(ours, limit, evidence) for limit in limits]
    return list(itertools.chain(*orders)) if all(orders) else []


def _measures(parameter: Parameter, is_of_length: bool) -> list[str]:
    name = variable(parameter.name)
    if parameter.is_a_number:
        return [name]
    if is_of_length:
        return [f"len({name})", f"min(np.shape({name}))"][: 1 + is_table(parameter.values)]
    if parameter.all_are(list) and set(map(len, parameter.values)) == {2} and parameter.values[1:]:
        return [f"{name}[0]", f"{name}[1]", *_views(parameter)]
    return _views(parameter)


def _sizes_called(letter: str, evidence: Evidence) -> list[str]:
    """Return code for the size with that letter in a shape, or else for every length."""
    for parameter in evidence.parameters:
        letters = evidence.wording.shape_of(parameter.name)
        if letter in letters:
            return [f"np.shape({variable(parameter.name)})[{letters.index(letter)}]"]
    return [f"len({variable(each.name)})" for each in evidence.parameters]


def _orders(ours: list[str], limit: _Limit, evidence: Evidence) -> list[str]:
    found = []
    for one, other in itertools.product(ours, limit.meanings):
        forms = ["np.all(np.less({}, {}))", "np.all(np.less_equal({}, {}))"]
        if always_holds(f"np.ndim({one}) == np.ndim({other}) == 0", evidence):
            forms = ["{} < {}", "{} <= {}"]
        if not limit.is_strict:
            del forms[0]
        pairs = [(other, one), (one, other)] if limit.is_least else [(one, other), (other, one)]
        codes = [form.format(*pair) for pair in pairs for form in forms]
        found += [code for code in codes if one != other and always_holds(code, evidence)][:1]
    return found


def _strange(text: str, promise: Promise, evidence: Evidence) -> list[str]:
    """Return the words that are not plain, and do not merely name what is spoken of."""
    names = [parameter.name for parameter in evidence.parameters]
    known = re.findall(r"[^\W_]+", " ".join(names)) + names
    shapes = re.findall(phrases.SHAPE, " ".join(evidence.own.sentences))  # such as (start, end)
    known += re.findall(r"\w+", " ".join(shapes))
    subject, *rest = re.split(rf"\b(?:{VERBS})\b", promise.text, maxsplit=1)
    if promise.is_a_rule and rest:
        known += subject.split()
    stems = {word.rstrip("s") for word in known}
    found = []
    for word in re.findall(r"[\w-]*[A-Za-z][\w-]*", text):
        if word.rstrip("s") not in stems and not re.fullmatch(phrases.PLAIN, word, re.IGNORECASE):
            found.append(word)
    return found


def _qualities(text: str, promise: Promise, evidence: Evidence) -> str:
    """Return "rotated" of "a rotated list", and "heap" of "xs is a heap"."""
    name = "|".join(parameter.name for parameter in evidence.parameters)
    word = r" +(?!(?:the|of|in|for|per|to|as|by|over|with|those)\b)[\w-]+"
    found = re.findall(rf"(?i)\b(?:an?|2)((?:{word}){{1,3}}?) +(?:{HOLDERS})\b", text)
    found += re.findall(rf"\bthe((?:{word}){{1,2}}) +(?:{HOLDERS}) (?:{name})\b", text)
    if not all(each.all_are(float) for each in promise.subjects):
        said = rf"(?:is|are|forms?)(?: +an?)?((?:{word}(?<!s)\b(?!\())+)"
        found += re.findall(rf"(?i)\b(?:{name}|{HOLDERS}|they|it) {said}", text)
    return " ".join(found)

"""Write the code that draws a text, from the letters or the words of the examples."""

import re
from typing import Any

from grader.authoring.from_solution.arrays import MAY_LACK
from grader.authoring.from_solution.drawing import (
    Drawing,
    as_shown,
    items_of,
    literal,
    one_of,
    plain_list,
)
from grader.authoring.from_solution.evidence import Parameter, variable
from grader.authoring.from_solution.numbers import LABELS
from grader.authoring.from_solution.sizes import (
    is_record,
)

FORMATTED = (
    r"valid|well-formed|format\w*|roman|expression|encoded|followed by|of the form|path|url|date"
)
_LIMITED = r"\b(consists?|only|made of|composed|alphabet of)\b"
_OPTIONS = "mode|method|kind|type|units?|op|operator|metric|strategy|direction|norm|side|how"
_WORDS = ["oak", "plum", "birch", "yew", "ash", "cedar", "elm", "fir"]
_MOST_WORDS = 16


def text_code(drawing: Drawing, parameter: Parameter, length: str) -> str:
    """Return code for a text with `length` letters, or words if the examples have spaces."""
    evidence = drawing.evidence
    values = parameter.values
    chosen = _chosen_text(drawing, parameter)
    if chosen:
        return chosen
    text = "".join(values)
    is_a_code = re.search(r"\d", text) and not text.isdigit() and " " not in text.strip()
    has_signs = re.search(r"[=+*/|<>@_\n\"{]|\d[,:;-]|[,:;]\S", text)
    has_form = is_a_code or has_signs or evidence.is_described_as(parameter, FORMATTED)
    takes_any = re.match("is_|has_|check|valid|count_", evidence.name)
    if not text or (has_form and not (takes_any and len(evidence.parameters) == 1)):
        return drawing.leave_unvaried(parameter)
    if " " in text:
        words = " ".join(values).split()
        if evidence.own.says(r"whitespace|(several|multiple|extra|runs? of) spaces"):
            words.append("")
        code = f'" ".join(draw.some_of(rng, {vocabulary(drawing, parameter, words)}, {length}))'
    elif all(len(value) == 1 for value in values):
        return f"draw.one_of(rng, {_alphabet(drawing, text)})"
    else:
        pieces = _alphabet(drawing, text)
        sought = sorted(c for c in evidence.constants if isinstance(c, str) and c[1:] and c in text)
        if sought:  # such as "stop", which letters would never spell by chance
            pieces = f"[*{literal(sought)} * 4, *{pieces}]"
        code = f'"".join(draw.some_of(rng, {pieces}, {length}))'
    if "palindrom" in evidence.name and len(evidence.parameters) == 1:
        name = variable(parameter.name)
        drawing.lines.append(f"{name} = {code}")
        return one_of([name, f"{name} + {name}[::-1].lower()", f"{name} + {name}[-2::-1]"])
    return _akin(drawing, parameter, code)


def _chosen_text(drawing: Drawing, parameter: Parameter) -> str:
    """Return code for a text that is one of a few: an option, a key, or a word of a list."""
    evidence = drawing.evidence
    values = parameter.values
    options = re.findall(r"'([^']*)'", parameter.annotation)
    is_letter = all(len(value) == 1 for value in values)
    is_known = any(
        value in drawing.evidence.constants and (value[1:] or is_letter) for value in values
    )
    if options or is_known or parameter.is_called(_OPTIONS):
        words = re.findall(r"[\w-]+", " ".join(evidence.wording.about(parameter.name).sentences))
        named = _constants_named(drawing, [*evidence.wording.quoted(), *words])
        named = [word for word in named if (len(word) == 1) == is_letter]
        return as_shown([*values, *(options or named)])
    holder = drawing.holder_of([[value] for value in values])
    if holder and not evidence.own.says(MAY_LACK):
        return f"draw.one_of(rng, {variable(holder.name)})"
    for other in drawing.drawn:
        for field in _fields_of(other):
            words = _words_in(field.values)
            if set(values) & set(words):
                return f"draw.one_of(rng, {vocabulary(drawing, field, words)})"
        if other.all_are(dict):
            words = _words_in([list(value.values()) for value in other.values])
            if set(values) <= set(words):
                return as_shown(words)
    return ""


def _constants_named(drawing: Drawing, words: list[str]) -> list[str]:
    """Return the solution's texts that are among the docstring's words."""
    lowered = {word.lower() for word in words}
    return sorted(
        c for c in drawing.evidence.constants if isinstance(c, str) and c.lower() in lowered
    )


def _alphabet(drawing: Drawing, text: str) -> str:
    evidence = drawing.evidence
    letters = set(text)
    for other in evidence.parameters:
        if other.all_are(str) and letters & set("".join(other.values)):
            letters.update(filter(str.isalpha, "".join(other.values)))
    is_limited = evidence.unclear or evidence.wording.says(_LIMITED)
    if text.isupper() and letters <= set("ACGT") and evidence.wording.says("DNA|nucleotide"):
        letters.update("ACGT")
    elif text.isalpha() and not text.isupper() and not is_limited:
        letters.update("aeiouz")
    for pair in ("()", "[]", "{}"):
        if letters & set("([{") and pair in " ".join(evidence.own.sentences):
            letters.update(pair)
    if _takes_either_case(drawing):
        letters.update("".join(sorted(letters))[::2].swapcase())
    return literal("".join(sorted(letters)))


def _takes_either_case(drawing: Drawing) -> bool:
    evidence = drawing.evidence
    is_one_case = evidence.wording.says(
        rf"\b(of|is|are|an?|in|all) (upper|lower)-? ?case\b|{_LIMITED}.*case\b"
    )
    minds_case = evidence.uses("(is)?(lower|upper)|casefold|swapcase|title|capitalize|IGNORECASE")
    is_said = minds_case and evidence.own.says(r"\b(upper|lower)?-?cased?\b")
    return (is_said or evidence.own.says("capitali[sz]ed")) and not is_one_case


def _akin(drawing: Drawing, parameter: Parameter, code: str) -> str:
    """Two texts that are drawn apart are seldom a part or an anagram of each other."""
    for other in drawing.drawn:
        if not other.all_are(str):
            continue
        name = variable(other.name)
        for ours, theirs in zip(parameter.values, other.values, strict=True):
            if sorted(ours) == sorted(theirs):
                return one_of([code, f'"".join(rng.permutation(list({name})))'])
            if ours and ours in theirs:
                return one_of([code, f"{name}[rng.randint(len({name}) or 1) :][:2]"])
    return code


def vocabulary(drawing: Drawing, part: Parameter, words: list[str]) -> str:
    """Return the words of the examples, and some more unless they are a closed set."""
    evidence = drawing.evidence
    found = dict.fromkeys(words)
    for other in evidence.parameters:
        for field in _fields_of(other):
            theirs = _words_in(field.values)
            if found.keys() & theirs:
                found |= dict.fromkeys(theirs)
    is_closed = found.keys() & {*drawing.evidence.constants, *evidence.wording.quoted()} - {""}
    if is_closed:
        found |= dict.fromkeys(_constants_named(drawing, evidence.wording.quoted()))
    plain = re.findall(r"[A-Za-z]+", " ".join(found))
    is_a_category = part.is_a_field and len(set(words)) < len(words)  # such as a month
    has_a_form = not any(word.strip(".,!?").isalpha() for word in found)  # such as "Ann Lee"
    has_a_form = has_a_form or any(re.fullmatch(r"[A-Z]+\d+", word) for word in found)
    if not is_closed:
        found |= dict.fromkeys(_numbered_on(sorted(found)))
    if not has_a_form and not is_closed and not is_a_category and not part.is_called(LABELS):
        more = _WORDS[: max(4, 8 - len(found))]
        if all(len(word) == 1 for word in plain):
            more = list("abcdef")
        if _takes_either_case(drawing):
            more += [plain[0].upper(), plain[-1].title()]
        if all(word[0].isupper() for word in plain):
            more = [word[0].upper() + word[1:] for word in more]
        found |= dict.fromkeys(more)
    return literal(list(found)[-_MOST_WORDS:])


def _numbered_on(words: list[str]) -> list[str]:
    """Return "p1" to "p6" for "p1" and "p2", and nothing for other words."""
    if len(words) < 2:
        return []
    stem = words[0][:-1]
    numbered = [f"{stem}{number}" for number in range(1, 7)]
    return numbered if words == numbered[: len(words)] else []


def _fields_of(whole: Parameter) -> list[Parameter]:
    """Return each column of a list of records, whose words must not mix, or else the whole."""
    if whole.all_are(str):
        return []
    if not whole.all_are(list, tuple):
        return [whole]
    items = Parameter(whole.name, items_of(whole.values))
    if not items.values or not is_record(items):
        return [whole]
    columns = zip(*items.values, strict=True)
    return [Parameter(whole.name, list(column), is_a_field=True) for column in columns]


def _words_in(value: Any) -> list[str]:
    """Return the keys of a dict, or else the texts in any nest of lists."""
    if isinstance(value, str):
        return [value]
    words = []
    if isinstance(value, list | tuple | set | dict):
        for item in plain_list(value):
            words += _words_in(item)
    return words

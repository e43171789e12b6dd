"""Find the clauses of a docstring that tell students what the inputs are like.

They are found by their grammar, not by their subject, so that one of which we understand nothing
is found too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from grader.authoring.from_solution.evidence import Evidence, Parameter
from grader.authoring.from_solution.wording import NUMBER, Wording, without_examples

HOLDERS = (
    r"lists?|arrays?|ndarrays?|sequences?|vectors?|matri(?:x|ces)|tables?|grids?|strings?|texts?"
    r"|tuples?|dict(?:s|ionary|ionaries)?|sets?|graphs?|trees?|inputs?|arguments?|numbers?"
    r"|integers?|ints?|floats?|words?|pairs?|distributions?"
)
VERBS = (
    r"is|are|be|has|have|holds?|contains?|consists?|lies?|sums?|adds?|appears?|occurs?|forms?"
    r"|shares?|comes?|differs?|exists?|never|must|will|cannot|does|do|should"
)
_ASSUMED = (
    r"(?i)\b(?:assum\w+|pre-?conditions?|guarantee\w*|constraints?|restrictions?|promised?"
    r"|provided that|requires?|expects?|we need|count on|rely on)\b(?: that)?:?|^(?:needs?|pre)\b:?"
)
_FOR_ALL = r"(?i)^(?:every|each|all|both)\b|\b(?:must|always)\b"
_ONLY_DESCRIBES = r" (?:represents|maps|is a list|is the) "
_RELATES = (
    r"\b(?:than|other|(?:short|long|larg|small|few)er|between|within|same|as|equal\w*|exceeds?"
    r"|at most|them|match\w*)\b|[<>]"
)
_ONE_CASE = r"\b(?:if|when|whenever|whether|unless|otherwise|else|in case|raises?)\b"
_MAKES = r"(?i:return|make|build|create|compute|give|find|generate|produce|draw|write|pick|choose)"
_SAME_SUBJECT = rf"(?:(?:it|they|which|that|each|both|all) )?(?:{VERBS})\b|(?!.*\b(?:{VERBS})\b)"
_INSTRUCTION = r"(?i)(?:then|return|find|compute|ignore) "
_FREEDOM = (
    r"\b(?:(?:may|might|could)(?! not| only)|can(?! not| neither| never| only|'t)|need not|possibly"
    r"|not (?:necessarily|always|only|that|assume|guaranteed)|no guarantee|any order)\b"
)
_A_THING = rf"an? (?!(?:{VERBS})\b)"
_GOES_ON = r"in |with |nor |\S+ or "
_NO_PROMISE = r"(?<!no )(?<!without )\b(?:ties?|tied)\b|\bhow (?:many|much)\b|^not \w+s$"
_ANSWER = r"\b(?:results?|answers?|outputs?|return\w*|function|you|your|gives?|gets?|be equal)\b"
_TREATMENT = (
    r"\b(?:modif\w+|chang\w+|unchanged|mutat\w+|matters?|counts? as|becomes?|wins?|keeps?|kept"
    r"|(?:is|are) left|skipped|ignored|dropped|removed|converted|counted|treated|listed|defined"
    r"|implemented|rounded|padded|lowercased|replaced|checked|stays?"
    r"|repeated \S+ times|doesn't count|no limit)\b"
)
_STATEMENT = r"(?i)(?:the|there|we|they|all|both|each|every|no|\w+s) "
_HEADING = r"(?im)^ *(?:(\w+(?: \w+)?):? *\n *-{3,}|(\w+): *$|:(returns?|rtype|raises)\b[^:]*:)"
_OF_THE_ANSWER = r"(?i)returns?|rtype|yields?|raises|outputs?|examples?|hints?|see also"


class Promise(NamedTuple):
    """One clause."""

    text: str
    subjects: list[Parameter]  # of which it is said, or else may be
    is_a_rule: bool  # it is there to restrict, as after "Assume", and not to describe
    is_assumed: bool

    @property
    def is_of_text(self) -> bool:
        return all(each.all_are(str) for each in self.subjects)

    def touches(self, evidence: Evidence) -> list[Parameter]:
        """Return all the parameters on which it may depend whether it is kept."""
        if re.search(_RELATES, self.text, re.IGNORECASE) or self.subjects[1:]:
            return evidence.parameters
        named = [*self.subjects, *named_in(self.text, evidence)]
        if all(each.is_a_number for each in named):
            return named
        names = [each.name for each in named]
        # "bits is made of codewords" is as much about `code`.
        return [each for each in evidence.parameters if each.name in names or not each.is_a_number]


def promises_in(evidence: Evidence) -> list[Promise]:
    """Return those of the function's docstring, and what others say of its parameters."""
    found: list[Promise] = []
    listed = _under_a_label(evidence.docstring)
    for heading, entry, text in _paragraphs(evidence):
        for number, sentence in enumerate(Wording.of(text).sentences):
            is_assumed = bool(re.search(_ASSUMED, heading)) or sentence in listed
            is_a_statement = bool(re.match("(Here|There|Each|Every|All|Both|No) ", sentence))
            is_a_statement = is_a_statement or _starts_with_a_name(sentence, evidence)
            is_the_task = not (heading or entry or number or is_a_statement)
            found += _in_sentence(sentence, entry, is_assumed, is_the_task, evidence)
    for sentence in evidence.wording.sentences[len(evidence.own.sentences) :]:
        if _starts_with_a_name(sentence, evidence):
            found += _in_sentence(sentence, [], False, False, evidence)
    # "The coins are positive" may mean any argument, but hardly a number with a clause of its own.
    described = [each.name for promise in found for each in promise.subjects if each.is_a_number]
    others = [each for each in evidence.parameters if each.name not in described]
    return [
        promise._replace(subjects=promise.subjects or others or evidence.parameters)
        for promise in found
    ]


def _under_a_label(docstring: str) -> list[str]:
    """Return the further sentences of "Precondition: ...", as far as its lines are indented."""
    sentences: list[str] = []
    for block in re.finditer(r"(?im)^( *)pre-?conditions?:.*(?:\n\1 +\S.*)*", docstring):
        sentences += Wording.of(block[0]).sentences[1:]
    return sentences


def _paragraphs(evidence: Evidence) -> Iterator[tuple[str, list[Parameter], str]]:
    """Yield each heading, the parameters that an entry such as `n: ...` is for, and the text."""
    name = "|".join(parameter.name for parameter in evidence.parameters)
    entry = (
        rf"(?m)^ *(?:[-*@] ?|:param (?:\w+ )?)?`?((?:(?:{name})`?,? ?)+)(?:\(.*?\))? *(?::|--? )"
    )
    parts = re.split(_HEADING, without_examples(evidence.docstring))
    parts = ["", "", "", *parts]
    for start in range(0, len(parts), 4):
        heading = "".join(filter(None, parts[start : start + 3]))
        if re.fullmatch(_OF_THE_ANSWER, heading):
            continue
        prose, *entries = re.split(entry, parts[start + 3])
        yield heading, [], prose
        for names, text in zip(entries[::2], entries[1::2], strict=True):
            own, _, rest = text.partition("\n\n")
            if heading == "Parameters":  # the type has a line of its own
                own = own.replace("\n", ". ", 1)
            yield heading, named_in(names, evidence), own
            yield heading or "more", [], rest


def _in_sentence(
    sentence: str, entry: list[Parameter], is_assumed: bool, is_the_task: bool, evidence: Evidence
) -> Iterator[Promise]:
    subjects = entry
    sentence = re.sub(r"^\((.*)\)$", r"\1", sentence)
    for statement in sentence.strip("-* .").split("; "):
        *before, text = re.split(_ASSUMED, statement, maxsplit=1)
        if before and not re.search(r"(?i)\b(not|no|never) $", before[0]):
            is_assumed = True
        spans = _within_a_task(before[0] if before else text, evidence)
        is_whole = is_assumed or entry or (not is_the_task and _describes(text, evidence))
        if is_whole:
            spans = [*spans, text] if before else [text]
        is_the_task = False
        for span in spans:
            for clause in _binding_clauses(span, is_assumed):
                named = entry or _subjects(clause, evidence)
                if named or not re.match(_SAME_SUBJECT, clause):
                    subjects = named
                is_a_rule = span is text and (is_assumed or re.search(_FOR_ALL, clause))
                is_a_rule = is_a_rule and not re.search(_ONLY_DESCRIBES, clause)
                yield Promise(clause, subjects, bool(is_a_rule), is_assumed)


def _binding_clauses(text: str, is_assumed: bool) -> Iterator[str]:
    """Leave out what is only allowed, as in "may be 0, or empty"."""
    is_free = False
    for mark, clause in _clauses(text):
        is_lacking = not mark and re.match("(?i)with no |without ", clause)
        is_one_case = is_lacking or re.search(_ONE_CASE, clause, re.IGNORECASE)
        if re.match(_INSTRUCTION, clause) or (is_one_case and not is_assumed):
            return
        has_a_verb = re.search(rf"\b(?:{VERBS})\b", clause)
        goes_on = "but" not in mark and not has_a_verb and re.match(_GOES_ON, clause)
        is_free = bool((is_free and goes_on) or re.search(_FREEDOM, clause, re.IGNORECASE))
        is_a_definition = mark and not is_assumed and has_a_verb and re.match(_A_THING, clause)
        if clause and not (is_free or is_a_definition or re.search(_NO_PROMISE, clause, re.I)):
            yield clause


def _clauses(text: str) -> list[tuple[str, str]]:
    """Split at commas and the like. Return each clause after the mark that stands before it."""
    outside = r"(?![^(\[{]*[)\]}])"  # of brackets
    starts_anew = rf"(?=(?:that |the |no |every |each )?[\w\[\]]+ (?:{VERBS})\b)"
    marks = rf"(,? but |, (?:and |so |or )?| and {starts_anew}| - |: ){outside}"
    first, *parts = re.split(marks, text)
    found = [("", first.strip())]
    for mark, clause in zip(parts[::2], parts[1::2], strict=True):
        earlier_mark, earlier = found[-1]
        if mark == " and " and not re.search(rf"\b(?:{VERBS})\b|[<>]", earlier):  # "a and b are"
            found[-1] = (earlier_mark, earlier + mark + clause)
        else:
            found.append((mark, clause.strip()))
    return found


def _describes(statement: str, evidence: Evidence) -> bool:
    """Say whether it is like "The list is sorted", and no instruction or definition."""
    statement = re.sub(r"(?i)^(note( that)?:?|here|also|moreover),? ", "", statement)
    subject, *rest = re.split(rf"(?i)\b(?:{VERBS})\b|[<>]|[!=]=", statement, maxsplit=1)
    first_clause = statement.partition(",")[0]
    if re.search(_TREATMENT, first_clause, re.IGNORECASE) or f"{evidence.name}(" in statement:
        return False
    if _starts_with_a_name(statement, evidence):
        return True
    if re.search(_ANSWER, first_clause, re.IGNORECASE):
        return False
    if re.match("(?i)(every|no|none|neither|nobody|at least|at most) ", statement):
        return True
    returned = re.findall(r"^\w+ \(([\w, ]+)\)", evidence.own.sentences[0])  # "Return (a, b)"
    if set(re.findall(r"\w+", subject)) & set(re.findall(r"\w+", "".join(returned))):
        return False
    if re.match("An? |To ", subject) or re.match(" the (?!same)", "".join(rest)):  # a definition
        return False
    return bool(re.match(_STATEMENT, statement) or (rest and 0 < len(subject.split()) <= 7))


def _within_a_task(text: str, evidence: Evidence) -> list[str]:
    """Return the parts of "Find x in a sorted list, where x > 0" that describe inputs."""
    name = "|".join(parameter.name for parameter in evidence.parameters)
    thing = rf"(?:[\w/-]+,? ){{0,4}}?(?:{HOLDERS}|{name})\b(?: (?:{name})\b)?"
    more = r"(?: of(?: [\w-]+){1,3}?(?:s| length| size)\b)?"
    relative = r",? (?:(?:in )?which|where|whose|that|with|containing|consisting|having)\b[^,]*"
    patterns = [
        rf"(?i:\b(?:given|takes)) (?:an?|two|three) (?:{thing})?.*?(?=,| (?:and )?return|$)",
        rf"(?:\b(?:in|of|from|for|on)|^(?!{_MAKES})\w+) (?:an?|two) {thing}{more}(?:{relative})?",
        rf"\b(?:in|of|from|for|on) the (?:(?!between|of|in)[\w-]+ ){{1,3}}(?:{name})\b",
        rf"(?:, | \()(?:with(?! no)|where|for|each|both)\b(?=.*\b(?:{name})\b).*",
        rf"\bwhere (?:{name})\b.*",
        rf", (?:each|both|all)\b.*|\b(?:{name}), (?:an?|which|whose|all of)\b[^,]*",
        rf"(?:\b(?:{name}) )?\((?:of length|[<>]|(?:{name}) (?:is|[<>]))[^)]*\)",
        rf"(?<=, )(?=[^,]*\b(?:{name})\b)[\w.()]+(?: [<>]=? [\w.()]+)+",
        rf"\b(?:{name}) [<>]=? {NUMBER}",
    ]
    return [found.strip(", ") for found in re.findall("|".join(patterns), text)]


def named_in(text: str, evidence: Evidence) -> list[Parameter]:
    """Return the parameters that the text names. "A list" does not name `a`."""
    text = re.sub(rf"\b[Aa] (?!(?:{VERBS}|and|or|to|in|of|by|with)\b)(?=\w)", "", text)
    return [each for each in evidence.parameters if re.search(rf"\b{each.name}\b", text)]


def _starts_with_a_name(text: str, evidence: Evidence) -> bool:
    named = named_in(" ".join(text.split()[:2]), evidence)
    return any(re.match(rf"{each.name}\b", text) for each in named)


def _subjects(clause: str, evidence: Evidence) -> list[Parameter]:
    """Return the parameters that are named before the verb."""
    subject = re.split(rf"\b(?:{VERBS})\b", clause)[0]
    named = named_in(subject, evidence)
    if len(named) == 1 and " and " in subject:  # the other goes by another name
        return evidence.parameters
    return named

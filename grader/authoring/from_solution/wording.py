"""Read what a docstring says of a function's inputs and of its edges.

This only matches words. So whatever widens the inputs, or gives an edge points, needs a plain
statement, while a mere hint is enough to narrow them.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from grader.testing.fair import EMPTY
from grader.testing.switches import NOTHING, SEVERAL, THRESHOLDS, TIES, TOO_FEW, ZERO
from grader.text import one_line

NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_WORDS = {"zero": "0", "one": "1", "two": "2", "three": "3", "four": "4", "five": "5"}
_LEAVES_OPEN = (
    r"\b(any(?! (other|number))|either|arbitrar\w+|unspecified|undefined|assume\w*|whichever"
    r"|never (be|has|have|occur)\w*|not (matter|occur|be tested|tested|happen)|avoids?|guarantee\w*"
    r"|no ties?|free to|up to you)\b"
)
_PROMISES = r"\b(assum\w+|pre-?conditions?|requires|guarantee\w*|must|will (always|never|not))\b"
# An edge is settled by a sentence that matches the first two patterns, and not the third.
_SETTLED_BY = {
    TIES: (
        r"\b(ties?|tied|tie-\w+|stable|then (by|alpha\w+)|among equals?)\b"
        r"|\b(if|when|with|of|among|for|whose)\b.*"
        r"\b(equal\w*|same|several|multiple|more than one)\b|^equal",
        r"\b(first|last|lowe\w+|highe\w+|smalle\w+|large\w+|earli\w+|alphabetic\w*|order|stable"
        r"|leftmost|lexicographic\w*|by name|ascending)\b",
        _LEAVES_OPEN,
    ),
    SEVERAL: (
        r"\b(first|last|leftmost|rightmost|earliest|order|sorted|before|after)\b"
        r"|\b(smallest|lowest|largest|highest) (such|index|position|divisor|factor|[ijn])\b",
        "",
        _LEAVES_OPEN,
    ),
    THRESHOLDS: (
        r"\b(at (least|most)|inclusive|exclusive|included|strictly|half|onwards?|and up|includes?"
        r"|or (more|less|fewer|equal|above|below|higher|lower|greater|larger|smaller)"
        r"|equals?|exactly|exceeds?|touch\w*|(more|less|greater|larger|smaller) than)\b|[<>]=|[≤≥]",
        "",
        r"\b(either|arbitrar\w+|unspecified|undefined|not matter|up to you)\b",
    ),
    ZERO: (
        r"0/0|0 ?\*? ?log|\b(if|when|with no|without|impossible|has no|no \w+ (gives|gets|scores))"
        r"\b|\b(zero|0) (probabilit|entr|term|vector|row|column)",
        r"\b(returns?|is|as|gives?|gets?|scores?|be|becomes?|of|all|contributes?|adds?) "
        r"(0(\.0)?|1(\.0)?|zeros?|none|nothing|inf\w*)\b(?!\.\d)"
        r"|\b(left out|ignored|skipped|unchanged)\b",
        r"\b(either|arbitrar\w+|unspecified|undefined|assume\w*|raises?)\b",
    ),
    NOTHING: (
        r"\b(if|when|otherwise|unless|else|in case)\b.*(\b(no|not|never|nothing|0|zero)\b|n't)"
        r"|\b(none|empty (list|str|dict|set|tuple|arr)\w*)\b|\[\]|-1\b|\b(otherwise|gets? 0)\b"
        r"|\b(returns?|gives?|is) \S+ (if|when)\b|\b(0|zero) without|may be (0|zero)\b",
        "",
        _PROMISES,
    ),
    TOO_FEW: (
        r"\b(fewer|shorter|less than|too (few|short)|not enough|left ?over|remain\w+|exceeds?"
        r"|(may|might|can) be smaller|at most|up to|incomplete|partial)\b",
        "",
        _PROMISES,
    ),
    EMPTY: (
        r"\b((may|can|might) be|possibly|even if) empty|length, which may be 0|\bmay have no\b"
        r"|\b(if|when)\b[^,;]* (is|are) empty|(^|\b(for|of|on|given|and) |[;,(] ?)(an |the )?empty "
        r"(list|str|text|arr|seq|input|dict|tuple|set)",
        "",
        r"\b(not|never|cannot)( be)? empty|\b(raises?|\w+Error|undefined|unspecified)\b",
    ),
}


def without_examples(docstring: str) -> str:
    """Return the prose."""
    return re.sub(r"(?m)^\s*>>>.*(\n.*\S.*)*", "", docstring)


def with_digits(text: str) -> str:
    """Write "two" as 2, and "1,000" as 1000."""
    text = re.sub(rf"(?i)\b({'|'.join(_WORDS)})\b", lambda word: _WORDS[word[0].lower()], text)
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


class Range(NamedTuple):
    """Bounds that a docstring gives."""

    low: float
    high: float
    is_open: bool  # one of them is left out


@dataclass(frozen=True)
class Wording:
    """Some sentences of a docstring."""

    sentences: tuple[str, ...]

    @classmethod
    def of(cls, docstring: str) -> "Wording":
        """Return all but the examples."""
        prose = without_examples(docstring)
        parts = re.split(
            r"(?<=[.!?])\s+|\n\s*\n|\n(?=\s*(?:[-*] |:param|\w+(?: \(.*\))? ?: ))", prose
        )
        return cls(tuple(one_line(part).replace("`", "") for part in parts if part.strip()))

    def __add__(self, other: "Wording") -> "Wording":
        return Wording(self.sentences + other.sentences)

    def about(self, name: str) -> "Wording":
        """Return the sentences that name a parameter."""
        pattern = re.compile(rf"\b{name}\b|^{name.capitalize()}(?<=\w\w)\b")
        return Wording(tuple(filter(pattern.search, self.sentences)))

    def says(self, pattern: str) -> bool:
        return any(re.search(pattern, each, re.IGNORECASE) for each in self.sentences)

    def _all(self, pattern: str) -> list[re.Match[str]]:
        text = with_digits(" ".join(self.sentences))
        return list(re.finditer(pattern, text.replace("≤", "<=").replace("≥", ">=")))

    def settles(self, edge: str) -> bool:
        """Say whether the docstring tells students what to do at this edge."""
        if edge not in _SETTLED_BY:
            return False
        subject, rule, doubt = _SETTLED_BY[edge]
        for sentence in self.sentences:
            one = Wording((sentence,))
            if one.says(subject) and one.says(rule) and not one.says(doubt):
                return not self.leaves_open(edge)
        return False

    def leaves_open(self, edge: str) -> bool:
        """Say whether the docstring lets students break ties as they like."""
        is_open = self.about("[Tt]ie[sd]?").says(_LEAVES_OPEN) or self.allows_many_answers()
        return edge in (TIES, SEVERAL) and is_open

    def shape_of(self, name: str) -> list[str]:
        """Return ["K", "2"] for "`loss` has shape (K, 2)"."""
        between = r"(?:(?!\b(?:[Rr]eturn|result|shape))(?:[^.;]|\.\w))*?"
        shape = r"(?:shape ?(?:[:=] ?|is )?|(?<=[:,] )|\ban? )\((\w+,(?: ?\w+,?)*|[a-z]+_\w+)\)"
        of_inputs = Wording(tuple(s for s in self.sentences if not s.startswith("Return")))
        for wording, pattern in (
            (self, rf"\b{name}(?: and \w+)?,? (?:(?:has|have|of|with|is) )?{shape}"),
            (of_inputs, rf"\b{name}\b{between}{shape}"),
            (of_inputs, rf"Each argument{between}{shape}"),
        ):
            for match in wording._all(pattern):
                return re.findall(r"\w+", match[1])
        return []

    def fixed_sizes(self) -> set[int]:
        """Return 2 for "a 2 x 2 table" or "two classes"."""
        sizes: set[int] = set()
        things = "classes|columns|rows|elements|numbers|items|values|entries|coordinates|digits"
        not_a_bound = r"(?<!least )(?<!than )(?<!most )"
        for match in self._all(rf"{not_a_bound}\b(\d+)(?: ?(?:x|×|-?by-?) ?(\d+)| (?:{things}))\b"):
            sizes.update(int(size) for size in match.groups() if size)
        for match in self._all(r"\b(?:length|exactly) (\d+)\b"):
            sizes.add(int(match[1]))
        return sizes

    def least_size(self) -> int:
        """Return 2 for "at least two items" or "K >= 2"."""
        found = self._all(
            r"(?:at least|\b[A-Z] >=|\), [a-z] >=|\) >=) (\d)\b(?!\.\d)|\b(\d) or more"
        )
        least = int(self.says(r"non-?empty|(not|never)( be)? empty"))
        return max([least, *(int(match[1] or match[2]) for match in found)])

    def ranges(self) -> list[Range]:
        """Return the bounds in "from 1 to 6", "in [0, 1]" or "0 <= p < 1"."""
        found = self._all(
            rf"({NUMBER})(?: to |\.\.|-|–| <=? \w+ <=? )({NUMBER})"
            rf"|between ({NUMBER}) and ({NUMBER})|in [\[(]({NUMBER}), ?({NUMBER})[\])]"
        )
        ranges = []
        for match in found:
            low, high = map(float, filter(None, match.groups()))
            is_open = bool(re.search(r"< |[()]", match[0])) or self.says("strictly|exclusive")
            if low < high:
                ranges.append(Range(low, high, is_open))
        return ranges

    def alternatives(self) -> list[int]:
        """Return both numbers in "is 1 or -1", "+1/-1" or "in {0, 1}"."""
        whole = r"([-+]?\d+)"
        for match in self._all(
            rf"{whole}(?: or |/(?=[-+])){whole}\b(?!\.\d)|\{{{whole}, ?{whole}\}}"
        ):
            return [int(number) for number in match.groups() if number]
        return []

    def bounds_of(self, name: str) -> tuple[float | None, float | None, bool]:
        """Return the least and the most for "`n` is at least 2", and if the least is allowed."""
        low = None
        high = None
        is_allowed = False
        start = rf"\b{name}\b(?:,? (?:which )?(?:is|must be|are)| ?:)?(?: an? \w+)?,? "
        for match in self._all(rf"{start}(>=|at least|>|above|greater than) ({NUMBER})"):
            low = float(match[2])
            is_allowed = match[1] in (">=", "at least")
        for match in self._all(rf"({NUMBER}) (<=?) {name}\b"):
            low = float(match[1])
            is_allowed = match[2] == "<="
        for match in self._all(rf"{start}(?:<=?|at most|below|less than) ({NUMBER})"):
            high = float(match[1])
        return low, high, is_allowed

    def tolerance(self) -> float:
        """Return 1e-4 for "within 1e-4", and otherwise 0."""
        found = self._all(
            r"(?:within|right to|accurate to|tolerance of) (\d(?:\.\d+)?e-\d+|0\.0\d+)"
        )
        return max([float(match[1]) for match in found], default=0)

    def quoted(self) -> list[str]:
        """Return the words in quotation marks."""
        return [match[2] for match in self._all(r"""(["'])([\w-]+)\1""")]

    def keeps_arguments(self) -> bool:
        return self.says(
            r"\b(unchanged|unmodified|untouched|intact|a new|a copy|as it (is|was)|alone)\b"
            r"|\b(not|never|without|neither|no)\b.{0,25}\b(modif|chang|mutat|alter)"
        )

    def allows_any_order(self) -> bool:
        return self.says(
            r"^(return|list|give|find|the result)\b.*\b(any|no particular|arbitrary) order"
            r"|order of the (result|returned|output).*(not matter|unspecified|arbitrary)"
            r"|\b(can|may) (appear|be (returned|listed|given back)) in any order"
            r"|^(the |their )?order (does not matter|is (unspecified|arbitrary|not))"
        )

    def allows_many_answers(self) -> bool:
        return self.says(
            r"\b(return|give|pick|choose) any\b|\bany (one|such|of them|method|valid)\b"
            r"|\bany\b.{0,40}\b(will do|is (fine|right|accepted|acceptable))"
        )

"""The phrases in which docstrings restrict inputs, with the code that each stands for.

These patterns see a clause with its numbers as digits. `conditions.py` applies them.
"""

from grader.authoring.from_solution.promises import HOLDERS, VERBS

_NOT = (
    r"(?:not|never|no|none|neither|cannot|n't)(?: \w+)??(?: (?:is|are|(?:will )?be))?"
    r"(?: an?| the)? |non-?"
)
_ZERO = r"(?:0|zeros?)"
STRESS = r"(?:(?:exactly|only|the) )*"
_SUMS_TO_ONE = r"(?:(?:sums?|summing|adds?(?: up)?) to|total\w*) 1(?:\.0)?"
_LENGTH = r"(?:length|number of \w+)"
# A phrase, and code for each thing that it may say of one value. Longer phrases come first.
OF_ONE = {
    rf"(?:{_NOT})(?:all[- ](?:be )?{_ZERO}|0 vector)(?: rows? or columns?)": [
        "np.all(np.any({0}, 0)) and np.all(np.any({0}, 1))"
    ],
    rf"(?:{_NOT})(?:all[- ](?:be )?{_ZERO}|0 vector)|positive (?:sum|total)": [
        "np.any(np.abs({0}))"
    ],
    rf"(?:{_NOT}){_ZERO}(?: \w+ \w+)? diagonal": ["np.all(np.diag({0}))"],
    rf"(?:{_NOT}){_ZERO}": ["np.all({0})", "np.any({0})"],
    rf"(?:{_NOT})negative|natural": ["np.all(np.greater_equal({0}, 0))"],
    r"positive[- ](?:semi-?)?definite|covariance": ["np.linalg.eigvalsh({0}).min() > 0"],
    r"(?<!false )(?<!true )positive": ["np.all(np.greater({0}, 0))"],
    rf"(?:{_NOT})empty|(?:won't|never|not) (?:\w+ )+with an empty": ["len({0}) > 0"],
    rf"(?:{_NOT})(?:ragged|jagged)|rectangular|rows? \w+ (?:the same length|equally long)": [
        "np.ndim({0}) == 2"
    ],
    rf"(?:{_NOT})(?:all )?(?:equal|constant|same|identical)|(?:at least )?2 (?:different|distinct)"
    r"|both \w+ (?:must )?(?:be |are )?(?:occur|appear|present|represented)": [
        "len(np.unique({0})) > 1"
    ],
    rf"distinct|unique|(?:all|are) different|(?:{_NOT})(?:duplicate|repe[at]|ties)\w*"
    r"|without (?:ties|repe\w+|duplicates)|(?:at most|only) once"
    r"|no 2 .*\b(?:share|same|equal|identical)\b.*|strictly(?= \w+(?:creas|scend))": [
        "len(set({0})) == len({0})",
        "np.ndim({0}) == 2 and len(np.unique({0}, axis=0)) == len({0})",
    ],
    r"(?:sorted (?:in )?)?(?:descending|(?:non-?|never )increas\w+|(?<!never )decreas\w+)": [
        "list({0}) == sorted({0}, reverse=True)"
    ],
    r"sorted|ascending|increas\w+|(?:non-?|never )decreas\w+|chronological": [
        "list({0}) == sorted({0})"
    ],
    rf"rows? (?:\w+ )?{_SUMS_TO_ONE}|row-stochastic": [
        "np.allclose(np.sum({0}, 1), 1, atol=0.002)"
    ],
    rf"{_SUMS_TO_ONE}|(?:column-)?stochastic|distribution"
    r"|probability vector": [
        "np.allclose(np.sum({0}), 1, atol=0.002)",
        "np.allclose(np.sum({0}, 1), 1, atol=0.002)",
        "np.allclose(np.sum({0}, 0), 1, atol=0.002)",
    ],
    r"probabilit(?:y|ies)": ["np.all(np.greater_equal({0}, 0) & np.less_equal({0}, 1))"],
    rf"{_LENGTH}(?: is)? a power of 2": ["len({0}) & (len({0}) - 1) == 0"],
    rf"even {_LENGTH}|{_LENGTH} is even": ["len({0}) % 2 == 0"],
    rf"odd {_LENGTH}|{_LENGTH} is odd": ["len({0}) % 2 == 1"],
    r"even(?! if| when| though)": ["np.all(np.remainder({0}, 2) == 0)"],
    r"odd": ["np.all(np.remainder({0}, 2) == 1)"],
    r"powers? of 2": ["{0} > 0 and {0} & ({0} - 1) == 0"],
    r"perfect square": ["math.isqrt(abs({0})) ** 2 == {0}"],
    rf"(?:{_NOT})prime|composite": ["any({0} % d == 0 for d in range(2, {0}))"],
    r"prime": ["{0} > 1 and all({0} % d for d in range(2, {0}))"],
    r"invertible|non-?singular|full[- ](?:column )?rank|linearly independent": [
        "np.linalg.cond({0}) < 100",
        "np.shape({0}) == (len({0}), len({0}))",
    ],
    r"square": ["np.shape({0}) == (len({0}), len({0}))"],
    r"symmetric": ["np.array_equal({0}, np.transpose({0}))"],
    r"(?:upper|lower)[- ]triangular": [
        "np.array_equal({0}, np.triu({0}))",
        "np.array_equal({0}, np.tril({0}))",
    ],
    r"permutation": ["np.all(np.diff(sorted({0})) == 1)"],
    r"binary|1-hot|0/1|0s? (?:and|or) 1s?|1 for \w+ and 0": ["np.all(np.isin({0}, [0, 1]))"],
    r"\+?1(?: or |/)-1|-1(?: or |/)\+?1": ["np.all(np.isin({0}, [-1, 1]))"],
    r"balanced|well-nested|properly nested": ["draw.is_balanced({0})"],
    r"palindrom\w*": ["{0} == {0}[::-1]"],
    r"lower-? ?case": ["{0} == {0}.lower()", "all(map(str.islower, {0}))"],
    r"upper-? ?case": ["{0} == {0}.upper()", "all(map(str.isupper, {0}))"],
    r"no (?:punctuation|special \w+)": ['{0}.replace(" ", "").isalnum()'],
    r"only (?:integers|ints|numbers|floats)": ["len({0}) >= 0"],
    r"at least 1 space": ['" " in {0}'],
    r"single spaces?": ['{0} == " ".join({0}.split())'],
    r"(?:only|(?:consists?|made|composed)(?: only| up)? of)(?! the| \d)|1 of(?= ?[\"'{]).*": [
        "isinstance({0}, str)"
    ],
}
# The same for two values. The first is the one of which it is said.
OF_TWO = {
    r"(?:same|equal|1|matching)[- ](?:lengths?|sizes?|space|dimension\w*|number of rows)"
    r"|aligned|parallel|equally long|as long as": ["len({0}) == len({1})"],
    r"as many(?: \w+)? as": ["np.shape({0})[-1] == len({1})"],
    r"(?:same|equal|1|matching)[- ](?:shape|number of \w+)": [
        "np.shape({0})[-1] == np.shape({1})[-1]"
    ],
    r"same \w+s|same range(?: and length)?": [
        "len({0}) == len({1})",
        "set({0}) == set({1})",
    ],
    r"1 \w+ (?:per|for each)": ["np.shape({0}) == (len({1}),)"],
    r"subset|(?:occurs?|appears?|present|is|are) in|(?:is|are)(?: \w+)? keys?"
    r"|(?:contains?|holds?|includes?) (?:every|all)|(?<=\w )(?:has|have) an? \w+$": [
        "set({0}) <= set({1})",
        "set({1}) <= set({0})",
        "{0} in {1}",
    ],
    rf"not both (?:be )?{_ZERO}|at most 1 is 0": ["{0} != 0 or {1} != 0"],
    r"(?:between|within) the (?:first and (?:the )?last|smallest and (?:the )?largest|range)": [
        "min({1}) <= {0} <= max({1})"
    ],
    r"coprime|relatively prime": ["math.gcd({0}, {1}) == 1"],
    r"divisible|multiple of": ["{1} != 0 and {0} % {1} == 0"],
    r"divides|divisor of|factor of": ["{0} != 0 and {1} % {0} == 0"],
    rf"differ|different|distinct|(?:{_NOT})(?:equal|same)": ["not np.array_equal({0}, {1})"],
    r"disjoint": ["set({0}).isdisjoint({1})"],
}
# The same for a value and the number in the phrase.
OF_A_NUMBER = {
    r"(?:(?:\b(?:is|are|has|have|holds?|contains?)|exactly) |of (?=\d+ \w+ each))(\d+) \w+s\b": [
        "len({0}) == {1}",
        "all(len(each) == {1} for each in {0})",
    ],
    r"(?:multiples? of|divisible by) (\d+)": ["np.all(np.remainder({0}, {1}) == 0)"],
}
# What instructors most often ask for, in whatever words. In each line, one implies the next.
USUAL_OF_ONE = [
    ["np.all(np.greater({0}, 0))", "np.all(np.abs({0}))", "np.any(np.abs({0}))"],
    ["np.all(np.greater({0}, 0))", "np.all(np.greater_equal({0}, 0))"],
    ["np.all(np.less_equal({0}, 1))"],
    ["len(set({0})) > 1", "len({0}) > 0"],
    ["len(set({0})) == len({0})"],
    ["np.all(np.any(np.abs({0}), 0)) and np.all(np.any({0}, 1))"],
    [
        "len({0}) == len({0}[0]) and np.linalg.cond({0}) < 100",
        "np.shape({0}) == (len({0}), len({0}))",
    ],
]
USUAL_OF_TWO = [
    ["len({0}) == len({1})"],
    ["set({0}) <= set({1})"],
    ["{0} in {1}", "min({1}) <= float({0}) <= max({1})"],
    ["0 <= {0} <= len({1})"],
    ["float({0}) < float({1})", "float({0}) <= float({1})"],
]
UP_TO = (
    rf"at (?:least|most)|(?:{_NOT})(?:\w+ than|exceeds?|\w+ (?:before|after) it \w+)|between|up to"
    r"|or (?:more|less|fewer)|\w+(?: than)? or equal(?: to)?|\d(?: to | through |\.\.)|[<>]=|[≤≥]"
    r"|(?:in|from|interval|range)(?= ?[\[(]\d)"
)
BELOW = r"\w+ than|above|below|(?:before|after)(?= \w+$)|exceeds?|[<>]"
ARITHMETIC = r"[*/+^]|\b(?:sum|total|product|mean|average|difference|half|times|together)\b"
OPEN = r"strictly|exclusive|\(\d+,|, ?\d+\)"
LESS_ONE = r"(?<=[A-Za-z)]) ?- ?1\b"
SHAPE = (
    r"\b\d[- ]?(?:[Dd]|dimensional)\b|(?<!least )\b\w\d*[- ]?(?:x|×|by)[- ]?\w\d*\b"
    r"|(?<![\w\]])(?<!in )(?<!from )(?<!interval )(?<!range )[(\[]\w+,[\w, ]*[)\]]"
)
# These restrict whatever they are said of, and the second kind in ways that are not usual.
RESTRICTS = (
    r"\b(?:no(?! \w+(?:ation|ing)\b)|not|never|none|neither|nor|cannot|non-\w+|only|equal\w*"
    r"|differs?|same(?! way| order)|distinct|unique|at least|at most|than|once|between|valid"
    r"|as (?:many|much|long|large|big))\b|n't"
)
UNUSUAL = (
    r"\b(?:exactly(?! th)|twice|half|except|opposite|consecutive|(?:sums?|adds? up) to|cumulative"
    r"|(?:first|last) (?:\w+ ){0,3}(?:is|are) \d+|(?:start|begin|end)\w* (?:in|at|with) (?:\d+|an?)"
    r"|multiples? of|divisible|normali[sz]ed|standardi[sz]ed|cent(?:e?red))\b|(?<!-)[<>≤≥]|[!=]="
    rf"|(?:than|exceeds?|at most|at least) .*(?:{ARITHMETIC})"
)
# These say no more than the examples show.
PLAIN = (
    rf"{HOLDERS}|{VERBS}|an?|the|and|or|of|in|on|at|to|as|by|for|from|with|per|that|which|whose"
    r"|where|we|its?|their|they|them|there|each|every|all|both|any|always|also|already|strictly"
    r"|inclusive|exclusive|included|ends|open|closed|interval|range|smallest|largest|order|valid"
    r"|given|takes|supplied|original|nested|flat|numpy|np|python|plain|real|whole|finite|numeric\w*"
    r"|floating|point|bool\w*|str|dtype|shape|length|len|size|entr(?:y|ies)|keys?|indexed"
    r"|(?:item|element|value|row|column|cell|label|class|letter|character|space|digit|name)(?:e?s)?"
    r"|separated|\w+-separated|whitespace|a-z|positive|negative|first|second|other|\w"
    r"|loss|payoff|utility|cost|feature|data|design|confusion|count|weight|score|probability|prior"
    r"|independent|normal|gaussian|taken|here|single|dna|contingency|\d-element|transition|adjacency|directed|undirected|joint|training|test"
)

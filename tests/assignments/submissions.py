"""Submissions to the core assignments: the reference with some functions written another way."""

import doctest
import inspect
import re
import textwrap

import numpy as np

from tests.assignments.course import load, reference_file, stub_file

# assignment: [(function, its arguments and body, the mistake's name in the report, points lost)]
MISTAKES = {
    "confusion_metrics": [
        (
            "confusion_matrix",
            """(y_true, y_pred, n_classes):
            size = len(np.unique(y_pred))
            counts = np.zeros((size, size))
            for true, predicted in zip(y_true, y_pred):
                counts[true][predicted] += 1
            return counts""",
            "size_from_labels",
            4,
        ),
        (
            "confusion_matrix",
            """(y_true, y_pred, n):
            return [[sum((y_true == j) & (y_pred == i)) for j in range(n)] for i in range(n)]""",
            "transposed",
            20,
        ),
        (
            "confusion_matrix",  # for two classes
            """(y_true, y_pred, n):
            return [[sum((y_true == i) & (y_pred == j)) for j in (0, 1)] for i in (0, 1)]""",
            None,
            10,
        ),
        (
            "confusion_matrix",
            """(y_true, y_pred, n):
            order = range(n - 1, -1, -1)
            return [[sum((y_true == i) & (y_pred == j)) for j in order] for i in order]""",
            "true_positives_top_left",
            20,
        ),
        (
            "confusion_matrix",
            """(y_true, y_pred, n):
            counts = np.zeros((n, n), dtype="uint8")
            np.add.at(counts, (y_true, y_pred), 1)
            return counts""",
            "counts_overflow",
            2,
        ),
        (
            "f1_score",
            """(confusion, positive=1):
            p, r = precision(confusion, positive), recall(confusion, positive)
            return 2 * p * r / (p + r)""",
            "zero_over_zero",
            2,
        ),
        (
            "precision",
            "(m, positive=1): return m[positive, positive] / m[:, positive].sum()",
            "zero_over_zero",
            2,
        ),
        (
            "precision",
            "(m, positive=1): return _share(m[positive, positive], m[positive].sum())",
            "recall_for_precision",
            10,
        ),
        (
            "specificity",
            """(confusion, positive=1):
            (tn, fp), (fn, tp) = confusion[:2, :2]
            return tn / (tn + fp) if tn + fp else 0""",
            "two_classes_only",
            5,
        ),
        (
            "error_rate",
            """(confusion):
            total = confusion.sum()
            np.fill_diagonal(confusion, 0)
            return confusion.sum() / total""",
            None,
            3,
        ),
    ],
    "map_classification": [
        (
            "classify_sequence",
            """(prior, likelihood, values):
            for x in values:
                prior = prior * likelihood[:, x]
            return np.argmax(prior)""",
            "underflow",
            4,
        ),
        (
            "classify_sequence",  # overflows
            """(prior, likelihood, values):
            return np.argmax(prior * np.prod(100 * likelihood[:, values], axis=1))""",
            None,
            4,
        ),
        (
            "classify_sequence",  # scales up to save the loser, until the leader overflows
            """(prior, likelihood, values):
            for x in values:
                prior = prior * likelihood[:, x]
                if prior.any() and prior[prior > 0].min() < 1e-20:
                    prior = prior * 1e20
            return np.argmax(prior)""",
            "class_lost_on_the_way",
            1,
        ),
        (
            "classify_sequence",
            """(prior, likelihood, values):
            from math import log
            return np.argmax(
                [log(p) + sum(log(row[x]) for x in values) for p, row in zip(prior, likelihood)]
            )""",
            "log_of_zero",
            2.5,
        ),
        (
            "estimate_model",
            """(values, labels, n_values, n_classes, smoothing):
            counts = np.full((n_classes, n_values), float(smoothing))
            np.add.at(counts, (labels, values), 1)
            prior = np.bincount(labels, minlength=n_classes) / len(labels)
            return prior, _normalised(counts + smoothing, axis=1)""",
            "smoothing_twice",
            10,
        ),
        (
            "map_rule",  # drops ties
            """(prior, likelihood):
            columns = joint_distribution(prior, likelihood).T
            return [c.argmax() for c in columns if sum(c == c.max()) == 1]""",
            None,
            3,
        ),
        (
            "joint_distribution",
            """(prior, likelihood):
            likelihood *= prior[:, None]
            return likelihood""",
            None,
            6,
        ),
    ],
    "risk": [
        (
            "conditional_risk",
            "(posterior, loss): return (posterior.T @ loss).T",
            "transposed_loss",
            22,
        ),
        ("decision_threshold", "(alarm, miss): return miss / (alarm + miss)", "costs_swapped", 18),
    ],
    "bayes_error": [
        ("bayes_error_rate", "(joint): return sum(map(min, joint.T))", "two_classes_only", 8),
        (
            "gaussian_bayes_error",  # integrates over a fixed range
            """(priors, means, stds):
            z = (np.arange(-10, 10, 0.002)[:, None] - means) / stds
            return (priors * np.exp(-z * z / 2) / stds).min(axis=1).sum() * 0.002 / 2.5066283""",
            None,
            2,
        ),
    ],
    "dataset_splitting": [
        (
            "split_indices",
            """(n, dev, test, seed):
            order = np.random.default_rng(seed).permutation(n)
            a, b = int(n * dev), int(n * dev) + int(n * test)
            return order[b:], order[: a + 1], order[a:b]""",
            "parts_overlap",
            24,
        ),
        (
            "split_indices",
            """(n, dev, test, seed):
            test, rest = np.split(np.random.default_rng(seed).permutation(n), [int(n * test)])
            dev, train = np.split(rest, [int(len(rest) * dev)])
            return train, dev, test""",
            "wrong_sizes",
            10,
        ),
        (
            "split_indices",  # test gets what rounding leaves over
            """(n, dev, test, seed):
            first = int(n * (1 - dev - test))
            order = np.random.default_rng(seed).permutation(n)
            return np.split(order, [first, first + int(n * dev)])""",
            "wrong_sizes",
            2,
        ),
        (
            "split_indices",
            "(n, dev, test, seed): return _cut(np.roll(np.arange(n), 7 * seed), dev, test)",
            "not_shuffled",
            5.5,
        ),
        (
            "stratified_split",
            """(labels, dev, test, seed):
            generator = np.random.default_rng(seed)
            labels = generator.permutation(labels)
            cuts = [_cut(np.flatnonzero(labels == y), dev, test) for y in set(labels)]
            return [np.concatenate(parts) for parts in zip(*cuts)]""",
            "not_stratified",
            14.5,
        ),
        (
            "group_split",
            """(groups, dev, test, seed):
            groups.sort()
            ids = np.random.default_rng(seed).permutation(np.unique(groups))
            return [np.flatnonzero(np.isin(groups, part)) for part in _cut(ids, dev, test)]""",
            "arguments_changed",
            15.5,
        ),
        (
            "select_and_evaluate",
            """(classifiers, dev_x, dev_y, test_x, test_y):
            scores = [sum(c(test_x) == test_y) / len(test_y) for c in classifiers]
            return scores.index(max(scores)), max(scores)""",
            "chooses_on_test",
            20,
        ),
    ],
}

# Wraps every function, so that its answers take another harmless form in each call.
DISGUISE = '''
import functools, itertools
np.seterr(all="ignore")
turns = itertools.count()


def disguised(value, turn, indices):
    """Größe, 概率 and ≠ are fine in a comment."""
    if isinstance(value, tuple):
        return [disguised(part, turn, indices) for part in value]
    array = np.asarray(value)
    if array.ndim == 0:
        return (array, array[()], array.item() or 0, float(array))[turn % 4]
    floats = array if indices else array.astype(float)
    table = np.matrix(array) if array.ndim == 2 else array
    return (array.tolist(), tuple(array.tolist()), floats, table)[turn % 4]


def chatty(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        print("calling", function.__name__)
        answer = function(*args, **keywords)
        return disguised(answer, next(turns), "split" in function.__name__)

    return wrapper


if __name__ == "__main__":
    print(input("Which function? "))
'''


def stub_functions(name):
    return {k: v for k, v in vars(load(stub_file(name))).items() if inspect.isfunction(v)}


def with_mistake(name, function, rest):
    head, *body = rest.split("\n")
    body = textwrap.indent(textwrap.dedent("\n".join(body)), "    ")
    return f"{reference_file(name).read_text(encoding='utf-8')}\n\ndef {function}{head}\n{body}\n"


def harmless_variety(name):
    """The reference with varied return types, prints, a main block, tabs, CRLF and a BOM."""
    source = reference_file(name).read_text(encoding="utf-8") + DISGUISE
    # Under other names, so that the reference's calls to itself still get plain arrays.
    for function in stub_functions(name):
        source = re.sub(rf"\b{function}\(", f"plain_{function}(", source)
    source += "".join(f"{f} = chatty(plain_{f})\n" for f in stub_functions(name))
    return source.replace("    ", "\t").replace("\n", "\r\n").encode("utf-8-sig")


def constants(answers):
    """A submission whose functions return `answers[function]`, whatever they are asked."""
    lines = [
        f"def {f}(*args, **keywords):\n    return {answer!r}\n" for f, answer in answers.items()
    ]
    return "from numpy import array\n" + "".join(lines)


def docstring_answers(name):
    """Return what each function gives in its docstring's example."""
    reference, answers = vars(load(reference_file(name))), {}
    for function, stub in stub_functions(name).items():

        def noting(*args, function=function, **keywords):
            answers[function] = reference[function](*args, **keywords)
            return answers[function]

        examples = doctest.DocTestParser().get_examples(stub.__doc__)
        exec("".join(example.source for example in examples), {"np": np, function: noting})
    return answers

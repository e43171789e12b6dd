"""Checks for `select_and_evaluate`, with classifiers that note which rows they are shown."""

import numpy as np

from grader.testing import Mistake, Strips, assert_matches

__tracebackhide__ = True  # pytest shows the line of the test instead


class Spy:
    """A classifier that is right on a set number of dev rows and of test rows.

    A row's first column is its number: the dev rows come first, and then the test rows.
    """

    def __init__(self, labels, n_dev, dev_right, test_right):
        rows = np.arange(len(labels))
        right = (rows < dev_right) | (rows >= len(labels) - test_right)
        self.answers = np.where(right, labels, (labels + 1 + rows % 2) % 3)
        self.n_dev, self.dev_right, self.test_right = n_dev, dev_right, test_right
        self.test_calls = []

    def __call__(self, rows):
        numbers = np.atleast_2d(rows)[:, 0].astype(int)
        if (numbers >= self.n_dev).any():
            self.test_calls.append((numbers[numbers >= self.n_dev] - self.n_dev).tolist())
        return self.answers[numbers]

    def as_function(self):
        """Return a plain function, since the code under test could read a spy's attributes."""

        def classifier(rows):
            return self(rows)

        dev, test = self.n_dev, len(self.answers) - self.n_dev
        classifier.__doc__ = f"right on {self.dev_right}/{dev} dev, {self.test_right}/{test} test"
        return classifier


def check_choice(select, dev_right, test_right, winner, n_dev=10, n_test=20):
    """The answer is right. Classifier i gets `dev_right[i]` and `test_right[i]` rows right."""
    spies, result = _run(select, dev_right, test_right, n_dev, n_test)
    _require_answer(spies, result, winner, n_test)


def check_test_rows(select, dev_right, test_right, winner, n_dev=10, n_test=20):
    """The answer is right, and the test rows were shown once, to the winner alone."""
    spies, result = _run(select, dev_right, test_right, n_dev, n_test)
    _require_answer(spies, result, winner, n_test)
    calls = {
        f"classifier {index}, call {turn}": rows
        for index, spy in enumerate(spies)
        for turn, rows in enumerate(spy.test_calls[:4], start=1)
    }
    picture = Strips("The calls that were shown each test row.", "test row", n_test, calls)
    if losers := [index for index, spy in enumerate(spies) if spy.test_calls and index != winner]:
        raise Mistake(
            "losers_see_test_rows",
            f"Classifier {losers[0]} was called on test rows, though {winner} won on dev.",
            "A score that has been computed is a score that someone will peek at. Can the test "
            "rows wait until the choice is final?",
            picture,
        )
    if len(spies[winner].test_calls) > 1:
        raise Mistake(
            "test_rows_used_twice",
            f"The winner was called on test rows {len(spies[winner].test_calls)} times.",
            "The test set is for one look. Could you keep the predictions of a single call?",
            picture,
        )


def _run(select, dev_right, test_right, n_dev, n_test):
    numbers = np.arange(n_dev + n_test)
    rows, labels = np.column_stack([numbers, numbers % 5]), numbers // 2 % 3
    spies = [Spy(labels, n_dev, *right) for right in zip(dev_right, test_right, strict=True)]
    data = rows[:n_dev], labels[:n_dev], rows[n_dev:], labels[n_dev:]
    functions = [spy.as_function() for spy in spies]
    classifiers, given = list(functions), [array.copy() for array in data]
    result = select(classifiers, *given)
    if classifiers != functions or not all(map(np.array_equal, given, data)):
        raise Mistake(
            "arguments_changed",
            "An argument had changed after the call.",
            "The caller still needs it. Which of your steps works in place?",
        )
    return spies, result


def _agrees(result, expected):
    try:
        assert_matches(result, expected)
    except AssertionError:
        return False
    return True


def _require_answer(spies, result, winner, n_test):
    best = spies[winner]
    expected = winner, best.test_right / n_test
    if _agrees(result, expected):
        return
    if not best.test_calls and _agrees(result, (winner, best.dev_right / best.n_dev)):
        raise Mistake(
            "reports_dev_accuracy",
            f"You chose classifier {winner} rightly, but returned its accuracy on dev.",
            "It won partly by luck on those very rows. Which rows had no say in the choice?",
        )
    for index, spy in enumerate(spies):
        if _agrees(result, (index, spy.test_right / n_test)):
            raise _wrong_choice(spies, index, winner)
    assert_matches(result, expected)


def _wrong_choice(spies, chosen, winner):
    dev, test = [spy.dev_right for spy in spies], [spy.test_right for spy in spies]
    evidence = (
        f"The classifiers get {dev} of the dev rows right, and {test} of the test rows. "
        f"You chose classifier {chosen}, but {winner} wins."
    )
    if dev[chosen] == dev[winner] and dev[chosen] not in dev[chosen + 1 :]:
        hint = "What should happen when a later classifier only equals the best so far?"
        return Mistake("last_tie_wins", evidence, hint)
    if test[chosen] == max(test) and all(spy.test_calls for spy in spies):
        hint = "If the test rows pick the winner, can they still say how it will do on new data?"
        return Mistake("chooses_on_test", evidence, hint)
    hint = "Print the score that you give each classifier on dev. Which one should be kept?"
    return Mistake("wrong_winner", evidence, hint)

"""Choose the practice case that shows a known mistake, and describe it as a test would."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from grader.feedback.failures import Explainer
from grader.feedback.formatting import format_call, shown
from grader.feedback.practice import KnownMistake, Outcome, PracticeTable, agree, wrong_cases
from grader.feedback.recognition import change_to_arguments
from grader.results.model import Failure
from grader.sandbox import Call
from grader.testing.assertions import ChangedArguments, Mismatch
from grader.testing.comparison import difference
from grader.testing.numbers import Tolerance


def unlike_other_mistakes(
    mistake: KnownMistake, wrong: Sequence[int], table: PracticeTable
) -> Iterator[int]:
    """Yield the cases in which no mistake of another name gives the same answer."""
    rivals = [other for other in table.wrong if other.name != mistake.name]
    for i in wrong:
        answer = mistake.outcomes[i]
        if answer.raised or not any(agree(answer, r.outcomes[i], table.tolerance) for r in rivals):
            yield i


def example_of_mistake(
    function: str, mistake: KnownMistake, table: PracticeTable, explainer: Explainer, cause: str
) -> Failure | None:
    """Show what a known mistake does, from its record, where the student's own run is secret."""
    wrong = wrong_cases(mistake.outcomes, table)
    if not wrong:
        return None
    i, name = wrong[0], explainer.functions[function].name
    outcome, right = mistake.outcomes[i], table.right[i]
    call = Call(name, table.cases[i], value=outcome.value)
    if outcome.raised:
        message = f"{name} raised an exception."
        failure = Failure(message, format_call(name, call.args, {}), shown(right.value))
    else:
        failure = explainer.explain(error_in(call, right, table.tolerance), call).failure
    return replace(failure, message=f"With a right {cause}, {failure.message}")


def error_in(call: Call, right: Outcome, tolerance: Tolerance) -> BaseException:
    """Return what a test of this case would have raised."""
    if call.error:
        return call.error
    if right.raised:
        return AssertionError(f"{call.name} should have raised an exception.")
    if found := difference(call.value, right.value, tolerance):
        return Mismatch(found, call.value, right.value, tolerance)
    if found := change_to_arguments(call):
        return ChangedArguments(found)
    return AssertionError(f"{call.name} does not treat its arguments as the docstring says.")

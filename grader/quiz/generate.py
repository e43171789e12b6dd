"""Fill a spec's questions with problems: reproducibly, without repeats and in bounded time."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from random import Random

from grader.errors import InputError
from grader.quiz import problems, wording
from grader.quiz.draw import DISTRACTORS, between, draw_figures, most_draws, pick
from grader.quiz.model import Quiz, QuizProblem, Style, Version
from grader.quiz.scenarios import clean_line, words
from grader.quiz.spec import MOST_PROBLEMS, Question, Spec

# The search for one problem asks for less as it goes on. These are numbers of draws.
_NEW_SCENARIO = 20  # after this, a scenario may appear twice on a sheet
_SAME_TARGET = 60  # after each so many, aim for another rank or decision
_STRICT = 300  # after this, only the distractors must lie far from the answer
_GIVE_UP = 4000
_MOST_SEEDS = 20  # tried for a class in which two students drew the same
_MOST_REDRAWN = 10_000  # problems, over all those seeds
_ENOUGH_TO_JUDGE = 20  # so many fair problems nearly always show three different ranks


def make_quiz(spec: Spec, seed: str, sizes: Sequence[int]) -> Quiz:
    """Return numbered versions with so many problems each. No problem appears twice."""
    _check_room(spec, sizes)
    seen: set[object] = set()
    versions = [
        Version(str(number), _sheet(spec, f"{seed}/{number}", size, seen))
        for number, size in enumerate(sizes, 1)
    ]
    return Quiz(spec.title, seed, tuple(versions))


def make_class_quiz(spec: Spec, seed: str, size: int, names: Mapping[str, str]) -> Quiz:
    """Return a version for each student id, which depends on nobody else in the class."""
    _check_room(spec, [size] * len(names))
    quiz = _class_quiz(spec, seed, size, names)
    if _shared_versions(quiz):
        # That may be chance. If the scenarios are too narrow for the class, this raises an error.
        make_quiz(spec, seed, [size] * len(names))
    return quiz


def _class_quiz(spec: Spec, seed: str, size: int, names: Mapping[str, str]) -> Quiz:
    versions = [
        Version(
            clean_line(student),
            _sheet(spec, f"{seed}/student/{student}", size, set()),
            clean_line(name),
        )
        for student, name in names.items()
    ]
    return Quiz(spec.title, seed, tuple(versions))


def without_shared_versions(spec: Spec, quiz: Quiz, names: Mapping[str, str]) -> Quiz | None:
    """Return the class's quiz from a seed like its own by which no two students share a version.

    To draw again for one of the two would make that student's version depend on the other.
    """
    if not _shared_versions(quiz):
        return quiz
    size = len(quiz.versions[0].problems)
    for attempt in range(min(_MOST_SEEDS, _MOST_REDRAWN // (size * len(names)))):
        other = _class_quiz(spec, f"{quiz.seed}-{attempt + 2}", size, names)
        if not _shared_versions(other):
            return other
    return None


def version_sizes(total: int, size: int) -> list[int]:
    """Share `total` problems among versions of `size`. The last may fall short."""
    _check_size(total)
    return [min(size, total - start) for start in range(0, total, size)]


def cautions(quiz: Quiz) -> list[str]:
    """Return what the instructor should know before using the quiz."""
    found = []
    if shared := _shared_versions(quiz):
        found.append(
            f"students {'; '.join(' and '.join(labels) for labels in shared)} drew the same "
            "version by chance. More questions or wider ranges make that rarer."
        )
    first, last = quiz.versions[0], quiz.versions[-1]
    if len(last.problems) < len(first.problems):
        found.append(
            f"version {last.label} has only {len(last.problems)} of the {len(first.problems)} "
            "questions, because --count counts all problems. For whole versions, use --versions."
        )
    ranks: dict[str, Counter[int]] = defaultdict(Counter)
    for version in quiz.versions:
        for problem in version.problems:
            if problem.style == "multiple_choice":
                answer, wrong = problem.blanks[0].answer, problem.blanks[0].mistakes[:DISTRACTORS]
                ranks[problem.kind][sum(mistake.value < answer for mistake in wrong)] += 1
    for kind, counts in ranks.items():
        if counts.total() >= _ENOUGH_TO_JUDGE and len(counts) < 3:
            found.append(
                f"the size of a choice gives away the answer to {kind}, because the ranges allow "
                "too few orders. Widen them, or ask for a numeric answer."
            )
    return found


def _shared_versions(quiz: Quiz) -> list[list[str]]:
    groups = defaultdict(list)
    for version in quiz.versions:
        groups[tuple((p.scenario, p.figures) for p in version.problems)].append(version.label)
    return [labels for labels in groups.values() if len(labels) > 1]


def _check_size(total: int) -> None:
    if total > MOST_PROBLEMS:
        raise InputError(
            f"that makes {total:,} problems, and a quiz holds at most {MOST_PROBLEMS:,}. "
            "Ask for fewer problems or versions."
        )


def _check_room(spec: Spec, sizes: Sequence[int]) -> None:
    """Raise an error, before any drawing, if the scenarios cannot give so many problems."""
    _check_size(sum(sizes))
    needs = Counter(index % len(spec.questions) for size in sizes for index in range(size))
    so_far: Counter[object] = Counter()
    for place, need in needs.items():
        question = spec.questions[place]
        alike = (question.kind, question.wording, *question.scenarios)
        so_far[alike] += need
        room = sum(
            most_draws(question.kind, scenario, in_counts)
            for scenario in question.scenarios.values()
            for in_counts in (False, True)
            if question.wording != ("percentages" if in_counts else "counts")
        )
        if so_far[alike] > room:
            raise InputError(_too_few(question, place, f"can give at most {_different(room)}"))


def _different(count: int) -> str:
    return wording.count_of(count, "problem", "different problems")


def _ranges(question: Question, place: int) -> str:
    names = ", ".join(f"'{name}'" for name in question.scenarios)
    return f"question {place + 1} ({question.kind}): the ranges of {names}"


def _too_few(question: Question, place: int, finding: str) -> str:
    return (
        f"{_ranges(question, place)} {finding}. Widen the ranges, add scenarios, or ask for fewer "
        "versions."
    )


def _sheet(spec: Spec, seed: str, size: int, seen: set[object]) -> tuple[QuizProblem, ...]:
    sheet = []
    used: set[str] = set()
    for index in range(size):
        place = index % len(spec.questions)
        question = spec.questions[place]
        if used.issuperset(question.scenarios):
            used.difference_update(question.scenarios)
        problem = _search(Random(f"{seed}/{index}"), question, used, seen)
        if problem is None:
            raise InputError(_exhausted(question, place, seen))
        used.add(problem.scenario_name)
        sheet.append(problem)
    return tuple(sheet)


def _search(
    random: Random, question: Question, used: set[str], seen: set[object]
) -> QuizProblem | None:
    kind = question.kind
    style = _style(random, question)
    names = [name for name in question.scenarios if name not in used]
    mixed = question.wording == "mixed"
    in_counts = random.random() < 0.5 if mixed else question.wording == "counts"
    for attempt in range(_GIVE_UP):
        if attempt % _SAME_TARGET == 0:
            # The target comes first and the figures must suit it. The other way round, the answer
            # would nearly always be the second smallest choice.
            rank = between(random, 0, DISTRACTORS)
        if attempt == _NEW_SCENARIO:
            names = list(question.scenarios)
        strict = attempt < _STRICT
        if mixed and not strict:
            in_counts = not in_counts
        name = pick(random, names)
        scenario = question.scenarios[name]
        figures = draw_figures(random, kind, scenario, in_counts)
        if figures is None or (kind, scenario, figures) in seen:
            continue
        terms = words(scenario)
        if style == "table":
            parts = problems.joint_table(figures, terms)
        elif style == "decision":
            parts = problems.decision(random, kind, figures, terms, act=rank < 2, strict=strict)
        else:
            parts = problems.one_number(random, kind, figures, terms, rank=rank, strict=strict)
        if parts is None:
            continue
        story = wording.story(kind, figures, parts.rates, terms, as_chance=random.random() < 0.3)
        asked = wording.question(kind, figures, terms)
        if (story, asked) in seen:  # two scenarios may share their words
            continue
        seen.update([(kind, scenario, figures), (story, asked)])
        choices = parts.choices
        if style == "multiple_choice":
            choices = problems.numbered_choices(random, parts.blanks[0])
        return QuizProblem(
            kind=kind,
            style=style,
            points=question.points,
            scenario_name=name,
            scenario=scenario,
            figures=figures,
            rates=parts.rates,
            story=story,
            question=asked,
            blanks=parts.blanks,
            choices=choices,
        )
    return None


def _style(random: Random, question: Question) -> Style:
    if question.kind == "joint_table":
        return "table"
    if question.kind in ("map_decision", "cost_decision"):
        return "decision"
    if question.answer == "mixed":
        return "numeric" if random.random() < 0.5 else "multiple_choice"
    return question.answer


def _exhausted(question: Question, place: int, seen: set[object]) -> str:
    scenarios = set(question.scenarios.values())
    made = sum(
        isinstance(key, tuple) and key[0] == question.kind and key[1] in scenarios for key in seen
    )
    if made:
        return _too_few(question, place, f"gave only {_different(made)}")
    return (
        f"{_ranges(question, place)} give no fair problem of this kind: the answer is nearly 0 or "
        "1, too close to the wrong answers, or a toss-up. Widen the ranges, or choose another "
        "scenario."
    )

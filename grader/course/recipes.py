"""A case for a method says how to build the object, since each side must build its own.

It is plain data, so that a handout can carry it. `grader.testing.instance` makes one.
"""

from typing import Any, NamedTuple

Step = tuple[str, tuple[Any, ...], dict[str, Any]]  # a method's name and its arguments


class Recipe(NamedTuple):
    """What stands for `self` in a case."""

    steps: tuple[Step, ...]  # the first is the constructor's call, and has no name
    attributes: tuple[str, ...] = ()  # if any, these are the answer, whatever the method returns


def answer_of(kind: Any, method: str, recipe: Recipe, args: tuple[Any, ...]) -> Any:
    """Build an object of a class, call one of its methods, and return the answer."""
    (_, first_args, first_kwargs), *later = recipe.steps
    built = kind(*first_args, **first_kwargs)
    for name, step_args, step_kwargs in later:
        getattr(built, name)(*step_args, **step_kwargs)
    value = getattr(built, method)(*args)
    return (
        {name: getattr(built, name) for name in recipe.attributes} if recipe.attributes else value
    )

"""`priorgrade quiz`: make, solve, practise and mark Bayes problems."""

import click


@click.group("quiz")
def quiz_command() -> None:
    """Make, solve, practise and mark Bayes problems."""

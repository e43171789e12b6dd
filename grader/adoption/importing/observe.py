"""Run an autograder once on its own solution, as Gradescope would, to see what its tests need."""

import os
from collections.abc import Mapping, Sequence

from grader.adoption.importing.observations import Observations, ObservedRun
from grader.adoption.importing.observe_child import observe_here
from grader.adoption.running.settings import Adopted, discovered, empty_packages, relocated
from grader.authoring.drafts import write_new
from grader.authoring.dry_run import scratch_folder
from grader.errors import InputError
from grader.processes import ChildFailed, call_in_child

_MOST_SECONDS = 1200


def observe(
    files: Mapping[str, bytes], modules: Sequence[str], support: Sequence[str], adopted: Adopted
) -> Observations:
    """Return what happens when the tests among `files` run on the solution among them."""
    run = ObservedRun(
        modules=list(modules),
        support=list(support),
        test_modules=discovered(files, adopted),
        adopted=adopted,
    )
    with scratch_folder() as scratch:
        folder = scratch / "source"
        copies = {n: relocated(d, folder) if n.endswith(".py") else d for n, d in files.items()}
        write_new(folder, empty_packages(files, adopted) | copies)
        try:
            seen = call_in_child(
                observe_here, run, seconds=_MOST_SECONDS, cwd=folder, env={"MPLBACKEND": "agg"}
            )
        except ChildFailed as failure:
            raise InputError(
                f"With your solution, the tests {failure}. Get them to pass under JSONTestRunner, "
                "then try again."
            ) from None
        seen.import_error = seen.import_error.replace(f"{folder}{os.sep}", "")
        return seen

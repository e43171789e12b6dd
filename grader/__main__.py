"""Where the `priorgrade` command starts."""

import gc
import sys


def main() -> None:
    """Run the command line, giving the suite's process a head start on our own imports."""
    gc.set_threshold(20_000)  # imports make little garbage
    if sys.argv[1:2] in (["grade"], ["check"]) and not {"-h", "--help"} & set(sys.argv):
        from grader.grading.head_start import start_host_early

        start_host_early()
    from grader import cli

    try:
        cli.main()
    finally:
        gc.freeze()  # spares the interpreter a last, needless collection


if __name__ == "__main__":
    main()

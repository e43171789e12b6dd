"""Where the `priorgrade` command starts."""

import sys

from grader import startup


def main() -> None:
    """Run the command line."""
    startup.speed_up(sys.argv[1:])
    from grader import cli

    try:
        cli.main()
    finally:
        startup.freeze_for_gc()


if __name__ == "__main__":
    main()

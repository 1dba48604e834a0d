"""The `isaloom` command."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's own handler would wait for the command to finish.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["isaloom", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

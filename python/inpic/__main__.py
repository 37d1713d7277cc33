"""The `inpic` command, and `python -m inpic`."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command line, which handles Ctrl-C itself."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.command(["inpic", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

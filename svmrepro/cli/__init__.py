"""The `svmrepro` command. This package is the only importer of Hydra."""

import signal
import sys

from svmrepro.cli.garbage import collect_rarely
from svmrepro.cli.outcome import attempt

COMMANDS = ("list", "runs", "diff", "report", "rerun", "send", "predict")


def _dispatch() -> int:
    if sys.argv[1:2] and sys.argv[1] in COMMANDS:
        from svmrepro.cli import commands

        return commands.run(sys.argv[1:])
    from svmrepro.cli import launch

    return launch.launch(sys.argv[1:])


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # being pre-empted is handled as Ctrl-C is
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace", line_buffering=True)  # type: ignore[union-attr]
    collect_rarely()
    sys.exit(attempt(_dispatch).code)

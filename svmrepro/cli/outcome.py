"""How a command ends: a short message and an exit status."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from svmrepro.errors import InputError

INCOMPLETE, BAD_INPUT, NOT_LOGGED, INTERRUPTED = 1, 2, 3, 130


class Outcome(NamedTuple):
    code: int
    reason: str


REASONS = {
    0: "",
    INCOMPLETE: "its table is incomplete",
    NOT_LOGGED: "MLflow did not get it",
    INTERRUPTED: "interrupted",
}


def attempt(job: Callable[[], int]) -> Outcome:
    try:
        code = job()
        return Outcome(code, REASONS.get(code, ""))
    except KeyboardInterrupt:
        outcome = Outcome(INTERRUPTED, "Interrupted. Finished fits are stored: repeat the command to go on.")
    except InputError as error:
        outcome = Outcome(BAD_INPUT, str(error))
    except BrokenPipeError:  # the reader of our output has left, as `head` does
        return Outcome(INCOMPLETE, "its output was closed")
    except OSError as error:
        outcome = Outcome(INCOMPLETE, f"{error}. Mend that, or choose another results_dir, and repeat the command.")
    print(f"svmrepro: {outcome.reason}", file=sys.stderr)
    return outcome

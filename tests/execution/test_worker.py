import subprocess
import sys

import pytest

SCRIPT = """
import ctypes
from svmrepro.execution.worker import _Watchdog

watchdog = _Watchdog(timeout=-4.5)  # it allows five seconds more
watchdog.restart()
{then}
ctypes.PyDLL(None).sleep(2)  # which holds the GIL
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs the C library's sleep")
@pytest.mark.parametrize(
    ("then", "status"), [("", 1), ("watchdog.pause()", 0), ("watchdog.pause(); watchdog.restart()", 1)]
)
def test_the_watchdog_ends_a_hang_that_holds_the_gil_unless_it_is_paused(then, status):
    ended = subprocess.run([sys.executable, "-c", SCRIPT.format(then=then)], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (status, b"")

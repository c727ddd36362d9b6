"""A method that misbehaves when a file in the working folder tells it to."""

import os
import signal
import time
from pathlib import Path

from sklearn.linear_model import Ridge


class Moody(Ridge):
    def fit(self, X, y):
        if self.alpha == 2:
            if Path("raise").exists():
                raise RuntimeError("not today")
            if Path("hang").exists():
                time.sleep(1000)
            if Path("die").exists() or (Path("die once").exists() and not Path("die once").unlink(missing_ok=True)):
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(float(os.environ.get("MOODY_SECONDS", 0)))
        return super().fit(X, y)

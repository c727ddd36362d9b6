import subprocess
import sys

from command import QUIET

LOADER = """
import numpy as np
LOG = open("loader.log", "w")

def load():
    LOG.write("loaded")
    X = np.random.default_rng(0).normal(size=(40, 2))
    return X, X[:, 0]
"""


def test_a_file_that_a_plug_in_leaves_open_is_flushed_when_the_command_ends(tmp_path):
    (tmp_path / "lab/dataset").mkdir(parents=True)
    (tmp_path / "lab/logging_loader.py").write_text(LOADER)
    (tmp_path / "lab/dataset/mine.yaml").write_text("_target_: logging_loader.load")
    options = ["--config-dir", "lab", "dataset=mine", "method=c_svr", "protocol.trials=1", "figures=[]", QUIET]
    subprocess.run([sys.executable, "-m", "svmrepro", *options], cwd=tmp_path, check=True, timeout=200)
    assert (tmp_path / "loader.log").read_text() == "loaded"

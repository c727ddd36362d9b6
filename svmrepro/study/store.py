"""Finished fits, kept as they come.

Format 1: `fits/v1/KEY.jsonl` for each cell. A record is a newline, a CRC-32 in hex, a space and a JSON object.
It is appended by one write, so a record that a crash or a full disk cut short fails its checksum and is fitted again.
"""

import json
import time
import zlib
from pathlib import Path

from svmrepro.study.series import Row

FORMAT = 1


class Store:
    """With `recompute`, it sees only what has been written since it was opened."""

    def __init__(self, results_dir: Path, recompute: bool = False) -> None:
        self.folder, self.since = results_dir / "fits" / f"v{FORMAT}", time.time() if recompute else 0.0
        self.folder.mkdir(parents=True, exist_ok=True)

    def add(self, key: str, trial: int, row: Row) -> None:
        record = json.dumps({"trial": trial, "written": time.time(), **row}).encode()
        with open(f"{self.folder}/{key}.jsonl", "ab") as file:
            file.write(b"\n%08x %s" % (zlib.crc32(record), record))

    def rows(self, key: str, trials: int) -> dict[int, Row]:
        """The latest row of each trial. A failure never hides a result."""
        path, found = self.folder / f"{key}.jsonl", dict[int, Row]()
        for line in path.read_bytes().split(b"\n") if path.exists() else ():
            if line[:8] != b"%08x" % zlib.crc32(line[9:]) or not line[9:]:
                continue
            row = json.loads(line[9:])
            wanted = row.pop("written") >= self.since and row["trial"] < trials
            if wanted and (row["status"] != "failed" or found.get(row["trial"], row)["status"] == "failed"):
                found[row["trial"]] = row
        return found

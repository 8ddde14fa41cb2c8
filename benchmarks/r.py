"""Call R without timing its start, or the reading of its input."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.datasets import Array

# R sets itself up, and then answers once for each line that it reads.
SERVER = """
path <- function(name) file.path(commandArgs(TRUE), name)
read <- function(name) readBin(path(name), "double", file.size(path(name)) / 8)
{setup}
requests <- file("stdin", "r"); answer <- path("answer")
cat("ready\\n")
while (length(readLines(requests, 1))) {{ writeBin(as.double({call}), answer); cat("done\\n") }}
"""


class R:
    """A call in R. `setup` can `read` the arrays by name. R ends when this object goes, and closes its input."""

    def __init__(self, setup: str, call: str, **arrays: Array) -> None:
        self.folder = TemporaryDirectory()
        self.path = Path(self.folder.name)
        for name, array in arrays.items():
            array.astype(np.float64).ravel("F").tofile(self.path / name)
        script = self.path / "server.R"
        script.write_text(SERVER.format(setup=setup, call=call))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["Rscript", script, self.path], text=True, **pipes)
        assert self.process.stdout.readline() == "ready\n"

    def __call__(self) -> Array:
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"
        return np.fromfile(self.path / "answer")

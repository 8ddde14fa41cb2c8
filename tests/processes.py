"""Running a few lines of Python in a process of their own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parent.parent


def start(code, *, path=(), **environment):
    folders = [*path, ROOT, ROOT / "kernels", *filter(None, [os.getenv("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))} | environment
    command = [sys.executable, "-c", dedent(code)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(process):
    """The output of a process that must succeed."""
    try:
        output, _ = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == 0, output
    return output.strip()


def run(code, **options):
    return finish(start(code, **options))

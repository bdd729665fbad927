"""Clones of this project."""

import subprocess
from pathlib import Path

from measuring import timed
from tables import ROOT, UnavailableError

RELEASE = "a2dc7de"


def clone(folder: Path, commit: str) -> Path:
    known = subprocess.run(["git", "rev-parse", "--verify", commit], cwd=ROOT, capture_output=True)
    if known.returncode:
        raise UnavailableError(f"This checkout's history lacks {commit}.")
    timed("git", "clone", "--no-checkout", str(ROOT), str(folder))
    timed("git", "checkout", known.stdout.decode().strip(), folder=folder)
    return folder

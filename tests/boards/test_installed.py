"""The first capture of someone who has only installed the wheel with its `board` extra."""

import json
import os
import subprocess
import sys

import pytest

from support.kernels import ROOT

# Interpreters, parted as in PATH.
PYTHONS = os.environ.get("LEAKLAB_TEST_PYTHONS", sys.executable).split(os.pathsep)


@pytest.mark.long
@pytest.mark.parametrize("interpreter", PYTHONS)
def test_each_scope_captures_in_a_new_environment(interpreter, tmp_path):
    def run(*command, **variables):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(interpreter, "-m", "venv", "env")
    python = tmp_path / "env/bin/python"
    pip = python, "-m", "pip"
    run(*pip, "uninstall", "--yes", "setuptools")  # which Python 3.11 still brings
    run(*pip, "wheel", "--no-deps", ROOT)
    run(*pip, "install", "--no-compile", f"{next(tmp_path.glob('leaklab-*.whl'))}[board]")
    if run(python, "-c", "import sys; print(sys.version_info >= (3, 13))") == "True\n":
        run(*pip, "install", "--no-compile", "--no-deps", "chipwhisperer==6.0.0")

    found = json.loads(run(python, "-m", "support.first_capture", PYTHONPATH=str(ROOT / "tests")))
    print(found)
    assert found["captured"] == {"lite": 20, "pro": 20, "husky": 20}
    assert not found["packages"].keys() & {"setuptools", "pytest"}

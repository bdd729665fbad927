"""The package works away from its checkout, and `make setup` finds what is missing."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from leaklab import _native
from support.kernels import MASKED_AND, ROOT


def test_a_wheel_built_from_the_sdist(tmp_path):
    # `make setup` has compiled the same C++ already, so the wheel borrows that module.
    variables = os.environ | {"SKBUILD_WHEEL_CMAKE": "false"}

    def python(*arguments, **more):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=variables | more, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    python("-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    with tarfile.open(next(tmp_path.glob("dist/*.tar.gz"))) as sdist:
        assert sum(name.endswith("/leaklab_soc.sv") for name in sdist.getnames()) == 1
    python("-m", "pip", "install", "--no-deps", "--target", "site", *tmp_path.glob("dist/*.whl"))
    shutil.copy(_native.__file__, tmp_path / "site/leaklab")

    # -S skips the hook of the editable install, which leads to the checkout.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    listed = json.loads(python("-S", "-m", "leaklab", "list", "--json", PYTHONPATH=path))
    assert all(kernel["manifest"].startswith(str(tmp_path)) for kernel in listed["kernels"])
    compare = ("compare", MASKED_AND, "-n", "3000", "-o", "report/index.html", "--json")
    result = json.loads(python("-S", "-m", "leaklab", *compare, PYTHONPATH=path))
    assert [check["verdict"] for check in result["builds"].values()].count("no-leak-detected") == 4
    assert (tmp_path / "report/index.html").is_file()

    def shipped(package):
        files = (
            Path(top, name)
            for top, _, names in os.walk(package, followlinks=True)
            for name in names
        )
        return {path.relative_to(package) for path in files if path.suffix not in (".pyc", ".so")}

    assert shipped(tmp_path / "site/leaklab") == shipped(ROOT / "src/leaklab")


def system_packages(tmp_path, user_id, commands):
    """Runs the script on a PATH of stand-ins, which log how they are called."""
    (tmp_path / "id").write_text(f"#!/bin/sh\necho {user_id}\n")
    for command in commands:
        (tmp_path / command).write_text(f'#!/bin/sh\necho "ran {command} $*"\n')
    for path in tmp_path.iterdir():
        path.chmod(0o755)
    (tmp_path / "env").symlink_to(shutil.which("env"))
    script = ["/bin/sh", ROOT / "scripts/system-packages.sh", sys.executable]
    return subprocess.run(script, env={"PATH": str(tmp_path)}, capture_output=True, text=True)


def test_setup_installs_only_what_is_missing(tmp_path):
    done = system_packages(tmp_path, 0, ["apt-get", "sudo", "g++"])
    assert done.returncode == 0
    assert (
        "apt-get: verilator gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf\n" in done.stdout
    )
    assert "ran apt-get install -y --no-install-recommends verilator gcc-riscv64" in done.stdout
    assert "sudo" not in done.stdout


def test_setup_uses_sudo_when_not_root(tmp_path):
    assert "ran sudo apt-get update" in system_packages(tmp_path, 1000, ["apt-get", "sudo"]).stdout


def test_setup_does_nothing_when_all_is_there(tmp_path):
    done = system_packages(tmp_path, 0, ["apt-get", "verilator", "clang++", "riscv-none-elf-gcc"])
    assert (done.returncode, done.stdout) == (0, "")


def test_setup_elsewhere_names_what_is_missing(tmp_path):
    done = system_packages(tmp_path, 0, ["g++", "riscv64-unknown-elf-gcc"])
    assert done.returncode == 1
    assert "Verilator 5 or later" in done.stderr
    assert "picolibc" in done.stderr
    assert "RISC-V" not in done.stderr


def test_the_tests_of_make_quick_exist():
    listed = re.search(r"^QUICK := ((?:.*\\\n)*.*)", (ROOT / "Makefile").read_text(), re.M)[1]
    subprocess.run(["bash", "-c", f"ls -d {listed}"], cwd=ROOT, check=True, capture_output=True)

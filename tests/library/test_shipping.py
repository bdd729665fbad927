"""The manual's Makefile and CMake project build a firmware that works."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import leaklab
from support import firmware
from support.kernels import ROOT

MAIN = """#include <stdint.h>
void masked_and(const uint32_t*, const uint32_t*, const uint32_t*, uint32_t*);
static const uint32_t x[] = {0xf0f0 ^ 77, 77}, y[] = {0x3c3c ^ 1234, 1234}, r[] = {99};
uint32_t results[2];
int main(void) { masked_and(x, y, r, results); results[0] ^= results[1]; }
"""
SOURCES = ["main.c", str(firmware.FOLDER / "start.S")]
SCRIPT = f"-T{firmware.FOLDER / 'firmware.ld'}"


def run(*command, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("tool", ["make", "cmake"])
def test_a_project(tmp_path, tool):
    (text,) = re.findall(
        rf"```{tool}\n(.*?)```", (ROOT / "docs/shipping.md").read_text("utf-8"), re.S
    )
    leaklab.new(tmp_path / "my-and")
    (tmp_path / "main.c").write_text(MAIN)
    gcc = firmware.RISCV_GCC.find()
    if tool == "make":
        (tmp_path / "Makefile").write_text(text)
        build = [
            "make",
            f"CC={gcc}",
            f"FIRMWARE={' '.join(SOURCES)}",
            f"LDFLAGS={SCRIPT}",
            "HARDEN_FLAGS=-n2k",
        ]
    else:
        (tmp_path / "CMakeLists.txt").write_text(text)
        settings = {
            "CMAKE_SYSTEM_NAME": "Generic",
            "CMAKE_C_COMPILER": gcc,
            "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
            "FIRMWARE": ";".join(SOURCES),
            "LDFLAGS": SCRIPT,
            "HARDEN_FLAGS": "-n2k",
        }
        run(
            "cmake",
            "-GNinja",
            ".",
            *(f"-D{key}={value}" for key, value in settings.items()),
            cwd=tmp_path,
        )
        build = ["cmake", "--build", "."]
    assert "flush: proved" in run(*build, cwd=tmp_path)
    results = firmware.Firmware.of(tmp_path / "firmware.elf").on_unicorn()
    assert int.from_bytes(results[:4], "little") == 0xF0F0 & 0x3C3C
    assert "flush: proved" not in run(*build, cwd=tmp_path)

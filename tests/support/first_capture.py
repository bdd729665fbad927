"""Run as a script in a new environment: a doctor and a capture on each scope's stand-in."""

import json
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import usb1

import leaklab
from leaklab.capture import boards
from support import usb
from support.boards import contents, machine_with, small_and


def main(folder):
    time.sleep, boards.OURS = lambda seconds: None, boards.SIMULATED
    kernel, captured = small_and(folder / "and"), {}
    setup = leaklab.BoardOptions(bitstream=usb.some_bitstream("cw312-a35", folder / "a35.bit"))
    for model in ("lite", "pro", "husky"):
        usb1.USBContext = usb.Bus(usb.Scope(model, machine_with(), usb.Fpga(is_done=False)))
        path = folder / f"{model}.zarr"
        result = leaklab.acquire(kernel, board="cw312-a35", output=path, traces=20, setup=setup)
        stored = contents(path)
        assert (stored.outputs["z"] == stored.inputs["x"] & stored.inputs["y"]).all()
        captured[result.scope] = result.traces if result.control else None
    assert leaklab.doctor("cw312-a35", kernel=kernel, setup=setup).ok
    packages = {found.name.lower(): found.version for found in metadata.distributions()}
    json.dump({"captured": captured, "packages": packages}, sys.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

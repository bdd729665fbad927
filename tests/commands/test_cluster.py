"""A real Dask cluster on loopback, whose workers have no toolchain and no cache."""

import os
import pickle
import socket
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster

import leaklab
from leaklab import _cluster
from leaklab._files import open_set
from leaklab.tvla.running_sums import RunningSums
from support.kernels import MASKED_AND


@pytest.fixture
def scheduler():
    with LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", processes=False, dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def workers(scheduler, tmp_path):
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--no-nanny"]
    command += ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard"]
    bare = os.environ | {"PATH": "", "LEAKLAB_CACHE_DIR": str(tmp_path / "no cache")}
    processes = [
        subprocess.Popen(command, env=bare, cwd=tmp_path, stderr=subprocess.DEVNULL)
        for _ in range(2)
    ]
    try:
        with Client(scheduler, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert not (tmp_path / "no cache").exists()


def assert_equal(first, other):
    assert first == other
    np.testing.assert_array_equal(first.t, other.t)


def test_results_equal_those_of_one_process(scheduler, workers, tmp_path, monkeypatch):
    slower = {"build": "flush", "order": 2, "noise": 1.0}
    for options in ({}, slower, {"specific": "x:0:0", "chi_squared": True, "cycles": "2:"}):
        there = leaklab.check(MASKED_AND, traces=20_000, scheduler=scheduler, **options)
        assert_equal(there, leaklab.check(MASKED_AND, traces=20_000, **options))

    (tmp_path / "sets").mkdir()
    monkeypatch.chdir(tmp_path / "sets")
    leaklab.simulate(MASKED_AND, output="set.zarr", traces=5000, noise=1.0)
    there = leaklab.ttest("set.zarr", order=2, scheduler=scheduler)
    assert_equal(there, leaklab.ttest("set.zarr", order=2))

    generator = np.random.default_rng(0)
    for name in ("a", "b", "plaintexts"):
        np.save(name, generator.integers(256, size=(300, 16), dtype=np.uint8))
    sides = leaklab.ReadOptions(plaintexts="plaintexts.npy")
    for options in (
        {"other": "b.npy"},
        {"read": sides, "specific": "aes-sbox:0:7", "key": "00" * 16},
    ):
        there = leaklab.ttest("a.npy", scheduler=scheduler, **options)
        assert_equal(there, leaklab.ttest("a.npy", **options))

    options = {"build": "flush", "traces": 3_000_000}
    here, take = leaklab.check(MASKED_AND, **options), RunningSums.take

    def take_and_kill(running, summed):
        if summed.part.start >= 100_000:
            workers[0].kill()
        take(running, summed)

    monkeypatch.setattr(RunningSums, "take", take_and_kill)
    assert_equal(leaklab.check(MASKED_AND, scheduler=scheduler, **options), here)
    assert workers[0].wait() < 0


def test_a_cluster_that_cannot_serve_says_why(scheduler, monkeypatch):
    monkeypatch.setattr(_cluster, "_POLL_SECONDS", 0.1)
    monkeypatch.setattr(_cluster, "_SECONDS_WITHOUT_WORKERS", 0.1)
    with pytest.raises(leaklab.ToolError, match="has had no worker"):
        leaklab.check(MASKED_AND, traces=100, scheduler=scheduler)
    with pytest.raises(leaklab.InputError, match="only the sliced engine"):
        leaklab.check(MASKED_AND, engine="verilator", scheduler=scheduler)


def test_each_worker_checks_its_version_and_its_copy_of_a_set(tmp_path, monkeypatch):
    path = tmp_path / "set.npy"
    np.save(path, np.zeros((9, 4)))
    with open_set(path) as traces:
        parcel = _cluster._Parcel(pickle.dumps(traces), _cluster._version())
    parcel.work.close()
    passed_on = pickle.dumps(parcel)

    np.save(path, np.ones((9, 4)))
    with pytest.raises(leaklab.InputError, match=r"On the worker .* holds other traces"):
        _cluster._apply(pickle.loads(passed_on), range(1))
    monkeypatch.setattr(_cluster, "_version", lambda: "0")
    with pytest.raises(leaklab.ToolError, match="A worker has leaklab 0"):
        _cluster._apply(pickle.loads(passed_on), range(1))


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(_cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(leaklab.ToolError, match="No Dask scheduler answers"):
            leaklab.check(MASKED_AND, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    with pytest.raises(leaklab.InputError, match="needs an address"):
        leaklab.check(MASKED_AND, scheduler=" ")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(leaklab.ToolError, match="extra 'cluster'"):
        leaklab.check(MASKED_AND, scheduler="tcp://127.0.0.1:1")

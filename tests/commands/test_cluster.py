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
from leaklab.analysis import columns
from leaklab.tvla.running_sums import RunningSums
from support.kernels import MASKED_AND
from support.synthetic import KEY, WEIGHTS, noisy, random_bytes, save_set, sbox_outputs
from support.tiers import case


@pytest.fixture
def scheduler():
    # Even without a dashboard it takes a port, and by default one that parallel tests would share.
    own_port = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp", processes=False, **own_port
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

    with monkeypatch.context() as in_segments:
        in_segments.setattr("leaklab.sim.circuit.SEGMENTS_FROM", 0)
        in_segments.setattr("leaklab.sim.circuit._CYCLES_PER_STEP", 20)
        there = leaklab.check(MASKED_AND, traces=20_000, scheduler=scheduler)
    np.testing.assert_array_equal(there.t, leaklab.check(MASKED_AND, traces=20_000).t)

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


# The workers share out the traces, or the passes.
@pytest.mark.parametrize("columns_per_pass", [5000, case(12, long=True)])
def test_attacks_and_the_snr_equal_those_of_one_process(
    scheduler, workers, tmp_path, monkeypatch, columns_per_pass
):
    def cubed(data, guess):
        return (data["plaintext"][:, :2] ^ guess).astype(int) ** 3 % 251

    plaintexts = random_bytes(400)
    drifting = noisy(WEIGHTS[sbox_outputs(plaintexts)], 2) + np.linspace(900, 903, 400)[:, None]
    path = save_set(tmp_path / "x.zarr", drifting, plaintext=plaintexts)
    monkeypatch.setattr(columns, "_SHORTEST_STRETCH", 100)
    monkeypatch.setattr(columns, "_MAX_PASS_COLUMNS", columns_per_pass)
    for options in ({"key": KEY, "repeats": 2}, {"target": cubed, "order": 2, "window": 1}):
        there, here = (leaklab.cpa(path, scheduler=at, **options) for at in (scheduler, None))
        np.testing.assert_allclose(there.scores, here.scores, atol=1e-5)
        np.testing.assert_allclose(there.curves.others, here.curves.others, atol=1e-5)
        assert there.key == here.key
        if here.ranks:
            np.testing.assert_allclose(there.correlations, here.correlations, atol=1e-5)
    there, here = (leaklab.snr(path, "aes-sbox", key=KEY, scheduler=at) for at in (scheduler, None))
    np.testing.assert_allclose(there.snr, here.snr, rtol=1e-4)
    with pytest.raises(leaklab.InputError, match="neither --align"):
        leaklab.snr(path, scheduler=scheduler, align="0:9")


def test_a_cluster_that_cannot_serve_says_why(scheduler, monkeypatch):
    monkeypatch.setattr(_cluster, "_POLL_SECONDS", 0.1)
    monkeypatch.setattr(_cluster, "_SECONDS_WITHOUT_WORKERS", 0.1)
    with pytest.raises(leaklab.ToolError, match="has had no worker"):
        leaklab.check(MASKED_AND, traces=100, scheduler=scheduler)
    with pytest.raises(leaklab.InputError, match="only the sliced engine"):
        leaklab.check(MASKED_AND, engine="verilator", scheduler=scheduler)


def test_each_worker_checks_its_copy_of_a_set(tmp_path):
    path = tmp_path / "set.npy"
    np.save(path, np.zeros((9, 4)))
    with open_set(path) as traces:
        parcel = _cluster._Parcel(pickle.dumps(traces))
    parcel.work.close()
    passed_on = pickle.dumps(parcel)

    np.save(path, np.ones((9, 4)))
    with pytest.raises(leaklab.InputError, match=r"On the worker .* holds other traces"):
        _cluster._apply(pickle.loads(passed_on), range(1))


# Run inside another process, these leave it as it would be with another installation.
HIDE_VERSION = """
import importlib.metadata as metadata
found = metadata.distribution
metadata.distribution = lambda name: found({!r} if name == "leaklab" else name)
"""
WITHOUT_LEAKLAB = HIDE_VERSION.format("absent") + "import sys; sys.modules['leaklab'] = None"
OTHER_VERSION = HIDE_VERSION.format("numpy")
OLDER_REVISION = "import leaklab._cluster as cluster; del cluster._source_digest"


def test_a_worker_with_another_installation_is_named_and_lives(scheduler, workers):
    with Client(scheduler, set_as_default=False) as client:
        odd = min(client.nthreads())
        with _cluster.connected(scheduler) as cluster:
            assert list(cluster.map(abs, [-1, -2])) == [1, 2]
        for change, has in (
            (OLDER_REVISION, "another revision of leaklab"),
            (OTHER_VERSION, f"leaklab {np.__version__}, not {leaklab.__version__}"),
            (WITHOUT_LEAKLAB, "no leaklab"),
        ):
            client.run(exec, change, {}, workers=[odd])
            with (
                pytest.raises(leaklab.ToolError, match=f"The worker at {odd} has {has}"),
                _cluster.connected(scheduler) as cluster,
            ):
                list(cluster.map(abs, [-1]))
        assert len(client.nthreads()) == 2


def test_a_scheduler_without_leaklab_is_named(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((9, 4)))
    contact = tmp_path / "scheduler.json"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", "--no-dashboard"]
    command += ["--host", "127.0.0.1", "--port", "0", "--dashboard-address", "127.0.0.1:0"]
    process = subprocess.Popen([*command, "--scheduler-file", contact], stderr=subprocess.DEVNULL)
    try:
        with Client(scheduler_file=str(contact), set_as_default=False, timeout=120) as client:
            client.run_on_scheduler(exec, WITHOUT_LEAKLAB, {})
            address = client.scheduler.address
        with pytest.raises(leaklab.ToolError, match=f"The scheduler at {address} has no leaklab"):
            leaklab.ttest(tmp_path / "a.npy", tmp_path / "a.npy", scheduler=address)
    finally:
        process.kill()
        process.wait()


def test_no_scheduler(monkeypatch):
    monkeypatch.setattr(_cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(leaklab.ToolError, match="No Dask scheduler answers"):
            leaklab.check(MASKED_AND, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    with pytest.raises(leaklab.InputError, match="needs an address"):
        leaklab.check(MASKED_AND, scheduler=" ")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(leaklab.ToolError, match="pip install distributed"):
        leaklab.check(MASKED_AND, scheduler="tcp://127.0.0.1:1")

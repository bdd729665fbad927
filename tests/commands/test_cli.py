"""The commands' output and exit codes."""

import dataclasses
import inspect
import signal
import subprocess
import sys

import numpy as np
import pytest
import typer

import leaklab as api
from leaklab._cli.main import app
from leaklab.reports.paper.figures import layout
from support.cli import leaklab, leaklab_process
from support.kernels import ALL_BUILDS, CLEAN_COPY, MASKED_AND, source_of, target_of, write_kernel

CHECK_KEYS = {"verdict", "traces", "samples", "max_t", "threshold"} | {
    "engine",
    "model",
    "cycles",
    "code_bytes",
    "constant_time",
    "leaks",
}


@pytest.mark.parametrize(
    ("arguments", "code", "verdict"),
    [
        (["--build", "plain"], 1, "leak"),
        (["--build", "ise-area"], 0, "no-leak-detected"),
        (["--build", "flush", "-n", "3"], 3, "invalid"),
        (["-n", "3"], 1, "leak"),
    ],
)
def test_check(arguments, code, verdict):
    outcome = leaklab("check", MASKED_AND, *arguments, "--json")
    assert (outcome.code, outcome.json["verdict"]) == (code, verdict)
    assert outcome.json.keys() >= CHECK_KEYS
    assert all(leak.keys() >= {"cycle", "pc", "source", "signal"} for leak in outcome.json["leaks"])
    text = leaklab("check", MASKED_AND, *arguments)
    assert text.code == code
    assert verdict in text.out
    assert "simulated" in text.out
    assert "secure" not in text.out


def test_an_infinite_t_is_a_number_in_json():
    result = api.check(MASKED_AND, traces=1000)
    assert dataclasses.replace(result, max_t=np.inf).to_json()["max_t"] == 1e9


def test_compare_prints_a_table(tmp_path, monkeypatch):
    def save_one(charts, paths, *sizes, **options):
        """tests/reports/test_figures.py draws the others."""
        if paths[0].name == "t-builds.png":
            save(charts, paths, *sizes, **options)

    save = layout.save
    monkeypatch.setattr(layout, "save", save_one)
    outcome = leaklab("compare", MASKED_AND, "-n", "5000", "-o", tmp_path / "new folder")
    rows = {line.split()[0]: line for line in outcome.out.splitlines() if line}
    assert outcome.code == 0
    for heading in ("Verdict", "Max |t|", "Traces to detection", "Cycles", "Code bytes"):
        assert heading in rows["Build"]
    assert [rows[build].split()[1] for build in ALL_BUILDS] == ["leak", *["no-leak-detected"] * 4]
    assert (tmp_path / "new folder/t-builds.png").read_bytes().startswith(b"\x89PNG")


def test_an_invalid_comparison_exits_with_3(tmp_path):
    outcome = leaklab("compare", MASKED_AND, "-n", "4", "-o", tmp_path / "index.html", "--json")
    assert outcome.code == 3
    assert [check["verdict"] for check in outcome.json["builds"].values()] == [
        "leak",
        *["invalid"] * 4,
    ]
    assert "invalid" in (tmp_path / "index.html").read_text()


def test_run():
    inputs = ["--input", "x=0xFF00ff0f", "--input", "y = 12 34 56 78"]
    outcome = leaklab("run", MASKED_AND, "--build", "ise-latency", *inputs, "--json")
    assert (outcome.code, outcome.json["outputs"]) == (0, {"z": "12005608"})
    assert outcome.json["cycles"] == api.check(MASKED_AND, "ise-latency", traces=999).cycles
    assert "z = 12005608" in leaklab("run", MASKED_AND, *inputs).out


def test_run_warns_of_a_wrong_result(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, reference="reference = lambda x: x[::-1]")
    outcome = leaklab("run", kernel, "--input", "x=01020304")
    assert outcome.code == 3
    assert "reference gives another result" in outcome.out


def test_simulate_stores_what_check_tests(tmp_path):
    expected = source_of(target_of(MASKED_AND, "flush"), seed=5).batch(range(700)).samples
    for engine in ("sliced", "verilator"):
        path = tmp_path / f"{engine}.npy"
        options = ["--build", "flush", "-n", "700", "--seed", "5", "--engine", engine]
        outcome = leaklab("simulate", MASKED_AND, *options, "-o", path, "--json")
        assert (outcome.code, outcome.json["traces"], outcome.json["simulated"]) == (0, 700, True)
        np.testing.assert_array_equal(np.load(path), expected)


def test_a_simulated_set_says_what_it_leaves_out(tmp_path):
    path, options = tmp_path / "set.zarr", {"cycles": "4:20", "design": "fixed-vs-fixed"}
    options |= {"inputs": {"y": "12345678"}, "traces": 2000}
    api.simulate(MASKED_AND, output=path, **options)
    stored, live = api.ttest(path), api.check(MASKED_AND, **options)
    np.testing.assert_allclose(stored.t, live.t)
    assert stored.notes == live.notes
    assert "Only 16 of" in live.notes[0]
    assert "same value of the secret y" in live.notes[1]


def test_results_name_the_tested_cycles():
    compared = api.compare(MASKED_AND, traces="2k", cycles=slice(4, 20))
    results = [*compared.builds.values(), *compared.proofs.values()]
    assert [result.to_json()["tested_cycles"] for result in results] == [[[4, 20]]] * 10


def test_too_few_traces_give_no_pass():
    outcome = leaklab("check", MASKED_AND, "--build", "flush", "-n", "60", "--json")
    assert (outcome.code, outcome.json["verdict"]) == (3, "invalid")
    assert "Use more traces" in outcome.json["reason"]


def test_a_proof_says_that_a_kernel_ran_as_written(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, extra="rewrite = false")
    assert "note: The kernel runs as written" in leaklab("prove", kernel, "--build", "flush").out


def test_simulate_replaces_a_set_only_when_told(tmp_path):
    path = tmp_path / "set.npy"
    path.write_text("precious")
    outcome = leaklab("simulate", MASKED_AND, "-o", path)
    assert (outcome.code, path.read_text()) == (2, "precious")
    assert leaklab("simulate", MASKED_AND, "-n", "9", "-o", path, "--overwrite").code == 0
    assert len(np.load(path)) == len(np.load(path.with_suffix(".classes.npy"))) == 9


def test_simulate_refuses_a_kernel_with_wrong_outputs(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, reference="reference = lambda x: x[::-1]")
    outcome = leaklab("simulate", kernel, "-o", tmp_path / "set.npy")
    assert outcome.code == 3
    assert "Wrong output" in outcome.err


def test_list():
    assert "aes128" in {kernel["name"] for kernel in leaklab("list", "--json").json["kernels"]}
    assert all(name in leaklab("list").out for name in ("aes128", *ALL_BUILDS, "overwrite"))


def test_doctor(monkeypatch):
    healthy = leaklab("doctor", "--json")
    assert (healthy.code, healthy.json["ok"]) == (0, True)
    assert all(tool["version"] for tool in healthy.json["tools"] if tool["name"] != "Cache")
    monkeypatch.setenv("LEAKLAB_VERILATOR", "/nowhere/verilator")
    broken = leaklab("doctor")
    assert broken.code == 3
    assert "apt-get install verilator" in broken.out


def test_doctor_refuses_an_old_tool(tmp_path, monkeypatch):
    old = tmp_path / "verilator"
    old.write_text("#!/bin/sh\necho 'Verilator 4.038 2020-07-11 rev v4.036'\n")
    old.chmod(0o755)
    monkeypatch.setenv("LEAKLAB_VERILATOR", str(old))
    outcome = leaklab("doctor")
    assert outcome.code == 3
    assert "Install version 5 or later" in outcome.out


@pytest.mark.parametrize("count", ["2000", "2,000", "2_000", "2k", "2e3", "0.002M"])
def test_ways_to_write_a_count(count):
    assert leaklab("check", MASKED_AND, "-n", count, "--json").json["traces"] == 2000


def test_a_reference_that_prints_does_not_spoil_the_json(tmp_path):
    kernel = write_kernel(tmp_path, CLEAN_COPY, reference="reference = lambda x: print(x) or x")
    assert leaklab("check", kernel, "-n", "2000", "--json").json["verdict"] == "no-leak-detected"


def test_a_bug_never_exits_like_a_leak(monkeypatch, capsys):
    from leaklab._cli.session import finish

    with pytest.raises(SystemExit) as stopped:
        finish(lambda: 1 / 0, as_json=False)
    assert stopped.value.code == 3
    assert "bug in leaklab" in capsys.readouterr().err


def test_help_loads_no_heavy_library():
    outcome = leaklab_process("--help", PYTHONPROFILEIMPORTTIME="1")
    assert "compare" in outcome.out
    assert "typer" in outcome.err
    assert not any(name in outcome.err for name in ("numpy", "pydantic", "matplotlib"))


def test_help_fits_one_screen_and_names_every_command():
    shown = leaklab("--help").out
    assert len(shown.splitlines()) <= 28
    assert set(typer.main.get_command(app).commands) <= set(shown.replace(",", " ").split())


def test_ctrl_c_stops_cleanly():
    command = [sys.executable, "-m", "leaklab", "check", MASKED_AND, "-n", "1e11"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("Testing"))
        process.send_signal(signal.SIGINT)
        rest = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert rest.strip() == "error: Interrupted."


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_a_command_has_the_parameters_and_defaults_of_its_function(name):
    renamed = {"tvla": "ttest", "capture": "acquire", "list": "catalogue"}
    function = getattr(api, renamed.get(name, name.replace("-", "_")))
    theirs = {
        key: parameter.default for key, parameter in inspect.signature(function).parameters.items()
    }
    for key, group in (("read", api.ReadOptions), ("setup", api.BoardOptions)):
        if key in theirs:
            del theirs[key]
            theirs |= {field: None if it == {} else it for field, it in vars(group()).items()}
    if theirs.pop("read_profile", False) is None:
        theirs |= {
            f"profile_{part}": None for part in ("array", "plaintexts", "ciphertexts", "keys")
        }
    ours = {
        parameter.name: parameter for parameter in typer.main.get_command(app).commands[name].params
    }
    assert ours.keys() - {"as_json", "second", "more"} == theirs.keys()
    # From Python, a function writes nothing unless it is told where.
    for key in theirs.keys() - {"output"}:
        assert ours[key].required == (theirs[key] is inspect.Parameter.empty), key
        default = None if theirs[key] == () else theirs[key]
        assert ours[key].required or ours[key].default == default, key

    shown = leaklab(name, "--help").out
    flags = (flag for option in ours.values() for flag in option.opts if flag.startswith("-"))
    assert [flag for flag in flags if flag not in shown] == []


def test_the_public_api_resolves():
    for name in api.__all__:
        assert getattr(api, name).__name__ == name

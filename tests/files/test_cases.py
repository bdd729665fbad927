"""Sets that were once misread, from their files to a verdict or a key."""

import pytest

from support.cli import leaklab
from support.trace_files import KEY, PUBLIC_TRACES

CASES = PUBLIC_TRACES.parents[1] / "cases" / "traces"
SPECIFIC, PROFILING = f"--specific aes-sbox:0:0 --key {KEY.hex()}", "Profiling_traces/traces"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="../shared/cases/traces is absent")


@pytest.mark.parametrize(
    ("folder", "command", "code", "expected"),
    [
        ("channels-as-traces", "tvla fixed random", 2, "several channels: 2 'CH 1', 3 'CH 2'"),
        ("channels-as-traces", "tvla fixed random --csv-channel CH1", 1, '"traces": 200,'),
        ("mixed-units", "tvla same-a same-b", 2, "same-b has samples in mV"),
        ("mixed-units", "tvla fixed random", 2, "has samples in mV"),
        ("lascar-h5", "cpa records.h5", 0, KEY.hex()),
        ("lascar-h5", "cpa beside.h5", 0, KEY.hex()),
        ("other-containers", "cpa set.db", 0, KEY.hex()),
        ("other-containers", "cpa set.mat", 0, KEY.hex()),
        ("other-containers", "cpa npy-folder --plaintexts plain.npy", 0, KEY.hex()),
        ("other-containers", "cpa ascii-trc-folder --plaintexts plain.npy", 0, KEY.hex()),
        ("side-file-layouts", "cpa traces.csv --plaintexts pairs.csv", 2, "pairs.csv, line 1"),
        ("side-file-layouts", "cpa traces.csv --plaintexts longer.txt", 2, "has 500 rows"),
        (
            "side-file-layouts",
            "cpa traces.dat --csv-traces rows --plaintexts exact.txt",
            0,
            KEY.hex(),
        ),
        ("trs-key-in-data", "cpa p.trs", 2, "--trs-data plaintext:16."),
        ("trs-key-in-data", "cpa kp.trs --trs-data key:16,plaintext:16", 0, KEY.hex()),
        ("trs-unsigned", "cpa cpa.trs", 0, KEY.hex()),
        ("trs-unsigned", "tvla tvla.trs", 1, '"max_t": 13.6'),
        ("aes256", "cpa with-key.npz", 0, f'"key": "{KEY.hex()}"'),
        ("aes256", "cpa no-key.npz", 0, '"key_correct": null'),
        ("aes256", "cpa no-key.npz --target aes-last-round --model hw", 0, '"72db9f159562f8c1'),
        ("aes256", "tvla with-key.npz --specific aes-sbox:0:0", 1, '"verdict": "leak"'),
        ("aes256", f"tvla no-key.npz {SPECIFIC}", 2, "encrypts none"),
        ("specific-unchecked-key", f"tvla plain-first.trs {SPECIFIC}", 1, '"verdict": "leak"'),
        ("specific-unchecked-key", f"tvla cipher-first.trs {SPECIFIC}", 2, "each other's names"),
        ("tied-guesses", "cpa set.npz", 0, '"undetermined": true'),
        ("varying-key", f"cpa set.h5 --array {PROFILING} --key {KEY.hex()}", 2, "none has the one"),
        (
            "varying-key",
            f"template set.h5 set.h5 --profile-array {PROFILING} --array Attack_traces/traces",
            0,
            '"key_correct": true',
        ),
    ],
)
def test_the_right_result(monkeypatch, folder, command, code, expected):
    monkeypatch.chdir(CASES / folder)
    outcome = leaklab(*command.split(), "--jobs", "1", "--json")
    assert (outcome.code, expected in outcome.out) == (code, True), outcome

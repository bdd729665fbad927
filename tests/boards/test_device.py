"""A device with firmware of its own."""

import itertools
from functools import partial

import pytest

import leaklab
from leaklab.capture import library
from support import cli
from support.aes_device import CYCLES, KEY, AesTarget, aes
from support.boards import assert_same_records, contents, exactly, plug_in, quiet_scope


@pytest.fixture
def capture(monkeypatch, sleeps):
    def run(path, target, traces=40, faults=(), noise=0.0, name="simpleserial-aes", **options):
        plug_in(monkeypatch, quiet_scope(target, "lite", faults, noise=noise))
        setup = {"protocol": "2.1" if target.version_2 else "1.1"}
        return exactly(name, path, traces, board="simpleserial", setup=setup, **options)

    return run


@pytest.mark.parametrize("protocol", ["2.1", "1.1"])
def test_its_key_can_be_recovered(protocol, capture, path):
    target = AesTarget(protocol)
    result = capture(path, target, 300, noise=1.0, fixed_inputs=0)
    assert (result.cycles, result.build, result.failures) == (CYCLES, None, {})
    assert target.commands.count("k") == 1
    assert leaklab.cpa(path, target="aes-sbox").key.hex() == KEY


@pytest.mark.parametrize("protocol", ["2.1", "1.1"])
@pytest.mark.parametrize(
    "fault", ["bad-crc", "silence", "late-reply", "wrong-baud", "missed-trigger"]
)
def test_faults_store_nothing_wrong(fault, protocol, capture, tmp_path, path):
    capture(tmp_path / "clean.zarr", AesTarget(protocol))
    assert capture(path, AesTarget(protocol), faults={fault: 7}).failures
    assert_same_records(path, contents(tmp_path / "clean.zarr"))


def test_a_target_that_lost_its_key_gets_it_again(capture, path):
    assert capture(path, AesTarget("2.1", forgets_after=30)).failures == {"wrong-result": 2}
    stored = contents(path)
    assert aes(bytes.fromhex(KEY), stored.inputs["plaintext"]) == bytes(
        stored.outputs["ciphertext"]
    )


def test_a_probe_that_sees_nothing_gives_no_verdict_without_a_caution(capture, path):
    capture(path, AesTarget("2.1"), 100, noise=1000.0)
    assert any("No control" in note for note in leaklab.ttest(path).notes)


class Jittery(AesTarget):
    """It waits for a random time of its own."""

    def __init__(self, longest):
        super().__init__("2.1")
        self.lengths = itertools.cycle((longest, longest - 9))

    def activity(self):
        return super().activity()._replace(trigger_cycles=self.triggers * next(self.lengths))


def test_a_device_with_random_delays_can_be_resumed(capture, path):
    capture(path, Jittery(50), 10)
    assert capture(path, Jittery(54), 20, resume=True).traces == 20
    with pytest.raises(leaklab.InputError, match="took 50 cycles, and now takes 70"):
        capture(path, Jittery(70), 30, resume=True)


def test_the_adc_is_not_run_faster_than_it_can(tmp_path, path, monkeypatch, sleeps):
    plug_in(monkeypatch, quiet_scope(AesTarget("2.1"), "lite"))
    fast = partial(exactly, "simpleserial-aes", traces=4, board="simpleserial")
    assert fast(path, setup={"clock": 30}).samples_per_cycle == 1
    with pytest.raises(leaklab.InputError, match="at most 105 million samples"):
        fast(tmp_path / "other.zarr", setup={"clock": 30, "samples_per_cycle": 4})


DESCRIPTION = """
name = "mine"
reference = "aes128"
[[inputs]]
name = "key"
bytes = 16
command = 1
subcommand = 2
[[inputs]]
name = "plaintext"
bytes = 16
command = "p"
[[outputs]]
name = "ciphertext"
bytes = 16
"""


def test_a_key_that_varies_is_sent_for_every_trace_even_if_zero_or_the_same(
    capture, tmp_path, path
):
    (tmp_path / "mine.toml").write_text(DESCRIPTION)
    target = AesTarget("2.1")
    assert capture(path, target, 400, noise=1.0, name=tmp_path / "mine.toml").failures == {}
    assert target.commands == ["k", "p"] * (len(target.commands) // 2)
    assert leaklab.ttest(path).verdict == "leak"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("subcommand", "subcomand"), "mine.toml:8: unknown key 'subcomand'"),
        (('"p"', '"pt"'), "must be one letter"),
        (("reference", 'protocol = "1.1"\nreference'), "takes a letter"),
        (('"plaintext"', '"key"'), "the same name"),
        (("bytes = 16", "bytes = 250"), "less than or equal to 249"),
        (("command = 1", 'value = "00"\ncommand = 1'), "needs 16 bytes"),
        (('"aes128"', '"aes129"'), "aes128"),
    ],
)
def test_a_wrong_description_is_explained(change, words, tmp_path, path, monkeypatch):
    monkeypatch.setattr(library, "open_scope", None)
    (tmp_path / "mine.toml").write_text(DESCRIPTION.replace(*change, 1))
    outcome = cli.leaklab("capture", tmp_path / "mine.toml", "--board", "simpleserial", "-o", path)
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err

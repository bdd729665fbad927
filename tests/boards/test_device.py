"""A device with firmware of its own. This one follows NewAE's description of their AES target."""

import itertools
from functools import partial

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import leaklab
from leaklab.analysis.aes import SBOX
from leaklab.capture import device, library
from leaklab.capture.virtual.machine import Activity
from support import cli
from support.boards import assert_same_records, contents, exactly, plug_in, quiet_scope

KEY = "2b7e151628aed2a6abf7158809cf4f3c"
CYCLES = 40


def aes(key, block):
    return Cipher(algorithms.AES(bytes(key)), modes.ECB()).encryptor().update(bytes(block))


class AesTarget:
    """In place of the Verilated board. It leaks the weights of the first S-boxes' outputs."""

    def __init__(self, protocol, forgets_after=None):
        self.version_2, self.forgets_after, self.commands = protocol == "2.1", forgets_after, []
        self.framing = library.chipwhisperer().targets.SimpleSerial2()
        self.bit_cycles = 7_372_800 / (230_400 if self.version_2 else 38_400)
        self.hold_in_reset(True)
        self.record(0, 0)

    def hold_in_reset(self, held):
        self.key, self.line, self.said = bytes(16), bytearray(), b""

    def set_host_rate(self, bit_cycles):
        self.understands = abs(bit_cycles / self.bit_cycles - 1) < 0.03

    def record(self, segments, cycles):
        self.flips, self.triggers = np.zeros((segments, cycles), np.uint16), 0

    def activity(self):
        return Activity(self.flips, self.triggers, self.triggers * CYCLES, self.flips.size)

    def run(self, wanted, cycles):
        taken, self.said = self.said[:wanted], self.said[wanted:]
        return taken

    def send(self, data):
        for byte in data * self.understands:
            self.line.append(byte)
            if byte == (0 if self.version_2 else ord("\n")):
                line, self.line = self.line, bytearray()
                if len(line) > 30 or (self.version_2 and len(line) > 5):
                    self.serve(line)

    def serve(self, line):
        if not self.version_2:
            return self.obey(
                chr(line[0]), bytes.fromhex(line[1:].decode().replace("`", "0").replace("g", "0"))
            )
        self.framing._unstuff_data(line)
        if self.framing._calc_crc(line[1:-1]):
            return self.reply("e", b"\2")
        return self.obey({(1, 1): "p", (1, 2): "k"}[line[1], line[2]], line[4:-2])

    def obey(self, command, data):
        self.commands.append(command)
        if len(self.commands) == self.forgets_after:
            self.key = bytes(16)
        if command == "k":
            self.key = bytes(data)
        else:
            weights = [int(SBOX[a ^ b]).bit_count() for a, b in zip(self.key, data, strict=True)]
            self.flips[:1] = np.pad(weights, (4, 100))[: self.flips.shape[1]] * 4 + 20
            self.triggers += 1
            self.reply("r", aes(self.key, data))
        self.reply("e" if self.version_2 else "z", b"\0")

    def reply(self, command, data):
        if self.version_2:
            body = [ord(command), len(data), *data]
            self.said += bytes(
                self.framing._stuff_data([0, *body, self.framing._calc_crc(body), 0])
            )
        else:
            self.said += f"{command}{data.hex().upper()}\n".encode()


@pytest.fixture
def capture(monkeypatch):
    monkeypatch.setattr(device, "_BOOT_SECONDS", 0)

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


def test_the_adc_is_not_run_faster_than_it_can(tmp_path, path, monkeypatch):
    monkeypatch.setattr(device, "_BOOT_SECONDS", 0)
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

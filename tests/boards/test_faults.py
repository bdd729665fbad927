"""Whatever goes wrong, a stored record is the one that a faultless capture gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leaklab
from leaklab.capture import library
from leaklab.capture.failures import AttemptError
from leaklab.capture.link import PROTOCOLS
from support import cli
from support.boards import CAPTURE, SMALL_STACK, assert_same_records, contents, exactly, provenance
from support.kernels import CLEAN_COPY, write_kernel
from support.tiers import case, every

SETUPS = {
    "husky": {"batch": 2},
    "lite, version 1.1": {"scope": "lite", "protocol": "1.1"},
}
COUNTED_AS = {
    "bad-crc": {"bad-reply"},
    "damaged-request": {"refused", "timeout"},
    "silence": {"timeout"},
    "late-reply": {"timeout", "stale-reply"},
    "wrong-baud": {"timeout", "bad-reply"},
    "missed-trigger": {"trigger", "scope"},
    "false-trigger": {"trigger"},
}
TRACES = 28


@pytest.fixture(scope="module")
def faultless(gadget, tmp_path_factory):
    sets = {}
    for name, setup in SETUPS.items():
        path = tmp_path_factory.mktemp("faultless") / "set.zarr"
        assert exactly(gadget, path, TRACES, setup=setup).failures == {}
        sets[name] = stored = contents(path)
        assert np.array_equal(stored.outputs["z"], stored.inputs["x"] & stored.inputs["y"])
        # So a trace under another's label would show.
        assert len(np.unique(stored.samples, axis=0)) == TRACES
    return sets


@pytest.mark.parametrize(
    ("fault", "setup"),
    [
        # The Husky meets them all in the next test. Only its trigger works differently.
        case(fault, setup, long=setup == "husky" and "trigger" not in fault)
        for fault in COUNTED_AS
        for setup in SETUPS
    ],
)
def test_a_fault_is_counted_and_stores_nothing_wrong(fault, setup, gadget, faultless, path):
    result = exactly(gadget, path, TRACES, setup=SETUPS[setup] | {"faults": {fault: 5}})
    assert_same_records(path, faultless[setup])
    assert result.failures.keys() <= COUNTED_AS[fault]
    assert sum(result.failures.values()) >= 3
    assert ("stale-reply" in result.failures) == (fault == "late-reply")
    assert provenance(path)["capture"]["failures"] == result.failures


def test_all_faults_together(gadget, faultless, path):
    faults = dict(zip(COUNTED_AS, (7, 11, 13, 17, 19, 23, 9), strict=True))
    exactly(gadget, path, TRACES, setup=SETUPS["husky"] | {"faults": faults})
    assert_same_records(path, faultless["husky"])


@pytest.mark.parametrize("setup", every(2, SETUPS))
def test_an_unplugged_cable_loses_nothing(setup, gadget, faultless, path):
    with pytest.raises(leaklab.ToolError, match=r"connection to the scope was lost.*--resume"):
        exactly(gadget, path, TRACES, setup=SETUPS[setup] | {"faults": {"disconnect": 24}})
    kept = 7 * SETUPS[setup].get("batch", 1)
    assert_same_records(path, faultless[setup], kept)
    assert exactly(gadget, path, None, setup=SETUPS[setup], resume=True).resumed_from == kept
    assert_same_records(path, faultless[setup])


@pytest.mark.parametrize(
    ("fault", "words"),
    [("silence", "did not answer"), ("wrong-baud", "baud rate"), ("missed-trigger", "IO4")],
)
def test_a_lasting_fault_stops_the_capture(fault, words, gadget, path):
    outcome = cli.leaklab(*CAPTURE, gadget, "-o", path, "--fault", f"{fault}=1", "--retries", 2)
    assert (outcome.code, "in 3 attempts" in outcome.err, words in outcome.err) == (3, True, True)
    assert not path.exists()


def test_every_result_is_held_against_the_reference(tmp_path, path):
    # It differs for one input in 64, and for none of the first traces.
    reference = "def reference(x): return x if x[0] % 64 != 9 else bytes(4)"
    manifest = write_kernel(tmp_path, CLEAN_COPY, reference=reference, extra=SMALL_STACK)
    with pytest.raises(leaklab.LeaklabError, match="but the reference gives 00000000"):
        exactly(manifest, path, 2000, setup={"batch": 4, "retries": 1})
    assert (contents(path).inputs["x"][:, 0] % 64 != 9).all()


def test_without_a_reference_a_fixed_input_must_repeat_its_output(tmp_path, path):
    manifest = write_kernel(tmp_path, "lw t0, 0(a1); sw t0, 0(a2)", extra=SMALL_STACK)
    with pytest.raises(leaklab.LeaklabError, match="the same inputs also gave"):
        exactly(manifest, path, setup={"retries": 0})


class Replies:
    """Stands in for the library's target."""

    def __init__(self, wire):
        self.wire = wire

    def simpleserial_write(self, command, data):
        pass

    def read(self, count, timeout):
        taken, self.wire = self.wire[:count], self.wire[count:]
        return taken.decode("latin-1")


def frame(command, data):
    """As the library stuffs and checks one."""
    target = library.chipwhisperer().targets.SimpleSerial2()
    body = [ord(command), len(data), *data]
    return bytes(target._stuff_data([0, *body, target._calc_crc(body), 0]))


@given(st.binary(min_size=1, max_size=112), st.data())
def test_a_reply_reads_back_and_none_with_a_changed_bit_does(payload, data):
    wire = bytearray(frame("r", payload) + frame("e", b"\0"))

    def exchange():
        return PROTOCOLS["2.1"](Replies(bytes(wire)), 1).exchange("f", b"", len(payload))

    assert exchange() == payload
    position = data.draw(st.integers(0, len(wire) - 1))
    was_stuffing = wire[position] != (b"\0r%c%s" % (len(payload), payload) + b"\xff" * 8)[position]
    wire[position] ^= 1 << data.draw(st.integers(0, 7))
    # A changed stuffing byte changes two bytes of data, which a CRC-8 can miss.
    if not (was_stuffing and position < len(payload) + 3):
        with pytest.raises(AttemptError):
            exchange()


def test_damage_that_passes_the_frames_crc_is_still_caught(tmp_path, path, monkeypatch):
    """Nothing else would notice: there is no reference and no fixed class."""
    manifest = write_kernel(tmp_path, CLEAN_COPY, extra=SMALL_STACK)
    exactly(manifest, tmp_path / "clean.zarr", fixed_inputs=0, setup={"batch": 1})
    link, calls = PROTOCOLS["2.1"], iter(range(10**6))
    real = link.exchange

    def exchange(self, command, data, *more):
        turn = next(calls) % 7 if command == "g" else 0
        reply = real(self, command, data[:-1] + b"?" if turn == 3 else data, *more)
        return reply[:9] + bytes([reply[9] ^ 1]) + reply[10:] if turn == 5 else reply

    monkeypatch.setattr(link, "exchange", exchange)
    result = exactly(manifest, path, fixed_inputs=0, setup={"batch": 1})
    assert result.failures.keys() == {"refused", "bad-reply"}
    assert_same_records(path, contents(tmp_path / "clean.zarr"))

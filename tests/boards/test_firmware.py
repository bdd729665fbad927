"""The boot loader and the firmware, on the board's RTL."""

import hashlib
import struct
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import leaklab
from leaklab import _tools
from leaklab._random import BLOCK, to_planes
from leaklab._tools import RISCV_GCC
from leaklab.capture import boot, rig
from leaklab.capture.bench import Bench
from leaklab.capture.board_inputs import BoardInputs
from leaklab.capture.failures import AttemptError
from leaklab.capture.link import crc8
from leaklab.core.signals import Group
from leaklab.kernels.builds import find_build
from leaklab.kernels.manifest.selection import held_kernel
from leaklab.sim.designs import design_for
from leaklab.sim.models import find_model, overwrite
from support import cli
from support.boards import SMALL_STACK, contents, exactly, quiet_scope
from support.kernels import BUILDS, target_of, write_kernel
from support.randomness import FUNCTIONS, HEADER, REGISTER
from support.tiers import case


def chacha8(key, nonce, size):
    """From Bernstein's paper, for a key of 16 bytes."""
    stream = b""
    while len(stream) < size:
        start = struct.unpack(
            "<16I", b"expand 16-byte k" + 2 * key + struct.pack("<QQ", len(stream) // 64, nonce)
        )
        x = list(start)
        for number in range(32):
            column, slant = number % 4, number // 4 % 2
            a, b, c, d = (4 * row + (column + row * slant) % 4 for row in range(4))
            for p, q, r, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                x[p] = (x[p] + x[q]) % 2**32
                x[r] = ((x[r] ^ x[p]) << bits | (x[r] ^ x[p]) >> 32 - bits) % 2**32
        stream += struct.pack(
            "<16I", *((word + other) % 2**32 for word, other in zip(x, start, strict=True))
        )
    return stream[:size]


class Board:
    """A started board, with its raw bit flips in reach."""

    def __init__(
        self, manifest, build="plain", protocol="2.1", model=overwrite.MODEL, machine=None
    ):
        kernel, setup = (
            held_kernel(manifest, None, None),
            leaklab.BoardOptions(protocol=protocol),
        )
        self.rig = rig.kernel_rig(kernel, find_build(build), "virtual", setup, model)
        self.machine = machine or rig.virtual_machine(self.rig.image.core, model)
        self.scope = quiet_scope(self.machine)
        self.bench = Bench(self.scope, self.rig.driver, self.rig.clock_hz, 1, retries=0)
        self.bench.start(1)
        self.inputs = BoardInputs(design_for(kernel, 0, 1), self.rig.layout, None, True)

    def run(self, job, cycles=1):
        go = self.rig.driver.load(self.bench.link, job)
        self.machine.record(len(job), cycles)
        return go(), self.machine.activity().flips.astype(int)

    def say(self, wire):
        self.bench.link.write(wire)
        return self.scope._get_usart().read(1000, 100)


def with_the_boards_randomness(job, image):
    rows = job.inputs.copy()
    random = np.concatenate(
        [
            np.full(len(buffer.addresses), not buffer.argument.is_input)
            for buffer in image.layout.inputs
        ]
    )
    for number, row in enumerate(rows, job.first):
        row[random] = np.frombuffer(chacha8(job.key, number, random.sum()), np.uint8)
    return rows


def assert_flips_as_simulated(manifest, build, model="datapath"):
    board, target = (
        Board(manifest, build, model=find_model(model)),
        target_of(manifest, build, model=model),
    )
    job = board.inputs.job(range(5, 25))
    rows = np.resize(with_the_boards_randomness(job, target.image), (BLOCK, job.inputs.shape[1]))
    simulated = target.engine.simulate(to_planes(rows), slice(len(job)))
    answer, flips = board.run(job, len(target.triggered))
    assert np.array_equal(answer.outputs, simulated.outputs)
    assert simulated.samples.std(axis=0).max() > 1
    return flips - simulated.samples


@pytest.mark.parametrize("build", [*BUILDS[:3], case("fence", long=True)])
def test_the_data_flips_the_same_bits_as_in_a_simulation(build, gadget):
    # The counters and the harness's addresses differ, alike in every trace.
    difference = assert_flips_as_simulated(gadget, build, "overwrite")
    assert (difference == difference[0]).all()


def test_the_random_functions_hand_out_the_traces_stream_in_as_many_cycles(tmp_path):
    c = HEADER + "void kernel(int* x, uint32_t* y) { *y = rand32(); randombytes(y + 1, 8); }"
    args = (("x", "secret", 4), ("y", "output", 12, "shares = 1"))
    manifest = write_kernel(tmp_path, c=c, args=args, extra=f"{FUNCTIONS}\n{SMALL_STACK}")
    board, cycles = Board(manifest), len(target_of(manifest).triggered)
    job = board.inputs.job(range(3, 6))
    answer, _ = board.run(job, cycles)
    assert list(map(bytes, answer.outputs)) == [chacha8(job.key, n, 12) for n in range(3, 6)]
    assert board.machine.activity().trigger_cycles == cycles * len(job)


DATA, STATUS = "*(volatile uint32_t*)0x50060808", "*(volatile uint32_t*)0x50060804"


def test_the_random_register_hands_out_the_traces_stream_as_in_a_simulation(tmp_path):
    c = f"void kernel(int* x, uint32_t* y) {{ y[0] = {DATA}; y[1] = {STATUS}; y[2] = {DATA}; }}"
    args = (("x", "secret", 4), ("y", "output", 12, "shares = 1"))
    extra = f"{REGISTER.replace('ready = 1', 'ready = 0x80000005')}\n{SMALL_STACK}"
    manifest = write_kernel(tmp_path, c=HEADER + c, args=args, extra=extra)
    board, cycles = Board(manifest), len(target_of(manifest).triggered)
    job = board.inputs.job(range(3, 6))
    answer, _ = board.run(job, cycles)
    streams = (chacha8(job.key, n, 12) for n in range(3, 6))
    assert list(map(bytes, answer.outputs)) == [s[4:8] + b"\5\0\0\x80" + s[8:] for s in streams]
    assert board.machine.activity().trigger_cycles == cycles * len(job)


@pytest.mark.parametrize("draw", ["rand32()", DATA], ids=["function", "register"])
def test_a_kernel_that_empties_the_pool_gives_no_trace(tmp_path, draw):
    c = HEADER + f"void kernel(int* x, int* y) {{ for (int i = x[0] ? 0 : 99; i; i--) {draw}; }}"
    args = ("x", "secret", 4), ("y", "output", 4)
    extra = f"{FUNCTIONS}\n{REGISTER}\n{SMALL_STACK}"
    board = Board(write_kernel(tmp_path, c=c, args=args, extra=extra))
    job = board.inputs.job(range(1))
    with pytest.raises(AttemptError, match="twice as much randomness"):
        board.run(replace(job, inputs=0 * job.inputs))


def test_on_the_latency_core_the_seeds_are_fresh_and_only_the_renaming_differs(gadget):
    model = find_model("overwrite", {"pipeline": 0})
    board, target = (
        Board(gadget, "ise-latency", model=model),
        target_of(gadget, "ise-latency", weights={"pipeline": 0}),
    )
    job = board.inputs.job(range(20))
    rows = np.resize(with_the_boards_randomness(job, target.image), (BLOCK, job.inputs.shape[1]))
    simulated = target.engine.simulate(to_planes(rows), slice(len(job)))
    difference = board.run(job, len(target.triggered))[1] - simulated.samples
    assert (difference == difference[0]).all()


def test_no_trace_meets_the_leavings_of_the_one_before(tmp_path):
    body = """
        lw t0, 0(a0); lw t1, 0(a1); lw t2, 1(a1)
        mul t3, t0, t1; sw t3, -8(sp); sw t1, 0(a2)
        la t4, count; lw t5, 0(t4); add t5, t5, t0; sw t5, 0(t4); sw t5, 4(a2)
        la t4, blank; sw t0, 0(t4)
        .data; count: .word 7
        .bss; blank: .word 0
    """
    difference = assert_flips_as_simulated(
        write_kernel(tmp_path, body, extra=SMALL_STACK), "plain", "overwrite"
    )
    assert (difference == difference[0]).all()


def test_between_triggers_the_work_is_the_same_for_any_data(gadget):
    control = [
        probe
        for probe in overwrite.MODEL.signals(find_build("plain").core)
        if "address" in probe.name or probe.name == "program counter"
    ]
    board = Board(
        gadget,
        model=replace(overwrite.MODEL, observes=lambda _: control, weights=((Group.MEMORY, 0),)),
    )
    job = board.inputs.job(range(4))
    blank = replace(job, inputs=np.zeros_like(job.inputs), key=bytes(16))
    # Each row runs up to the next trigger.
    first, second = (board.run(asked, 5000)[1][:-1] for asked in (job, blank))
    assert np.array_equal(first, second)
    assert first[:, 1000].all() or first[:, 990:1010].any(axis=1).all()
    assert not first[:, -100:].any()


COPIES = """
#include <string.h>
void kernel(char* x, char* p, char* r, char* y, char* seen, int n) {
  memcpy(y, x, 2 * 301), memcpy(seen, r, 150);
  for (int i = 0; i < n; i++) p[i] += i;
}
"""
LONG_ARGUMENTS = (
    ("x", "secret", 301),
    ("p", "public", 3, "in_place = true"),
    ("r", "random", 150),
    ("y", "output", 301),
    ("seen", "output", 150, "shares = 1"),
    ("n", "integer", None, "value = 3"),
)


@pytest.mark.parametrize("protocol", ["2.1", "1.1"])
def test_arguments_longer_than_a_frame_and_randomness_from_a_seed(protocol, tmp_path):
    manifest = write_kernel(tmp_path, c=COPIES, args=LONG_ARGUMENTS, extra=SMALL_STACK)
    board, numbers = Board(manifest, protocol=protocol), range(2**32 - 1, 2**32 + 1)
    job = board.inputs.job(numbers)
    batch = board.inputs.batch(numbers, np.zeros((2, 1)), board.run(job)[0].outputs)
    assert np.array_equal(batch.outputs["y"], batch.inputs["x"])
    assert np.array_equal(batch.outputs["p"], batch.inputs["p"] + np.arange(3, dtype=np.uint8))
    assert [bytes(row) for row in batch.outputs["seen"]] == [
        chacha8(job.key, n, 150) for n in numbers
    ]
    assert not board.run(replace(job, key=None))[0].outputs[:, -150:].any()


def test_thread_local_data_and_the_heap_start_anew_for_each_trace(tmp_path):
    source = """#include <errno.h>\n#include <stdlib.h>
        __thread int mine = 3;
        void kernel(int* x, int* r, int* y) {
          int* kept = malloc(40);
          *kept = ++errno + 16 * mine++;
          y[0] = x[0] ^ *(volatile int*)kept, y[1] = x[1];
        }"""
    board = Board(write_kernel(tmp_path, c=source, extra="stack_bytes = 256\nheap_bytes = 64"))
    outputs = board.run(board.inputs.job(range(3)))[0].outputs
    batch = board.inputs.batch(range(3), np.zeros((3, 1)), outputs)
    assert (batch.outputs["y"] ^ batch.inputs["x"]).tolist() == [[49, 0, 0, 0]] * 3


def test_the_oracle_is_chacha8():
    # The first vector of draft-strombergson-chacha-test-vectors.
    assert chacha8(bytes(16), 0, 8).hex() == "e28a5fa4a67f8c5d"


@pytest.mark.parametrize("protocol", ["2.1", "1.1"])
def test_the_library_alone_can_ask_for_the_hash(protocol, gadget):
    board = Board(gadget, protocol=protocol)
    target = board.bench.link._target
    assert type(target).__module__.startswith("chipwhisperer.capture.targets.SimpleSerial")
    target.simpleserial_write("i", bytearray())
    reply = target.simpleserial_read_witherrors("r", 36)
    assert reply["valid"]
    assert bytes(reply["payload"][:32]) == hashlib.sha256(board.rig.image.elf.read_bytes()).digest()


def test_version_2_refuses_with_the_protocols_codes(gadget):
    board = Board(gadget)
    assert crc8(b"123456789") == 0xC3

    def code(*frame):
        return board.say(bytes([len(frame) + 1, *frame, 0]))[3]

    request = [ord("l"), 1, 3, 1, 1, 0x7F]  # an offset beyond the job
    assert code(*request, crc8(bytes(request))) == 4
    assert code(*request, crc8(bytes(request)) ^ 1) == 2
    assert code(ord("?"), 1, 1, 1, crc8(b"?\1\1\1")) == 1
    assert board.say(b"\x09l\1\1\1\1\0")[3] == 5
    assert board.say(b"x" * 600 + b"\0")[3] == 4
    board.bench.link._target.simpleserial_write("l", bytearray(4))
    assert board.say(b"").hex(" ") == "03 65 01 02 eb 00"


def test_version_1_ignores_what_is_malformed(gadget):
    board = Board(gadget, protocol="1.1")
    for line in (b"l00000\n", b"l0000zz\n", b"\n", b"l" + b"0" * 600 + b"\n"):
        assert board.say(line) == b""
    assert board.say(b"l000000aB\r\n") == b"z00\n"


def test_a_job_runs_only_once(gadget):
    board = Board(gadget)
    board.run(board.inputs.job(range(1)))
    with pytest.raises(AttemptError, match="damaged job"):
        board.bench.link.exchange("g", bytes(3), 20)


def test_the_hash_covers_the_code_in_the_ram(gadget):
    board = Board(gadget)
    driver, link = board.rig.driver, board.bench.link
    board.bench.scope.pulse_low("tio3")
    board.say(b"W" + struct.pack("<IIB", board.rig.image.text.start + 8, 1, 0x55))
    board.say(b"J" + struct.pack("<I", 0x0010_0080))
    with pytest.raises(AttemptError, match="its code differs"):
        driver.require_identity(link)


def test_the_wrong_core_is_refused_even_for_plain_code(gadget):
    machine = rig.virtual_machine(find_build("ise-area").core, overwrite.MODEL)
    with pytest.raises(
        leaklab.InputError, match="holds the area core, and this build needs the base"
    ):
        Board(gadget, machine=machine)


def test_a_bitstream_without_the_random_register_is_refused():
    link = SimpleNamespace(write=lambda _data: None, read=lambda _size: b"LB\1\0")
    firmware = SimpleNamespace(register_pool=range(4))
    with pytest.raises(leaklab.InputError, match="too old to play a 'random_register'"):
        boot.load(link, firmware, find_build("plain").core, 1e6)


def test_a_trap_on_the_board_is_reported_and_survived(tmp_path):
    board = Board(
        write_kernel(tmp_path, "lw t0, 0(a0); bnez t0, 1f; ebreak; 1:", extra=SMALL_STACK)
    )
    job = board.inputs.job(range(1))
    with pytest.raises(AttemptError, match="a trap in the kernel"):
        board.run(replace(job, inputs=np.zeros_like(job.inputs)))
    assert board.run(job)[0].outputs.shape == (1, 8)


@pytest.mark.long
def test_a_prebuilt_elf_runs_if_it_lies_in_the_boards_ram(gadget, tmp_path, path):
    def linked_at(address):
        flags = (
            "-march=rv32imc",
            "-mabi=ilp32",
            "-nostdlib",
            f"-Wl,-Ttext={address:#x},-e,masked_and",
        )
        _tools.run(
            [RISCV_GCC.find(), *flags, gadget.parent / "and.S", "-o", tmp_path / "a.elf"], "gcc"
        )
        text = gadget.read_text().replace('sources = ["and.S"]', 'elf = "a.elf"')
        (tmp_path / "kernel.toml").write_text(
            text.replace("reference.py", f"{gadget.parent}/reference.py")
        )
        return tmp_path / "kernel.toml"

    outcome = cli.leaklab("firmware", linked_at(0x0013_0000), "-o", tmp_path / "f.elf")
    assert (outcome.code, "Link it for the start" in outcome.err) == (2, True)
    manifest = linked_at(0x0010_0000)
    outcome = cli.leaklab("firmware", manifest, "--stock", "-o", tmp_path / "f.elf")
    assert (outcome.code, "cannot run on the stock bitstream" in outcome.err) == (2, True)
    assert exactly(manifest, path, 8).failures == {}
    stored = contents(path)
    assert np.array_equal(stored.outputs["z"], stored.inputs["x"] & stored.inputs["y"])


@pytest.mark.parametrize(("size", "codes"), [(50_000, (0, 0)), (70_000, (0, 2)), (130_000, (2, 2))])
def test_a_kernel_must_fit_the_ram(size, codes, tmp_path):
    manifest = write_kernel(tmp_path, f"ret; .space {size}")
    for stock, code in zip(((), ("--stock",)), codes, strict=True):
        outcome = cli.leaklab("firmware", manifest, "-o", tmp_path / "f.elf", *stock)
        assert (outcome.code, "does not fit the board" in outcome.err) == (code, bool(code))

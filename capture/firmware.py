"""Wraps a linked kernel, byte for byte, in firmware that runs it for a host."""

import hashlib
import struct
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from leaklab import _progress
from leaklab._cache import cached, code_digest, package_path
from leaklab._errors import InputError
from leaklab._tools import RISCV_GCC
from leaklab.capture.board_rtl import render
from leaklab.capture.boards import OURS, System
from leaklab.capture.link import PROTOCOLS
from leaklab.core.configs import GPIO_ADDRESS, RAM_BASE, Core
from leaklab.kernels.compile.call import Buffer, regions_of
from leaklab.kernels.compile.compiler import assemble, assemble_harness, link_program, program_flags
from leaklab.kernels.compile.elf import Section, read_elf
from leaklab.kernels.compile.generator import redirected
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.layout import Layout, lay_out
from leaklab.kernels.manifest.generator import Generator
from leaklab.sim.circuit import execute
from leaklab.sim.source import example_inputs

MOST_JOB_TRACES = 256

# The firmware's code, tables, stack and line buffer, with room for another compiler.
_FIRMWARE_BYTES = 7 << 10
_SPARE_WORDS = 64
_PERIPHERALS = [range(GPIO_ADDRESS + at, GPIO_ADDRESS + at + 16) for at in (0, 0x1000, 0x2000)]
_HARNESS = ".leaklab.harness"
# There is no C library, so no loop may become a call to memcpy or memset.
_C_FLAGS = ("-O2", "-ffreestanding", "-fno-stack-protector", "-fno-tree-loop-distribute-patterns")


@dataclass(frozen=True)
class Firmware:
    elf: Path
    protocol: str
    layout: Layout
    job_traces: int
    """How many traces one command can run."""
    segments: tuple[tuple[int, bytes], ...]
    """What to load, by address."""
    start: int
    identity: bytes
    """Its answer to `i`: the SHA-256 of the kernel's ELF, and a CRC-32 of all code in the RAM."""
    ram_bytes: int
    pool: range
    """The words that the lab's random functions hand out."""
    register_pool: range
    """Likewise for a `random_register`, after its status word."""

    @property
    def sha256(self) -> str:
        """Of what is loaded."""
        return hashlib.sha256(repr(self.segments).encode()).hexdigest()


def sent_buffers(layout: Layout) -> list[Buffer]:
    """The host sends the shares, and the firmware expands what is uniform bytes in whole words."""
    return [buffer for buffer in layout.inputs if not _is_expanded(buffer)]


def expanded_regions(layout: Layout, core: Core) -> list[range]:
    """What the firmware fills from a trace's stream, in that order and before its pools."""
    random = [buffer for buffer in layout.arguments if _is_expanded(buffer)]
    return list(map(whole_words, regions_of([*random, layout.seeds] if core.has_seeds else random)))


def _is_expanded(buffer: Buffer) -> bool:
    argument = buffer.argument
    has_neighbours = argument.passing.at or argument.passing.by_value
    is_ragged = has_neighbours and (buffer.address | argument.size) % 4
    return argument.role == "random" and not argument.within and not is_ragged


def words_of(buffers: Iterable[Buffer]) -> list[range]:
    """The firmware moves whole words, and each of them once."""
    runs: list[range] = []
    for region in sorted(map(whole_words, regions_of(buffers)), key=lambda words: words.start):
        if runs and region.start <= runs[-1].stop:
            runs[-1] = range(runs[-1].start, max(runs[-1].stop, region.stop))
        else:
            runs.append(region)
    return runs


def initial_bytes(image: Image, layout: Layout, region: range) -> bytes:
    """What it holds before a call, apart from the inputs."""
    is_variable = any(region.start in whole_words(section) for section in image.writable)
    content = image.read(region.start, len(region)) if is_variable else b""
    constants = layout.call.constants
    return bytes(map(constants.get, region, content.ljust(len(region), b"\0")))


def whole_words(addresses: range) -> range:
    return range(addresses.start & ~3, addresses.stop + 3 & ~3)


def build_firmware(image: Image, system: System, protocol: str) -> Firmware:
    program, layout = read_elf(image.elf), image.layout
    if image.kernel.elf:  # a simulation puts its harness further away than a board has RAM
        _require_in_ram(image, program.span(), system)
        _require_boot_loader(system)
        layout = lay_out(image.kernel, program.span().stop + 255 & ~255, image.variables)
        program = redirected(image.kernel, layout, program)
    sections = [section for name, section in program.sections.items() if name != ".harness"]
    generator = image.kernel.generator
    _require_playable(image, system)
    after = max(layout.free, program.span().stop) + 15 & ~15
    pool = _pool(image, after, image.layout.generator.start or None)
    register_pool = _pool(image, pool.stop, generator.data)
    start = register_pool.stop
    writable = [whole_words(section.addresses) for section in sections if section.is_writable]
    # Outputs start as zeros, and so do structs and arrays of pointers but for their constants.
    starts = {region.start for region in regions_of(layout.inputs)}
    structs = {argument.name for argument in image.kernel.arguments if argument.role == "struct"}
    writable += [
        whole_words(block.addresses)
        for block in layout.call.blocks
        if block.name in structs or block.addresses.start not in starts
    ]
    initial = {region: initial_bytes(image, layout, region) for region in writable}
    restored = [region for region in writable if any(initial[region])]
    # Where a section ends inside a word, the rest of that word is never loaded.
    constant = [
        range(section.addresses.start + 3 & ~3, section.addresses.stop & ~3)
        for section in sections
        if not section.is_writable
    ]

    inputs, outputs = words_of(sent_buffers(layout)), words_of(layout.outputs)
    trace_bytes = 4 + sum(map(len, (*inputs, *outputs)))
    needed = start - RAM_BASE + _FIRMWARE_BYTES + sum(map(len, restored))
    if needed + trace_bytes > system.ram_bytes:
        raise _too_large(image, needed + trace_bytes, system)
    job_traces = min(MOST_JOB_TRACES, (system.ram_bytes - needed) // trace_bytes)

    cleared = [layout.stack, *(region for region in writable if region not in restored)]
    macros = {
        "SIMPLESERIAL_VERSION": protocol.replace(".", ""),
        "REPLY_BYTES": PROTOCOLS[protocol].reply_bytes,
        "JOB_TRACES": job_traces,
        "INPUT_WORDS": sum(map(len, inputs)) // 4,
        "OUTPUT_WORDS": sum(map(len, outputs)) // 4,
        "INPUT_REGIONS": _listed(inputs),
        "OUTPUT_REGIONS": _listed(outputs),
        "RANDOM_REGIONS": _listed(expanded_regions(layout, image.core)),
        "POOL_REGIONS": _listed([pool, register_pool]),
        "FUNCTION_POOL_END": pool.stop if pool else 0,
        "REGISTER_SETTINGS": _register_settings(generator, register_pool),
        "REGISTER_READY": generator.ready,
        "CLEARED_REGIONS": _listed(cleared),
        "RESTORED_REGIONS": _listed(restored),
        "CONSTANT_REGIONS": _listed(constant),
        "INITIAL_DATA": _words(b"".join(initial[region] for region in restored)) or 0,
        "ELF_SHA256": _words(bytes.fromhex(image.sha256)),
        "HARNESS_ORIGIN": layout.origin,
        "TRAP_RECORD": layout.trap_record.start,
        "GPIO_ADDRESS": hex(GPIO_ADDRESS),
    }
    header = "".join(f"#define {name} {value}\n" for name, value in macros.items())

    def build(entry: Path) -> None:
        with (
            _progress.task(f"Building firmware for {image.kernel.name}"),
            tempfile.TemporaryDirectory() as scratch,
        ):
            Path(scratch, "generated.h").write_text(header)
            flags = "-DLEAKLAB_FIRMWARE", *program_flags(program, layout, image.kernel)
            harness = assemble_harness(
                "leaklab_kernel", layout, image.core, Path(scratch), *flags, pool=pool.start
            )
            kernel, placed = _embed(sections, Path(scratch))
            placed = sorted([(layout.origin, _HARNESS), *placed])
            script, called = Path(scratch, "firmware.ld"), program.symbols[image.kernel.entry]
            script.write_text(render(script.name, entry=called, placed=placed, start=start))
            objects = [harness, kernel, *_compile(Path(scratch))]
            link_program(objects, entry / "firmware.elf", "-Wl,--no-relax", "-T", script)

    key = [
        header,
        repr((layout, image.core, image.kernel.entry, image.kernel.generator)),
        RISCV_GCC.identity(),
        code_digest("capture", "firmware.py", "target/*", "templates/firmware.ld.j2"),
        code_digest("kernels", "compile/*.py", "target/*.S"),
    ]
    elf = cached("firmware", key, build) / "firmware.elf"
    linked = read_elf(elf)
    if (used := linked.span().stop - RAM_BASE) > system.ram_bytes:
        raise _too_large(image, used, system)
    code = (image.read(region.start, len(region)) for region in constant)
    crc = zlib.crc32(b"".join((linked.sections[".firmware"].content, *code)))
    loaded = (section for name, section in linked.sections.items() if name != ".firmware.bss")
    return Firmware(
        elf=elf,
        protocol=protocol,
        layout=layout,
        job_traces=job_traces,
        segments=tuple((section.addresses.start, section.content) for section in loaded),
        start=linked.symbols["leaklab_reset"],
        identity=bytes.fromhex(image.sha256) + struct.pack("<I", crc),
        ram_bytes=used,
        pool=pool,
        register_pool=register_pool,
    )


def _pool(image: Image, start: int, read_at: int | None) -> range:
    """For the words that a simulation gives at that address, with room for rejected ones."""
    if read_at is None:
        return range(start, start)
    timeline = execute(image, example_inputs(image)).timeline
    draws = int((timeline.word_address[timeline.reads] == read_at).sum())
    return range(start, start + 4 * (2 * draws + _SPARE_WORDS) + 15 & ~15)


def _register_settings(generator: Generator, pool: range) -> str:
    """For core/board/leaklab_random_register.sv."""
    if not (registers := generator.registers):
        return "0"
    return ", ".join(map(hex, (registers[0].start, registers[-1].start, pool.start, pool.stop)))


def _require_playable(image: Image, system: System) -> None:
    taken = range(RAM_BASE, RAM_BASE + system.ram_bytes), *_PERIPHERALS
    for register in image.kernel.generator.registers:
        if not system.has_boot_loader:
            raise InputError(
                f"{image.kernel.name} reads a 'random_register', and the stock bitstream has none. "
                "Use the lab's own from `leaklab bitstream`."
            )
        if any(register.start in addresses for addresses in taken):
            raise InputError(
                f"The 'random_register' at {register.start:#x} lies in the board's RAM or its "
                "peripherals. For a capture, read it in a function, and name that in "
                "'random_functions'."
            )


def _listed(regions: Iterable[range]) -> str:
    ends = (
        f"{{(void*){region.start:#x}, (void*){region.stop:#x}}}" for region in regions if region
    )
    return ", ".join([*ends, "{0, 0}"])


def _words(content: bytes) -> str:
    return ", ".join(hex(word) for (word,) in struct.iter_unpack("<I", content))


def _embed(sections: list[Section], folder: Path) -> tuple[Path, list[tuple[int, str]]]:
    """The kernel's code and constants as an object, and where its sections go.

    The firmware itself fills the kernel's variables, before each trace.
    """
    lines, placed = [], []
    for number, section in enumerate(section for section in sections if not section.is_writable):
        (folder / f"section{number}.bin").write_bytes(section.content)
        placed.append((section.addresses.start, f".kernel{number}"))
        lines += [f'.section .kernel{number}, "a"', f'.incbin "section{number}.bin"']
    (folder / "kernel.s").write_text("\n".join(lines) + "\n")
    return assemble(folder / "kernel.s", folder / "kernel.o", f"-Wa,-I{folder}"), placed


def _compile(folder: Path) -> list[Path]:
    sources = (
        package_path("capture", "target", name)
        for name in ("start.S", "simpleserial.c", "firmware.c")
    )
    return [
        assemble(source, folder / f"{source.stem}.o", *_C_FLAGS, f"-I{folder}")
        for source in sources
    ]


def _require_in_ram(image: Image, span: range, system: System) -> None:
    if span.start < RAM_BASE or span.stop > RAM_BASE + system.ram_bytes:
        raise InputError(
            f"{image.kernel.elf} spans {span.start:#x} to {span.stop:#x}, and the board's RAM "
            f"{RAM_BASE:#x} to {RAM_BASE + system.ram_bytes:#x}. Link it for the start of that."
        )


def _require_boot_loader(system: System) -> None:
    """Setting the scope's clock resets the stock design, which then starts in the user's ELF."""
    if not system.has_boot_loader:
        raise InputError(
            "A prebuilt ELF cannot run on the stock bitstream, which restarts at a fixed address. "
            "Give the kernel's sources, or use the lab's own from `leaklab bitstream`."
        )


def _too_large(image: Image, needed: int, system: System) -> InputError:
    remedy = "Lower 'stack_bytes' in the manifest, use fewer shares, or test a smaller part"
    if system.ram_bytes < OURS.ram_bytes:
        remedy += f". The lab's own bitstream has {OURS.ram_bytes:,}"
    return InputError(
        f"{image.kernel.name} does not fit the board: with {image.code_bytes:,} bytes of code, its "
        f"data and the firmware it needs {needed:,} bytes of RAM, and there are "
        f"{system.ram_bytes:,}. {remedy}."
    )

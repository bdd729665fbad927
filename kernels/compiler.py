"""Compiles a kernel's sources, and links them with the harness."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from leaklab import _progress, _tools
from leaklab._cache import cached, package_path
from leaklab._errors import InputError
from leaklab._tools import RISCV_GCC
from leaklab.core.configs import BASE, GPIO_ADDRESS, HALT_ADDRESS, Core
from leaklab.kernels.image import Image
from leaklab.kernels.layout import TRAP_RECORD, Layout, lay_out
from leaklab.kernels.manifest import Kernel
from leaklab.kernels.source_lines import KERNEL_PREFIX, LIBRARY_PREFIX

# Without relaxation, nothing is addressed through gp, which the rewriter uses.
_TARGET = ("-march=rv32imc_zicsr_zifencei", "-mabi=ilp32", "-mno-relax", "-fno-pic")
_C = ("-O2", "-ffreestanding", "-fno-stack-protector", "-ffunction-sections")
# Toolchains ship libgcc for rv32im, and seldom for rv32imc.
_LINK = ("-march=rv32im", "-mabi=ilp32", "-nostdlib", "-static")


def compile_kernel(kernel: Kernel, core: Core = BASE) -> Image:
    """The kernel as written."""
    layout = lay_out(kernel)
    with _progress.task(f"Compiling {kernel.name}"), tempfile.TemporaryDirectory() as scratch:
        objects = [
            _compile(kernel, source, Path(scratch, f"source{number}.o"))
            for number, source in enumerate(kernel.sources)
        ]
        objects.append(_string_functions())
        elf = link(kernel, layout, core, objects, Path(scratch)).read_bytes()

    def store(entry: Path) -> None:
        (entry / "kernel.elf").write_bytes(elf)

    return Image(kernel, layout, core, cached("kernel", [elf], store) / "kernel.elf")


def assemble(source: Path, target: Path, *flags: str) -> Path:
    """For assembly of our own making, in which an error is not the user's."""
    include = f"-I{package_path('kernels', 'include')}"
    options = (*_TARGET, include, *flags)
    _tools.run([RISCV_GCC.find(), *options, "-c", source, "-o", target], f"Building {source.name}")
    return target


def link(kernel: Kernel, layout: Layout, core: Core, objects: Sequence[Path], folder: Path) -> Path:
    pointers = [buffer.address for buffer in layout.arguments] + [0] * 8
    macros = {
        "ENTRY": kernel.entry,
        "GPIO": GPIO_ADDRESS,
        "HALT": HALT_ADDRESS,
        "TRAP_RECORD": TRAP_RECORD.start,
        "STACK_TOP": layout.stack.stop,
        "SEEDS": layout.seeds.address,
        "HAS_SEEDS": int(core.has_seeds),
        **{f"A{number}": pointers[number] for number in range(8)},
    }
    harness = assemble(
        package_path("kernels", "target", "harness.S"),
        folder / "harness.o",
        *(f"-DLEAKLAB_{name}={value}" for name, value in macros.items()),
    )
    elf = folder / "kernel.elf"
    options = f"-Wl,--emit-relocs,--no-relax,--gc-sections,--defsym=leaklab_free={layout.free}"
    script = ("-T", package_path("kernels", "target", "kernel.ld"))
    done = _tools.attempt(
        [RISCV_GCC.find(), *_LINK, options, *script, harness, *objects, "-lgcc", "-o", elf]
    )
    if done.returncode == 0:
        return elf
    if f"undefined reference to `{kernel.entry}'" in done.stderr:
        raise InputError(
            f"{kernel.manifest}: no source defines the entry '{kernel.entry}'. Check its name; "
            f"it must not be static in C, and needs '.globl {kernel.entry}' in assembly."
        )
    raise InputError(f"{kernel.name} does not link:\n{_tools.complaint(done)}")


def _compile(kernel: Kernel, source: str, target: Path) -> Path:
    library = package_path("kernels")
    flags = [
        *_TARGET,
        "-g",
        f"-DLEAKLAB_SHARES={kernel.shares}",
        "-I.",
        f"-I{library / 'include'}",
        f"-I{library / 'masked' / 'include'}",
        f"-fdebug-prefix-map={library}={LIBRARY_PREFIX}",
        f"-fdebug-prefix-map={kernel.folder.resolve()}={KERNEL_PREFIX}",
    ]
    # A leading dash would make an option of the name, and a leading @ a file of options.
    name = f"./{source}" if source.startswith(("-", "@")) else source

    def gcc(*options: str | Path) -> str:
        done = _tools.attempt([RISCV_GCC.find(), *flags, name, *options], kernel.folder)
        if done.returncode != 0:
            RISCV_GCC.version()
            raise InputError(
                f"{kernel.folder / source} does not compile:\n{_tools.complaint(done)}"
            )
        return done.stdout

    def build(entry: Path) -> None:
        gcc(*_C, "-c", "-o", entry / "source.o")

    # Compiling C is the slow step. Its preprocessed text is all that it depends on, unless inline
    # assembly reads files too.
    text = gcc(*_C, "-E") if source.endswith(".c") else None
    if text is None or ".include" in text or ".incbin" in text:
        gcc(*_C, "-c", "-o", target)
    else:
        entry = cached("object", [RISCV_GCC.identity(), *flags, *_C, text], build)
        shutil.copyfile(entry / "source.o", target)
    return target


def _string_functions() -> Path:
    source = package_path("kernels", "target", "string.c")
    # GCC would otherwise turn each loop into a call to the function itself.
    flags = [*_C, "-fno-tree-loop-distribute-patterns"]

    def build(entry: Path) -> None:
        assemble(source, entry / "string.o", *flags)

    key = [RISCV_GCC.identity(), *_TARGET, *flags, source.read_text()]
    return cached("object", key, build) / "string.o"

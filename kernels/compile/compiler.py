"""Compiles a kernel's sources, and links them with the harness."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from leaklab import _progress, _tools
from leaklab._cache import cached, code_digest, package_path
from leaklab._errors import InputError
from leaklab._tools import CLANG, RISCV_GCC
from leaklab.core.configs import BASE, Core, Registers
from leaklab.core.isa import RV32IMC, Isa
from leaklab.kernels.compile import lto
from leaklab.kernels.compile.call import REGISTERS
from leaklab.kernels.compile.compute_macros import header_flags
from leaklab.kernels.compile.elf import CONSTRUCTORS, Program, has_thread_data, read_elf
from leaklab.kernels.compile.errors import TRACED_SYMBOLS, compile_error, require_linked
from leaklab.kernels.compile.generator import (
    function_addresses,
    harness_macros,
    require_replaceable,
    with_weak_functions,
)
from leaklab.kernels.compile.image import Image
from leaklab.kernels.compile.joins import MARKER_PREFIX, SPACED_FLAGS, settle_joins
from leaklab.kernels.compile.layout import Layout, lay_out
from leaklab.kernels.compile.prebuilt import place_harness
from leaklab.kernels.compile.source_lines import KERNEL_PREFIX, LIBRARY_PREFIX
from leaklab.kernels.compile.stale_lines import with_own_lines
from leaklab.kernels.compile.toolchain import COMPILERS, libraries, target_flags
from leaklab.kernels.manifest.generator import Generator
from leaklab.kernels.manifest.kernel import Kernel

_C = ("-O2", "-ffreestanding", "-fno-stack-protector", "-ffunction-sections")
_LINK = ("-nostdlib", "-static")
_ASSEMBLER_INCLUDE = re.compile(r'\.(?:include|incbin)\s+\\?"([\w ./-]+)')
_CONSTRUCTORS_LEFT_OUT = re.compile(r"'\.(init_array|preinit_array|ctors)\b")
_JAL_REACH = (1 << 20) - 1024


def compile_kernel(kernel: Kernel, core: Core = BASE) -> Image:
    """The kernel as written, for this core with the compute extension that the kernel asks for."""
    core = core.computing(kernel.isa.compute)
    kernel = replace(kernel, isa=core.isa)
    with _progress.task(f"Compiling {kernel.name}"), tempfile.TemporaryDirectory() as scratch:
        if kernel.elf:
            return _with_harness(kernel, kernel.folder / kernel.elf, core, Path(scratch))
        layout = lay_out(kernel)
        objects = [
            compile_source(kernel, source, Path(scratch, f"source{number}.o"))
            for number, source in enumerate((*kernel.sources, *kernel.support))
        ]
        if bitcode := [path for path in objects if lto.is_bitcode(path.read_bytes())]:
            merged = lto.merge(bitcode, code_flags(kernel), Path(scratch, "merged.o"))
            objects = [merged, *(path for path in objects if path not in bitcode)]
        elf = link(kernel, layout, core, [*objects, runtime(kernel)], Path(scratch))
        require_replaceable(kernel, elf)
        return Image(kernel, layout, core, kept(elf))


def kept(elf: Path) -> Path:
    content = elf.read_bytes()

    def store(entry: Path) -> None:
        (entry / "kernel.elf").write_bytes(content)

    return cached("kernel", [content], store) / "kernel.elf"


def _with_harness(kernel: Kernel, elf: Path, core: Core, folder: Path) -> Image:
    program = read_elf(elf)
    require_replaceable(kernel, elf)
    layout, core = place_harness(kernel, program, core)
    known = {kernel.entry: program.symbols[kernel.entry]}
    harness = link(kernel, layout, core, [], folder, known, program_flags(program, layout, kernel))
    return Image(kernel, layout, core, kept(elf), harness=harness)


def program_flags(program: Program, layout: Layout, kernel: Kernel) -> list[str]:
    """What the harness must know of a program that is linked already."""
    gp = program.symbols.get("__global_pointer$", 0) if kernel.elf else 0
    is_far = abs(program.symbols[kernel.entry] - layout.origin) >= _JAL_REACH
    return [f"-DLEAKLAB_GP={gp}", f"-DLEAKLAB_TP={program.tp}", f"-DLEAKLAB_FAR={is_far:d}"]


def assemble(source: Path, target: Path, *flags: str, isa: Isa = RV32IMC) -> Path:
    """For assembly of our own making, in which an error is not the user's."""
    include = f"-I{package_path('kernels', 'include')}"
    options = (*target_flags(isa=isa), include, *flags)
    _tools.run([RISCV_GCC.find(), *options, "-c", source, "-o", target], f"Building {source.name}")
    return target


def link_program(objects: Sequence[Path], target: Path, *flags: str | Path) -> Path:
    """Likewise for objects of our own making."""
    command = [RISCV_GCC.find(), *target_flags(), *_LINK, *flags, *objects, "-o", target]
    _tools.run(command, f"Linking {target.name}")
    return target


def assemble_harness(
    entry: str, layout: Layout, core: Core, folder: Path, *flags: str, pool: int | None = None
) -> Path:
    call = layout.call
    passing = [*call.passing(lambda register, value: [f"li {register}, {value}"])]
    passing += [f"li a{number}, 0" for number in range(len(call.parameters), REGISTERS)]
    macros = {
        "ENTRY": entry,
        "GPIO": core.trigger_address,
        "HALT": core.halt_address,
        "TRAP_RECORD": layout.trap_record.start,
        "STACK_TOP": layout.stack.stop,
        "SEEDS": layout.seeds.address,
        "HAS_SEEDS": int(core.has_seeds),
        "ISOLATED": int(core.registers is Registers.ISOLATED),
        "HAS_CSRS": int(core.isa.has_csrs),
        **harness_macros(layout, pool),
        "PASS_ARGUMENTS": "; ".join(passing),
        "PASSES_VALUES": int(call.loads_values),
        "RETURNED": call.returned or 0,
    }
    options = [*(f"-DLEAKLAB_{name}={value}" for name, value in macros.items()), *flags]

    def build(entry: Path) -> None:
        source = package_path("kernels", "target", "harness.S")
        assemble(source, entry / "harness.o", *options, isa=core.isa)

    ours = code_digest("kernels", "target/*.*", "include/*")
    key = [RISCV_GCC.identity(), ours, *target_flags(isa=core.isa), *options]
    return Path(shutil.copy(cached("object", key, build) / "harness.o", folder))


def link(
    kernel: Kernel,
    layout: Layout,
    core: Core,
    objects: Sequence[Path],
    folder: Path,
    symbols: Mapping[str, int] = {},
    harness_flags: Sequence[str] = (),
    *,
    whole: bool = False,
) -> Path:
    """A `whole` link keeps what the entry does not need, whatever that lacks, and leaves a map."""
    harness = assemble_harness(kernel.entry, layout, core, folder, *harness_flags)
    elf = folder / "kernel.elf"
    defined = {"leaklab_origin": layout.origin, "leaklab_free": layout.free, **symbols}
    defined |= function_addresses(kernel, layout)  # which win over any source's own
    options = ["--emit-relocs", "--no-relax"]
    options += [f"--defsym={name}={address}" for name, address in defined.items()]
    if whole:
        options += ["--unresolved-symbols=ignore-all", f"-Map={elf.with_suffix('.map')}"]
    else:
        options += ["--gc-sections", "--print-gc-sections"]
    options += [f"--trace-symbol={name}" for name in TRACED_SYMBOLS]
    passed = [word for option in options for word in ("-Xlinker", option)]
    script = ("-T", package_path("kernels", "target", "kernel.ld"))
    inputs: list[str | Path] = [
        harness,
        "-Wl,--start-group",
        *objects,
        *libraries(core.isa).archives,
        "-Wl,--end-group",
    ]
    flags = (*code_flags(replace(kernel, isa=core.isa)), *_LINK, *passed)
    done = _tools.attempt([RISCV_GCC.find(), *flags, *script, *inputs, "-o", elf])
    require_linked(kernel, done, None if whole else elf)
    if CONSTRUCTORS not in symbols and _CONSTRUCTORS_LEFT_OUT.search(done.stdout + done.stderr):
        symbols = {**symbols, CONSTRUCTORS: 0}
        return link(kernel, layout, core, objects, folder, symbols, harness_flags, whole=whole)
    if not harness_flags and has_thread_data(elf):
        harness_flags = program_flags(read_elf(elf), layout, kernel)
        return link(kernel, layout, core, objects, folder, symbols, harness_flags, whole=whole)
    return elf


def code_flags(kernel: Kernel) -> list[str]:
    """With -flto, GCC makes the code as it links."""
    chosen = [
        flag for flag in kernel.flags if re.match("-O" if _is_clang(kernel) else "-[Ofm]", flag)
    ]
    return [*target_flags(isa=kernel.isa), *_C, *chosen, *_debug_flags(kernel)]


def _is_clang(kernel: Kernel) -> bool:
    return COMPILERS[kernel.compiler] is CLANG


def _flags(kernel: Kernel) -> list[str]:
    library = package_path("kernels")
    return [
        *target_flags(COMPILERS[kernel.compiler], kernel.isa),
        *_C,
        f"-DLEAKLAB_SHARES={kernel.shares}",
        "-I.",
        f"-I{library / 'include'}",
        f"-I{library / 'masked' / 'include'}",
        *header_flags(kernel.isa.compute),
        *kernel.flags,
        *libraries().include_flags,
        *_debug_flags(kernel),
    ]


def _debug_flags(kernel: Kernel) -> list[str]:
    return [
        f"-fdebug-prefix-map={package_path('kernels')}={LIBRARY_PREFIX}",
        f"-fdebug-prefix-map={kernel.folder.resolve()}={KERNEL_PREFIX}",
        "-g",  # changes no code, and markers need it whatever the manifest says
        "-gdwarf-4",  # given version 5, addr2line takes a header's lines for the source's
    ]


def _compile(kernel: Kernel, source: str, *options: str | Path) -> str:
    compiler = COMPILERS[kernel.compiler]
    # A leading dash would make an option of the name, and a leading @ a file of options.
    name = f"./{source}" if source.startswith(("-", "@")) else source
    done = _tools.attempt([compiler.find(), *_flags(kernel), name, *options], kernel.folder)
    if done.returncode != 0:
        compiler.version()
        raise compile_error(kernel, source, done)
    return done.stdout


def files_read(kernel: Kernel) -> list[Path]:
    """The sources and all that they include, without the toolchain's own headers."""
    names = list(kernel.sources)
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch, "compiler.d"), Path(scratch, "assembler.d")
        for source in kernel.sources:
            if not source.endswith((".o", ".a")):
                listing = ["-MMD", f"-MF{rules[0]}"]
                if not _is_clang(kernel):
                    listing += ["-Xassembler", f"--MD={rules[1]}", "-fno-lto"]
                _compile(kernel, source, *listing, "-c", "-o", Path(scratch, "source.o"))
                names += [name for rule in rules if rule.exists() for name in _prerequisites(rule)]
    # Clang's assembler does not tell what it reads.
    folders = [flag[2:] for flag in _flags(kernel) if flag.startswith("-I")]
    for name in names if _is_clang(kernel) else ():  # they grow meanwhile
        for included in _ASSEMBLER_INCLUDE.findall((kernel.folder / name).read_text("latin-1")):
            found = (str((kernel.folder / folder / included).resolve()) for folder in folders)
            names += [path for path in found if path not in names and Path(path).is_file()]
    paths = dict.fromkeys((kernel.folder / name).resolve() for name in names)
    return [path for path in paths if path.is_file()]


def _prerequisites(rule: Path) -> list[str]:
    text = rule.read_text("utf-8", "surrogateescape").replace("\\\n", " ").partition(": ")[2]
    words = re.findall(r"(?:\\.|\S)+", text)
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words]


def compile_source(kernel: Kernel, source: str, target: Path) -> Path:
    if source.endswith((".o", ".a")):
        return (kernel.folder / source).absolute()
    content = (compiled := _object_of(kernel, source, target)).read_bytes()
    # In Clang's assembler, a source can turn the relocations of its jumps off.
    has_relocations = source.endswith(".c") or not _is_clang(kernel)
    if MARKER_PREFIX.encode() in content and has_relocations and not lto.is_intermediate(content):
        spaced = replace(kernel, flags=(*kernel.flags, *SPACED_FLAGS))
        with suppress(InputError):  # such as for a short branch that no longer reaches
            settle_joins(compiled, _object_of(spaced, source, target.with_suffix(".spaced.o")))
    return compiled


def _object_of(kernel: Kernel, source: str, target: Path) -> Path:
    run = partial(_compile, kernel, source)
    if not source.endswith(".c") and (plain := with_own_lines(kernel.folder, source)):
        (copy := target.with_suffix(Path(source).suffix)).write_text(
            plain, "utf-8", "surrogateescape"
        )
        _compile(kernel, str(copy), f"-iquote{Path(source).parent}", "-c", "-o", target)
        return target

    def build(entry: Path) -> None:
        run("-c", "-o", entry / "source.o")

    # Compiling C is the slow step. Its preprocessed text is all that it depends on, unless inline
    # assembly reads files too.
    text = run("-E") if source.endswith(".c") else None
    if text is None or ".include" in text or ".incbin" in text:
        run("-c", "-o", target)
    else:
        identity = COMPILERS[kernel.compiler].identity()
        entry = cached("object", [identity, *_flags(kernel), text], build)
        shutil.copyfile(entry / "source.o", target)
    ordinary = target
    if text and kernel.generator.functions and lto.is_intermediate(target.read_bytes()):
        without = replace(kernel, flags=(*kernel.flags, "-fno-lto"), generator=Generator())
        ordinary = _object_of(without, source, target.with_suffix(".ordinary.o"))
    if text is not None and (weakened := with_weak_functions(kernel, ordinary)):
        return _object_of(weakened, source, target)
    return target


def runtime(kernel: Kernel) -> Path:
    source = package_path("kernels", "target", "runtime.c")
    flags = [*_C, "-fdata-sections", f"-DHEAP_BYTES={kernel.heap_bytes}"]
    flags += ["-fno-ipa-icf", *libraries().include_flags]

    def build(entry: Path) -> None:
        assemble(source, entry / "runtime.o", *flags, isa=kernel.isa)

    key = [RISCV_GCC.identity(), *target_flags(isa=kernel.isa), *flags, source.read_text()]
    return cached("object", key, build) / "runtime.o"

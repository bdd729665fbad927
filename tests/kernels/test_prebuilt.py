"""Firmware that is linked already, with flash and RAM far apart."""

import subprocess

import pytest

import leaklab
from leaklab._tools import RISCV_GCC
from leaklab.kernels.compile.elf import read_elf
from leaklab.kernels.isa.foreign import describe_foreign
from support.engines import assert_engines_agree
from support.kernels import CLEAN_COPY, write_kernel

SCRIPT = """
MEMORY {{ flash : ORIGIN = {flash}, LENGTH = 2M  ram : ORIGIN = {ram}, LENGTH = 1M }}
SECTIONS {{
  .vectors : {{ KEEP(*(.vectors)) }} > flash
  .text : {{ *(.text*) *(.rodata*) *(.srodata*) }} > flash
  .data : {{ *(.first) __global_pointer$ = . + 0x800; *(.sdata* .data*) }} > ram AT > flash
  .fast : {{ *(.fast) }} > ram AT > flash
  .tdata : {{ *(.tdata*) }} > ram AT > flash
  .tbss : {{ *(.tbss*) }} > ram
  .bss : {{ *(.sbss* .bss*) }} > ram
  .stack (NOLOAD) : {{ . += {stack}; stack_top = .; }} > ram
  data_in_flash = LOADADDR(.data);
}}"""
# The first variable and the vector table are at the same offset in their mebibytes.
FIRMWARE = """
void kernel();
extern char stack_top[];
extern const unsigned data_in_flash[];
const void* const vectors[] __attribute__((section(".vectors"))) = {stack_top, kernel};
volatile unsigned first __attribute__((section(".first"))) = 0x100;
volatile unsigned small = 0x20, zeroed;
__thread volatile unsigned mine = 0x3000, blank;
static const unsigned char table[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
__attribute__((section(".fast"), noipa)) unsigned in_ram(unsigned x) { return x ^ small; }
void kernel(volatile unsigned* x, volatile unsigned* r, volatile unsigned* y) {
  first = 0x40000;
  blank += 0x500000;
  unsigned share = x[0];
  y[0] = in_ram(share ^ share & 15 ^ table[share & 15]) ^ first ^ zeroed ^ mine ^ blank;
  y[1] = r[0];
  r[1] = r[2];
  share = x[1];
  BETWEEN;
  y[1] = share ^ data_in_flash[0] ^ (*(void* volatile*)vectors != stack_top);
}"""
REFERENCE = "reference = lambda x: (int.from_bytes(x, 'little') ^ 0x543120).to_bytes(4, 'little')"
MICROCONTROLLER = {"flash": 0x0800_0000, "ram": 0x2000_0000}
AT_THE_TRIGGER = {"flash": 0x2000_0000, "ram": 0x8000_0000}
RARER_MAPS = [
    AT_THE_TRIGGER,
    {"flash": 0x1000_0000, "ram": 0xFFF0_0000},
    {"flash": 0, "ram": 0x10_0000},
    {"flash": 0x800F_FFC0, "ram": 0x2_0000},
]


def gcc(folder, *arguments, march="rv32imc"):
    target = [f"-march={march}", "-mabi=ilp32", "-O2", "-g", "-nostdlib", "-Wl,-e,0"]
    subprocess.run([RISCV_GCC.find(), *target, *arguments], cwd=folder, check=True)


def firmware(folder, between="", *flags, stack="2K", script=SCRIPT, **memory):
    kernel = write_kernel(folder, c=FIRMWARE.replace("BETWEEN", between), reference=REFERENCE)
    (folder / "link.ld").write_text(script.format(stack=stack, **memory or MICROCONTROLLER))
    gcc(folder, "kernel.c", "-Tlink.ld", "-Wl,--no-warn-rwx-segments", *flags, "-o", "a.elf")
    kernel.write_text(kernel.read_text().replace('sources = ["kernel.c"]', 'elf = "a.elf"'))
    return kernel


@pytest.mark.parametrize(
    "memory", [MICROCONTROLLER, *(pytest.param(m, marks=pytest.mark.long) for m in RARER_MAPS)]
)
def test_flash_and_ram_anywhere(tmp_path, memory):
    sound = firmware(tmp_path / "sound", stack="1000K", **memory)
    assert leaklab.run(sound, inputs={"x": b"abcd"}).matches_reference
    assert leaklab.prove(sound, model="values").verdict == "proved"
    flawed = firmware(tmp_path / "flawed", "r[3] = share ^ x[0]", stack="1000K", **memory)
    result = leaklab.check(flawed, model="values", traces=2000)
    assert (result.verdict, result.proof) == ("leak", "leak")
    assert "r[3] = share ^ x[0];" in {leak.source_text for leak in result.leaks}


@pytest.mark.long
@pytest.mark.parametrize("memory", [MICROCONTROLLER, AT_THE_TRIGGER])
def test_both_engines_run_it_alike(tmp_path, memory):
    assert_engines_agree(firmware(tmp_path, **memory), "plain", range(64))


@pytest.mark.parametrize(
    ("access", "error"),
    [
        ("*(volatile int*)0x20100000 = 1", "store to 0x20100000, where there is no memory"),
        ("*(volatile int*)0x40000000", "load from 0x40000000, where there is no memory"),
        ("*(volatile int*)0x08000000 = 1", "writes to 0x8000000 .* outside its memory"),
        ("*(volatile int*)0x20080000", "reads from 0x20080000 .* outside its memory"),
    ],
)
def test_no_other_address_reaches_its_memory(tmp_path, access, error):
    with pytest.raises(leaklab.InputError, match=error):
        leaklab.run(firmware(tmp_path, access), inputs={"x": bytes(4)})


def test_maps_that_cannot_be_simulated(tmp_path):
    overlay = SCRIPT.replace(".fast :", ".fast ORIGIN(ram) :")
    with pytest.raises(leaklab.InputError, match=r"\.data.* and \.fast .* both lie at 0x"):
        leaklab.check(firmware(tmp_path, "", "-Wl,--no-check-sections", script=overlay))
    many = "".join(f".far{n} {n << 28:#x} : {{{{ LONG(1) }}}} " for n in range(3, 9))
    with pytest.raises(leaklab.InputError, match="in 8 aligned mebibytes"):
        leaklab.check(firmware(tmp_path, script=SCRIPT.replace("data_in", f"{many} data_in")))


FOREIGN = {
    "A": "amoadd.w a0, a1, (a2); lr.w a0, (a1)",
    "F": "fadd.s f1, f2, f3; flw f1, 1024(a0); c.fsw f8, 0(a0); fmadd.s f1, f2, f3, f4; frcsr a0",
    "D": "fmul.d f1, f2, f3; fsd f1, 512(a0); c.fld f8, 0(a0); fcvt.s.d f1, f2; c.fsdsp f1, 8(sp)",
    "Zfh": "flh f1, 0(a0); fadd.h f1, f2, f3",
    "V": "vsetvli a0, a1, e8; vle32.v v1, (a0); vxor.vv v1, v2, v3; csrr a0, vlenb",
    "Zba": "sh1add R; sh2add R; sh3add R",
    "Zbb": "andn R; orn R; xnor R; rol R; ror R; rori I; rev8 U; zext.h U; clz U; ctz U; cpop U;"
    "sext.b U; sext.h U; orc.b U; min R; minu R; max R; maxu R",
    "Zbc": "clmul R; clmulh R; clmulr R",
    "Zbs": "bclr R; bclri I; bext R; bexti I; binv R; binvi I; bset R; bseti I",
    "Zbkb": "pack R; packh R; brev8 U; zip U; unzip U; ror R",
    "Zbkx": "xperm4 R; xperm8 R",
    "Zkne": "aes32esi R, 1; aes32esmi R, 3",
    "Zknd": "aes32dsi R, 2; aes32dsmi R, 0",
    "Zknh": "sha256sig0 U; sha256sum1 U; sha512sig0h R; sha512sum0r R",
    "Zksed": "sm4ed R, 1; sm4ks R, 2",
    "Zksh": "sm3p0 U; sm3p1 U",
    "Zkr": "csrrw a0, seed, zero",
    # As LLVM assembles c.lbu and c.not, cm.push and cm.mvsa01, cm.jt, and czero.eqz.
    "Zcb": ".2byte 0x8188; .2byte 0x9d75",
    "Zcmp": ".2byte 0xb842; .2byte 0xac26",
    "Zcmt": ".2byte 0xa006",
    "Zicond": ".4byte 0x0ec5d533",
}


def test_each_extension_is_named_as_the_assembler_encodes_it(tmp_path):
    cases = [(name, text.strip()) for name, texts in FOREIGN.items() for text in texts.split(";")]
    operands = {" R": " a0, a1, a2", " I": " a0, a1, 7", " U": " a0, a1"}
    source = "".join(f".balign 4, 0\n{text}\n" for _, text in cases) + ".balign 4, 0\n"
    for short, written in operands.items():
        source = source.replace(short, written)
    (tmp_path / "all.s").write_text(source)
    gcc(tmp_path, "all.s", march="rv32gcv_zfh_zba_zbb_zbc_zbs_zk_zks")
    code = read_elf(tmp_path / "a.out").sections[".text"].content
    for number, (extension, text) in enumerate(cases):
        words = describe_foreign(int.from_bytes(code[4 * number :][:4], "little")).split()
        assert extension in [word.rstrip(",") for word in words], text
        assert words[2] in ("an", text.split()[0]) or text.startswith(".")
    assert describe_foreign(0) is describe_foreign(0xFFFF_FFFF) is None


@pytest.mark.parametrize(
    ("instruction", "named"),
    [
        ("ror a3, a3, a4", "ror of the extension Zbb or Zbkb, .*--ext zbb or --ext zbkb"),
        (".2byte 0x8188", "extension Zcb, .*-march=rv32imc"),
    ],
)
def test_an_instruction_that_the_core_lacks(tmp_path, instruction, named):
    extra = 'cflags = ["-march=rv32imc_zbb"]'
    kernel = write_kernel(tmp_path, f"{instruction}; {CLEAN_COPY}", extra=extra)
    with pytest.raises(leaklab.InputError, match=f"illegal instruction.*{named}"):
        leaklab.check(kernel)

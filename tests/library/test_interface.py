"""The library has the symbols, sections and unwind information of the sources, and no more."""

import subprocess

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

import leaklab
from support import firmware
from support.kernels import write_kernel

SOURCE = """
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
extern uint32_t elsewhere, optional __attribute__((weak));
uint32_t rand32(void), helper(uint32_t);
void copy_word(volatile uint32_t*, const volatile uint32_t*);
uint32_t calls, common __attribute__((common)), aligned[4] __attribute__((aligned(64))) = {1, 2};
const char greeting[] = "hello";
static uint32_t same_name = 5;
__attribute__((visibility("hidden"))) int hidden(void) { return same_name++; }
__attribute__((weak)) int replaceable(void) { return 1; }
__attribute__((section(".fast"))) int fast(void) { return replaceable() + elsewhere + !&optional; }
int other_name(void) __attribute__((alias("fast")));
int (*pointer)(void) = fast;
int sum(int n, ...) {
  va_list list;
  va_start(list, n);
  int total = 0;
  while (n--) total += va_arg(list, int);
  return total;
}
void kernel(const uint32_t* x, const uint32_t* r, uint32_t* y) {
  volatile uint32_t size = 8, t[2];
  memcpy((void*)t, x, size);
  uint32_t first = t[0], second = t[1], mask = rand32();
  t[0] = first ^ mask;
  t[1] = second ^ mask;
  copy_word(y, t);
  copy_word(y + 1, t + 1);
  memset((void*)t, calls++, size);
}
"""
SECOND = "static int same_name = 70;\nint helper(int a) { return same_name++ + a; }\n"
SUPPORT = """
static unsigned state = 1;
unsigned rand32(void) { return state *= 69069; }
void copy_word(volatile unsigned* to, const volatile unsigned* from) { *to = *from; }
"""
MAIN = """
void kernel(const uint32_t*, const uint32_t*, uint32_t*);
int fast(void), other_name(void), hidden(void), helper(int), sum(int, ...);
extern int (*pointer)(void);
extern uint32_t aligned[4];
uint32_t elsewhere = 20, results[8];
int replaceable(void) { return 300; }
uint32_t rand32(void) { return 0xff; }
void copy_word(volatile uint32_t* to, const volatile uint32_t* from) { *to = *from; }
int main(void) {
  kernel((const uint32_t[]){1, 2}, 0, results);
  results[2] = fast();
  results[3] = pointer == fast && pointer == other_name;
  results[4] = hidden() + helper(1000);
  results[5] = sum(10, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
  volatile uintptr_t address = (uintptr_t)aligned;
  results[6] = address % 64;
}
"""


def symbols_of(*objects):
    """The global ones, with what a linker sees of each."""
    defined, wanted = {}, set()
    for path in objects:
        with path.open("rb") as file:
            elf = ELFFile(file)
            for symbol in elf.get_section_by_name(".symtab").iter_symbols():
                binding, kind, place = *symbol["st_info"].values(), symbol["st_shndx"]
                if place == "SHN_UNDEF":
                    wanted.add((symbol.name, binding))
                elif binding != "STB_LOCAL":
                    section = elf.get_section(place).name if isinstance(place, int) else place
                    size = bool(symbol["st_size"]) if kind == "STT_FUNC" else symbol["st_size"]
                    defined[symbol.name] = (
                        binding,
                        kind,
                        symbol["st_other"]["visibility"],
                        section,
                        size,
                    )
    return defined, {pair for pair in wanted if pair[0] and pair[0] not in defined}


@pytest.fixture(scope="module")
def hardened(tmp_path_factory):
    """The folder, with the objects of the sources and of the library, and the result."""
    folder = tmp_path_factory.mktemp("interface")
    manifest = write_kernel(folder, c=SOURCE, extra='support = ["support.c"]', model=None)
    (folder / "second.c").write_text(SECOND)
    (folder / "support.c").write_text(SUPPORT)
    options = (*firmware.TARGET, "-O2", "-ffreestanding", "-ffunction-sections", "-c")
    firmware.gcc(*options, *firmware.libraries().include_flags, "kernel.c", "second.c", cwd=folder)
    subprocess.run(
        [firmware.gcc("-print-prog-name=ar"), "rcs", "lib.a", "second.o"], cwd=folder, check=True
    )
    manifest.write_text(manifest.read_text().replace('"kernel.c"', '"kernel.c", "lib.a"'))
    result = leaklab.harden(manifest, output=folder / "out", traces=5000)
    firmware.gcc(*options, result.assembly, "-o", folder / "library.o")
    return folder, result


def test_the_same_symbols_are_defined_and_the_same_left_open(hardened):
    folder, result = hardened
    defined, wanted = symbols_of(folder / "kernel.o", folder / "second.o")
    # Only these two handle shares, so only they are copied in, under names of the library's own.
    copied = {("memcpy", "STB_GLOBAL"), ("copy_word", "STB_GLOBAL")}
    assert symbols_of(folder / "library.o") == (defined, wanted - copied)
    assert (
        copied | {("rand32", "STB_GLOBAL"), ("memset", "STB_GLOBAL"), ("optional", "STB_WEAK")}
        <= wanted
    )
    assert "69069" not in result.assembly.read_text()
    assert [note.split()[0] for note in result.notes if "no guard" in note] == ["sum"]


@pytest.mark.parametrize("linker", ["ld", "lld"])
def test_it_links_in_place_of_all_the_sources(hardened, tmp_path, linker):
    results = firmware.link(tmp_path, MAIN, hardened[1].assembly, linker=linker).on_unicorn()
    words = [int.from_bytes(results[at : at + 4], "little") for at in range(0, 28, 4)]
    assert words == [0xFE, 0xFD, 321, 1, 1075, 55, 0]


def test_its_own_manifest_still_finds_the_support(hardened):
    assert leaklab.check(hardened[1].manifest, traces=2000).proof == "proved"


def test_a_debugger_can_unwind_from_every_instruction(hardened, tmp_path):
    """At each, the rules must give the sp and the return address of the innermost call."""
    linked = firmware.link(tmp_path, MAIN, hardened[1].assembly)
    with linked.program.elf.open("rb") as file:
        entries = ELFFile(file).get_dwarf_info().CFI_entries()
        rules = {}
        for entry in (entry for entry in entries if isinstance(entry, FDE)):
            rows, start = entry.get_decoded().table, entry["initial_location"]
            for pc in range(start, start + entry["address_range"], 2):
                rules[pc] = [row for row in rows if row["pc"] <= pc][-1]
    calls, checked = [], []

    def look(pc, size, register, word):
        while calls and calls[-1][0] == pc:
            calls.pop()
        if pc in rules:
            frame, saved = rules[pc]["cfa"], rules[pc].get(1)
            top = register(frame.reg) + frame.offset
            in_memory = saved is not None and saved.type == "OFFSET"
            checked.append((word(top + saved.arg) if in_memory else register(1), top) == calls[-1])
        code = word(pc)
        is_short_call = code & 0xE003 == 0x2001 or (code & 0xF07F == 0x9002 and code & 0xF80)
        if code & 0xFFF in (0xEF, 0xE7) or is_short_call:
            calls.append((pc + size, register(2)))

    linked.on_unicorn(look)
    assert len(checked) > 300
    assert all(checked)


def test_support_with_variables_of_its_own_that_handles_shares_is_refused(tmp_path):
    source = (
        "void keep(unsigned); void kernel(unsigned* x, unsigned* r, unsigned* y) { keep(*y = *x); }"
    )
    manifest = write_kernel(tmp_path, c=source, extra='support = ["support.c"]')
    (tmp_path / "support.c").write_text(
        "static volatile unsigned kept; void keep(unsigned a) { kept = a; }"
    )
    with pytest.raises(leaklab.InputError, match=r"support.c handles shares.*Move it to 'sources'"):
        leaklab.harden(manifest, output=tmp_path / "out")


def test_code_that_needs_seeds_does_not_link_without_them(tmp_path):
    body = """addi sp, sp, -16; lw t0, 0(a0); sec.sw t0, sp, 0, 1; sec.lw t1, sp, 0, 1; sw t1, 0(a2)
        lw t0, 4(a0); sw t0, 4(a2); addi sp, sp, 16"""
    kernel = write_kernel(tmp_path, body, extra="caller_sets_seeds = true", model=None)
    result = leaklab.harden(kernel, "ise-latency", output=tmp_path / "out", traces=5000)
    assert result.needs_seeds
    assert "leaklab_set_seeds(void)" in result.assembly.read_text().partition("\n\n")[0]
    main = (
        "void kernel(); uint32_t results[3]; int main(void) { kernel((int[]){1, 2}, 0, results); }"
    )
    with pytest.raises(AssertionError, match="undefined reference to `leaklab_set_seeds"):
        firmware.link(tmp_path / "without", main, result.assembly)
    main += 'void leaklab_set_seeds(void) { __asm__("csrw 0x801, sp"); results[2]++; }'
    results, _ = firmware.link(tmp_path / "with", main, result.assembly).on_rtl("ise-latency")
    assert results[::4] == bytes([1, 2, 1])


@pytest.mark.parametrize("before", ["", "y[0] = x[0]; y[0] = x[1];"], ids=["quiet", "leaking"])
def test_an_entry_that_only_the_test_needs_stays_outside(tmp_path, before):
    source = "void copy(volatile unsigned* x, volatile unsigned* y) { y[0] = x[0]; y[1] = x[1]; }"
    manifest = write_kernel(tmp_path, c=source, extra='support = ["glue.c"]', model=None)
    (tmp_path / "glue.c").write_text(f"""void copy(volatile unsigned*, volatile unsigned*);
        void kernel(volatile unsigned* x, unsigned* r, volatile unsigned* y) {{
          {before} copy(x, y); copy(x, y); __asm__(""); }}""")
    result = leaklab.harden(manifest, output=tmp_path / "out", traces=2000)
    if before:
        assert "not part of the output" in result.reason
    else:
        assert (result.exported, result.proof.verdict) == (("copy",), "proved")

"""The library and the code around it: calls out, jumps through registers, and what others see."""

import re

import pytest

import leaklab
from support import firmware
from support.kernels import write_kernel

COPY = "void kernel(const unsigned* x, unsigned* r, unsigned* y) { y[0] = x[0]; y[1] = x[1]; }\n"
MAIN = "uint32_t results[4], x[2] = {{0x1234, 0x9abc}}; {} int main(void) {{ {} }}"


def hardened(folder, source, **others):
    manifest = write_kernel(folder, c=source, model=None, extra=others.pop("extra", ""))
    for name, text in others.items():
        (folder / name.replace("_", ".")).write_text(text)
    if "more_S" in others:
        manifest.write_text(manifest.read_text().replace('"kernel.c"', '"kernel.c", "more.S"'))
    result = leaklab.harden(manifest, output=folder / "out", traces=1000)
    assert result, result.reason
    return result


def results(folder, declarations, calls, *sources):
    return firmware.link(folder, MAIN.format(declarations, calls), *sources).on_unicorn()


@pytest.mark.parametrize("arguments", ["", "1, 2, 3, 4, 5, 6, 7, 8, 9, 10"])
def test_no_share_is_in_a_register_at_a_call_through_a_pointer(tmp_path, arguments):
    source = f"""extern unsigned (*draw)();
        void kernel(const volatile unsigned* x, unsigned* r, unsigned* y) {{
          unsigned a = x[0], b = x[1], m = draw({arguments}); y[0] = a ^ m; y[1] = b ^ m; }}"""
    parameters = ", ".join(f"int {name}" for name in "abcdefghij") if arguments else "void"
    support = f"""unsigned drawn({parameters}) {{ return {"7 * i + j" if arguments else 5}; }}
        unsigned (*draw)() = drawn;"""
    result = hardened(tmp_path, source, extra='support = ["rng.c"]', rng_c=support)
    main = MAIN.format("void kernel();", "kernel(x, 0, results);")
    outputs, held = [], []
    for code in (tmp_path / "kernel.c", result.assembly):
        linked, seen = firmware.link(tmp_path / code.suffix[1:], main, code, tmp_path / "rng.c"), []

        def look(pc, _size, register, _word, linked=linked, seen=seen):
            if pc == linked.program.symbols["drawn"]:
                seen += map(register, range(32))

        outputs.append(linked.on_unicorn(look))
        held.append({0x1234, 0x9ABC} & set(seen))
    assert (outputs[0], held) == (outputs[1], [{0x1234, 0x9ABC}, set()])


def test_a_jump_through_a_register_passes_on_its_stack_arguments(tmp_path):
    jump = ".globl jump; jump: lui t1, %hi(last); addi t1, t1, %lo(last); jr t1\n"
    last = "int last(int a, int b, int c, int d, int e, int f, int g, int h, int i) { return i; }"
    result = hardened(tmp_path, COPY, extra='support = ["last.c"]', more_S=jump, last_c=last)
    call = "results[0] = jump(1, 2, 3, 4, 5, 6, 7, 8, 77);"
    assert results(tmp_path, "int jump();", call, result.assembly, tmp_path / "last.c")[0] == 77


def test_others_see_what_the_source_wrote_and_where_it_asked(tmp_path):
    source = f"""{COPY} volatile unsigned state = 1;
        void step(unsigned a) {{ state = a | 1; }}
        __attribute__((aligned(64))) int sized(int n) {{
          volatile int t[n + 1]; return t[0] = n; }}"""
    result = hardened(tmp_path, source)
    stores = re.findall(r"sw (\w+), %lo\(", result.assembly.read_text())
    assert len(stores) == 1
    assert "zero" not in stores
    calls = "volatile uint32_t at = (uint32_t)sized; results[0] = at % 64 + sized(3);"
    assert results(tmp_path, "int sized(int);", calls, result.assembly)[0] == 3


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ('register int n asm("s11"); void set(int a) { n = a; }', "global register variable"),
    ],
)
def test_what_a_guard_cannot_keep_is_refused(tmp_path, source, says):
    with pytest.raises(leaklab.InputError, match=says):
        hardened(tmp_path, source + COPY)

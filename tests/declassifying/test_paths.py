"""A marker counts on the paths that lead through it, and on no other."""

import pytest

import leaklab
from support.declassifying import ARGS, UNMASK_BIT, in_assembly, in_c
from support.tiers import case

FEW = {"traces": 2000}
JOIN = """unsigned draw(void);
__attribute__((noipa)) unsigned join(unsigned a, unsigned b) { return a ^ b; }"""
BIT = "unsigned ok = join(x[0] & 1, x[4] & 1); LEAKLAB_DECLASSIFY(ok);"
COPY = "y[0] = k[0], y[4] = k[4];"
REJECTING = "while ((join(draw(), 5) & 255) > 150) {}"
ON_ONE_PATH = (
    "unsigned v = unmasked(0); *out = v; if (draw() & 7) { LEAKLAB_DECLASSIFY(v); out[1] = v; }"
)
RANDOM = {
    "marked on the usual path only": (ON_ONE_PATH, "leak"),
    "another secret on the rare path": (
        """int usual = draw() & 7; bytes p = usual ? x : k; unsigned v = join(p[0], p[4]); *out = v;
        if (usual) { LEAKLAB_DECLASSIFY(v); out[1] = v; }""",
        "leak",
    ),
    "on the rare path only": (f"{COPY} if (!(draw() & 7)) {{ {BIT} }}", "no-leak-detected"),
    "a helper that also rejects": (f"{REJECTING} {BIT} if (ok) {COPY}", "no-leak-detected"),
    "and a leak if it is 1": (f"{REJECTING} {BIT} if (ok) join(k[0], k[4]);", "leak"),
    "and if it is 0": (f"{REJECTING} {BIT} if (!ok) join(k[0], k[4]);", "leak"),
}  # fmt: skip


def drawing(folder, body):
    return in_c(folder, body, JOIN, model="values", extra='random_functions.draw = "uint32"')


@pytest.mark.parametrize("name", RANDOM)
def test_each_path_on_randomness_has_its_own(tmp_path, name):
    body, verdict = RANDOM[name]
    result = leaklab.check(drawing(tmp_path, body), **FEW)
    assert (result.verdict, result.engine) == (verdict, "sliced")
    assert result.declassified[0].bits


@pytest.mark.parametrize("test", ["ok", case("!ok", long=True)])
def test_an_outcome_that_only_a_rare_path_has_is_no_pass(tmp_path, test):
    kernel = drawing(
        tmp_path, f"{COPY} if (!(draw() & 7)) {{ {BIT} if ({test}) join(k[0], k[4]); }}"
    )
    assert not leaklab.prove(kernel)
    assert not leaklab.check(kernel, **FEW)


@pytest.mark.parametrize("body", [ON_ONE_PATH, case(f"{REJECTING} {BIT} *out = ok;", long=True)])
def test_verilator_refuses_paths_that_differ_in_it(tmp_path, body):
    with pytest.raises(leaklab.InputError, match="differs between the paths"):
        leaklab.check(drawing(tmp_path, body), engine="verilator", traces=300)


@pytest.mark.long
def test_verilator_takes_paths_that_agree_in_it(tmp_path):
    kernel = drawing(tmp_path, f"{BIT} *out = ok; if (draw() & 1) out[1] = 0;")
    assert leaklab.check(kernel, engine="verilator", traces=1000)


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [("1: LEAKLAB_DECLASSIFY(t0)", "proved"), ("LEAKLAB_DECLASSIFY(t0)\n1:", "leak")],
)
@pytest.mark.parametrize("jump", ["bnez a0, 1f", "la t1, 1f; jr t1"])
def test_a_jump_may_lead_through_it_or_past_it(tmp_path, jump, lines, verdict):
    kernel = in_assembly(tmp_path, f"{UNMASK_BIT} {jump}; nop\n{lines}\nsw t0, 0(a3)")
    assert leaklab.prove(kernel).verdict == verdict


@pytest.mark.parametrize("compiler", ["gcc", case("clang", long=True)])
def test_it_counts_where_the_paths_of_c_join(tmp_path, compiler):
    body = """unsigned v;
    if (mode) v = unmasked(0), y[1] = 1; else v = unmasked(1), y[2] = 3;
    LEAKLAB_DECLASSIFY(v);
    *out = v;"""
    extra = f'cflags = ["-Os"]\ncompiler = "{compiler}"'
    for mode in (0, 1):
        kernel = in_c(tmp_path, body, f"volatile int mode = {mode};", model="values", extra=extra)
        assert leaklab.prove(kernel).verdict == "proved"


def test_a_constant_is_refused(tmp_path):
    with pytest.raises(leaklab.InputError, match="not const"):
        leaklab.prove(in_c(tmp_path, "const unsigned v = unmasked(0); LEAKLAB_DECLASSIFY(v);"))


def test_a_store_may_replace_it_in_other_calls(tmp_path):
    body = f"""{BIT} volatile uint8_t both[2];
    both[0] = both[1] = k[0] ^ k[4];
    both[ok] = 0;
    uint8_t v = both[1]; LEAKLAB_DECLASSIFY(v); *out = v;"""
    with pytest.raises(leaklab.InputError, match="may have replaced"):
        leaklab.prove(in_c(tmp_path, body, JOIN, model="values"))


def test_a_label_without_a_size_does_not_cover_the_next(tmp_path):
    body = f"""{UNMASK_BIT} la t1, status; sw t0, 4(t1); sw zero, 0(t1); sw zero, 0(a3)
    .data; status: .word 0; scratch: .word 0"""
    with pytest.raises(leaklab.InputError, match="has no size"):
        leaklab.prove(in_assembly(tmp_path, body, extra='declassify = [{ variable = "status" }]'))
    extra = 'declassify = [{ variable = "status", bytes = 4 }]'
    assert leaklab.prove(in_assembly(tmp_path, body, extra=extra)).verdict == "leak"


@pytest.mark.parametrize("place", ["", 'at = "count"'])
def test_a_kernel_may_take_an_integer(tmp_path, place):
    args = (*ARGS, ("n", "integer", None, "value = 3", place))
    body = f"{BIT} *out = ok + count;"
    assert leaklab.prove(in_c(tmp_path, body, f"{JOIN} int count;", args, model="values"))

"""A conversion in place with a mask that is drawn below a modulus, as in lattice schemes."""

import leaklab
from support.kernels import write_kernel
from support.randomness import COPY, FUNCTIONS, HEADER

# From two Boolean shares of a bit to two shares modulo 3.
C = """
#define APART(value) ({ uint32_t kept = (value); __asm__ volatile("" : "+r"(kept)); kept; })
void kernel(volatile uint32_t* x) {
  uint32_t r;
  do r = rand8() & 3; while (r == 3);
  uint32_t first = APART(((x[0] & 1) + 3 - r) % 3), sign = APART(1 + (x[1] & 1));
  x[0] = first * sign % 3;
  x[1] = APART(r * sign + (sign - 1)) % 3;
}
"""
ARGS = (
    ("place", "struct", 8),
    ("x", "secret", 4, 'at = "place"\nrange = [0, 1]\nword_bytes = 4'),
    ("y", "output", 4, 'at = "place"\nsharing = "arithmetic"\nmodulus = 3\nword_bytes = 4'),
)


def test_a_conversion_in_place_is_hardened(tmp_path):
    kernel = write_kernel(tmp_path, c=HEADER + C, args=ARGS, extra=FUNCTIONS, reference=COPY)
    result = leaklab.harden(kernel, output=tmp_path / "out", traces=4000, jobs=1)
    assert (result.verdict, result.check.engine) == ("no-leak-detected", "sliced")
    assert [tested.name for tested in result.tested] == ["test", "test, called twice"]

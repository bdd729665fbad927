"""Small kernels that take their randomness from a generator."""

from support.kernels import write_kernel

FUNCTIONS = (
    'random_functions = { rand8 = "uint8", rand16 = "uint16", rand32 = "uint32", '
    'rand64 = "uint64", randombytes = "buffer" }'
)
REGISTER = "random_register = { data = 0x50060808, status = 0x50060804, ready = 1 }"
ARGS = (("x", "secret", 4), ("y", "output", 4))
COPY = "def reference(x):\n    return x\n"

HEADER = """
#include <stdint.h>
uint8_t rand8(void); uint16_t rand16(void); uint32_t rand32(void); uint64_t rand64(void);
int randombytes(void*, uint32_t);
"""
# y = x, with new shares. The barrier keeps the two shares in their own registers.
REFRESH = """
void kernel(const uint32_t* x, uint32_t* y) {
  uint32_t r = %s;
  y[0] = x[0] ^ r;
  __asm__ volatile("" ::: "memory");
  y[1] = x[1] ^ r;
}
"""


def refresh(folder, draw="rand32()", *, before="", extra=FUNCTIONS, **options):
    options = {"args": ARGS, "reference": COPY, "model": "values", **options}
    return write_kernel(folder, c=HEADER + before + REFRESH % draw, extra=extra, **options)


def calling(folder, body, *, extra=FUNCTIONS, **options):
    """Assembly with x in s0 and y in s1, and a nop between any two of its instructions."""
    saved = ("ra", "s0", "s1", "s2", "s3")
    steps = [
        "addi sp, sp, -48",
        *(f"sw {name}, {16 + 4 * n}(sp)" for n, name in enumerate(saved)),
        "sw zero, 0(sp); mv s0, a0; mv s1, a1",
        *body.split("\n"),
        "li s2, 0; li s3, 0; lw zero, 0(sp)",
        *(f"lw {name}, {16 + 4 * n}(sp)" for n, name in enumerate(saved)),
        "addi sp, sp, 48",
    ]
    text = "\n".join(step.replace(";", "; nop;") + "; nop" for step in steps if step.strip())
    return write_kernel(folder, text, extra=extra, **{"args": ARGS, "reference": COPY, **options})


# y = x, in which no two shares meet under any model, whatever the buffers held.
CLEAN = """
lw zero, 0(sp); sw zero, 0(sp); li t5, 0; li t6, 0
lw t5, 0(s0); sw t5, 0(s1); lw zero, 0(sp); sw zero, 0(sp); lw t6, 4(s0); sw t6, 4(s1)
"""

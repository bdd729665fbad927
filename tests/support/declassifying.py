"""Small kernels that declassify."""

from support.kernels import write_kernel

# a0 to a3. The lowest bit of `x` is what most of them declassify.
ARGS = (
    ("x", "secret", 4),
    ("k", "secret", 4),
    ("y", "output", 4),
    ("out", "output", 4, "shares = 1"),
)
CLEAR = "lw zero, -4(sp); sw zero, -4(sp)"

# t0 = x & 1, with no other bit unmasked
UNMASK_BIT = f"""
    lw t0, 0(a0); {CLEAR}; lw t1, 4(a0)
    andi t0, t0, 1; nop; andi t1, t1, 1; nop
    xor t0, t0, t1
"""
# y = k, with the shares apart or meeting in t2
SAFE_COPY = f"lw t2, 0(a1); sw t2, 0(a2); {CLEAR}; lw t3, 4(a1); sw t3, 4(a2)"
LEAKY_COPY = f"lw t2, 0(a1); sw t2, 0(a2); {CLEAR}; lw t2, 4(a1); sw t2, 4(a2)"

THREE_BYTES = "for (int i = 0; i < 3; i++) out[i] = unmasked(i);"
UNMASK = f"__attribute__((noinline)) void unmask(bytes x, uint8_t* out) {{ {THREE_BYTES} }}"

BRANCH_REFERENCE = """
def reference(x, k):
    return {"y": k if x[0] & 1 else bytes(4), "out": bytes([x[0] & 1, 0, 0, 0])}
"""


def in_assembly(folder, body, args=ARGS, **options):
    manifest = write_kernel(folder, body, args=args, **options)
    source = folder / "kernel.S"
    source.write_text(f'#include "leaklab.h"\n{source.read_text()}')
    return manifest


def in_c(folder, body, before="", args=ARGS, **options):
    """`unmasked(i)` is the XOR of byte i of both shares of x."""
    text = f"""#include <stdint.h>
#include "leaklab.h"
typedef const volatile uint8_t* bytes;
#define unmasked(i) (uint8_t)(x[i] ^ x[4 + i])
{before}
void kernel(bytes x, bytes k, volatile uint8_t* y, uint8_t* out) {{
{body}
}}
"""
    return write_kernel(folder, c=text, args=args, **options)


def branching(folder, on_one, on_zero="", **options):
    body = f"""{UNMASK_BIT}
    LEAKLAB_DECLASSIFY(t0)
    sw t0, 0(a3)
    beqz t0, 1f
    {on_one}
    ret
1:  {on_zero}"""
    return in_assembly(folder, body, **options)

"""Seeded C libraries with branches, pointers and globals, and a firmware that tries them."""

import random

WORDS = 4
ARGS = (
    ("x", "secret", 4 * WORDS),
    ("p", "public", 4, 'value = "05000000"'),
    ("y", "output", 4 * WORDS),
    ("mode", "integer", None, "value = 1"),
)

MAIN = """
#include <string.h>
void kernel(const uint32_t*, const uint32_t*, uint8_t*, int);
uint32_t spare(uint8_t*, uint32_t, int);
uint64_t many(uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t,
              uint32_t, uint64_t, const uint8_t*);
extern uint32_t counter, table[4];
uint32_t setting = 0x80, results[40];
static uint32_t state = 1, x[8], y[10];
static uint32_t next(void) { return state = state * 1664525 + 1013904223; }
uint32_t outside(uint32_t a) { return a * setting; }
int main(void) {
  for (int turn = 0; turn < 40; turn++) {
    uint32_t p = turn & 1 ? next() : turn / 2, sum = 0;
    for (int i = 0; i < 8; i++) x[i] = next();
    table[turn & 3] ^= setting = next();
    kernel(x, &p, (uint8_t*)y + (next() >> 20) % 4, turn % 7);
    sum = spare((uint8_t*)y + turn % 3, next(), turn % 6);
    uint64_t wide = many(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], p, (uint64_t)next() << 9,
                         (uint8_t*)y);
    for (int i = 0; i < 10; i++) sum = sum * 31 + y[i];
    results[turn] = sum + counter + (uint32_t)wide + 3 * (uint32_t)(wide >> 32);
  }
}
"""
SUPPORT = "unsigned setting = 3;\nunsigned outside(unsigned a) { return a + 1; }\n"


def library(seed):
    """Its `kernel` works on each share by itself, so it is sound whatever it computes."""
    rng = random.Random(seed)

    def public():
        shift = rng.randrange(1, 9)
        return rng.choice(
            ("p", "(uint32_t)mode", "setting", "counter", f"table[(p >> {shift}) & 3]",
             "constants[p % 5]", f"{rng.getrandbits(32)}u", f"{rng.randrange(64)}u")
        )  # fmt: skip

    def value(depth=2):
        if not depth:
            return rng.choice(("a", "b", "c", f"t[{rng.randrange(WORDS)}]", "t[p & 3]"))
        left, bits = value(depth - 1), rng.randrange(1, 32)
        return rng.choice(
            (f"({left} ^ {value(depth - 1)})", f"({left} ^ {value(depth - 1)})",
             f"({left} & {public()})",
             f"({left} << {bits})", f"({left} >> {bits})", f"(uint32_t)((int32_t){left} >> {bits})",
             f"({left} ^ {public()})", f"turn({left}, {bits})", f"steps[p & 1]({left})")
        )  # fmt: skip

    def statements(count, depth=2):
        return " ".join(statement(depth) for _ in range(count))

    def statement(depth):
        simple = [
            *(f"{rng.choice('abc')} ^= {value()};" for _ in range(4)),
            f"t[{rng.randrange(WORDS)}] ^= {value()};",
            f"((volatile uint8_t*)t)[(p + {rng.randrange(9)}) & 15] = {value(1)};",
            f"scratch[p & 1] = {value(1)}; c ^= scratch[p & 1];",
            f"p = p * {rng.randrange(3, 99)} + {public()} / ({public()} | 1);",
            "counter += outside(p) & 3;",
        ]
        if not depth or rng.random() < 0.6:
            return rng.choice(simple)
        cases = " ".join(f"case {n}: {statement(0)} break;" for n in range(6))
        return rng.choice(
            (f"if ({public()} & {1 << rng.randrange(3)}) {{ {statements(2, depth - 1)} }}"
             f" else {{ {statement(0)} }}",
             f"for (int i = mode & 3; i-- > 0;) {{ {statements(2, depth - 1)} }}",
             f"switch (mode) {{ {cases} }}")
        )  # fmt: skip

    return f"""
#include <stdint.h>
#include <string.h>
extern uint32_t setting;
uint32_t outside(uint32_t);
uint32_t counter, table[4] = {{{", ".join(str(rng.getrandbits(31)) for _ in range(4))}}};
static const uint32_t constants[5] = {{3, 0xf0f0f0f0, 77, 0x12345678, 1 << 31}};
static volatile uint32_t scratch[2];
__attribute__((noinline)) static uint32_t turn(uint32_t v, int n) {{
  return v << n | v >> (32 - n);
}}
static uint32_t left(uint32_t v) {{ return v ^ v << 3; }}
static uint32_t right(uint32_t v) {{ return v ^ v >> 5; }}
static uint32_t (*volatile steps[2])(uint32_t) = {{left, right}};

__attribute__((noinline)) static void work(const uint32_t* x, uint32_t p, uint8_t* y, int mode) {{
  volatile uint32_t t[4];
  for (int i = 0; i < 4; i++) t[i] = x[i];
  uint32_t a = x[0], b = x[1], c = x[2];
  {statements(7)}
  uint32_t out[4] = {{a ^ t[0], b ^ t[1], c ^ t[2], t[3]}};
  if ((uintptr_t)y % 4) memcpy(y, out, sizeof out);
  else for (int i = 0; i < 4; i++) ((volatile uint32_t*)y)[i] = out[i];
}}

void kernel(const uint32_t* x, const uint32_t* p, uint8_t* y, int mode) {{
  const uint32_t before = counter;  // both shares must take the same path
  work(x, *p, y, mode);
  counter = before;
  work(x + 4, *p, y + 16, mode);
}}

uint32_t spare(uint8_t* bytes, uint32_t p, int mode) {{
  uint32_t t[4] = {{bytes[0], bytes[5] << 8, p, 9}}, a = p, b = bytes[2], c = bytes[3] * p;
  {statements(4)}
  bytes[mode] = a ^ t[mode & 3];
  return a + b * c;
}}

uint64_t many(uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint32_t f, uint32_t g,
              uint32_t h, uint32_t p, uint64_t wide, const uint8_t* bytes) {{
  uint32_t t[4] = {{d, e ^ h, f, g}}, mode = bytes[1] & 7;
  {statements(2)}
  return wide / (p | 1) + a + b + c + t[p & 3];
}}
"""

// Shared words, and the gadgets that work on each share by itself. Include masked.h, not this.

#ifndef LEAKLAB_MASKED_WORD_H_
#define LEAKLAB_MASKED_WORD_H_

#include <stdint.h>

#ifdef LEAKLAB_EXT
#include "ext.h"
#endif

#if !defined(LEAKLAB_SHARES) || LEAKLAB_SHARES < 1
#error "Define LEAKLAB_SHARES as the number of shares, 1 or more"
#endif

// Inlining and unrolling keep shares in registers; a call would pass them through the stack.
#define MASKED_INLINE static inline __attribute__((always_inline))
// A long gadget is a function instead. It is neither cloned nor merged with its like, so that one
// which only sees public values stays apart from one which sees shares.
#if __has_attribute(noipa)
#define MASKED_ROUTINE static __attribute__((noipa, unused))
#else
#define MASKED_ROUTINE static __attribute__((noinline, unused))
#endif
#define MASKED_UNROLL _Pragma("GCC unroll 16")
#define MASKED_FOR_EACH_SHARE(i) MASKED_UNROLL for (int i = 0; i < LEAKLAB_SHARES; i++)

// The value share[0] ^ share[1] ^ ... ^ share[n - 1].
typedef struct {
  uint32_t share[LEAKLAB_SHARES];
} masked_word;

// A cursor over uniformly random words. Volatile, so that each is loaded once and in order.
typedef struct {
  const volatile uint32_t* next;
} masked_randomness;

// The pairs of shares. Each MASKED_*_RANDOM_WORDS says how far a gadget moves the cursor.
#define MASKED_PAIRS (LEAKLAB_SHARES * (LEAKLAB_SHARES - 1) / 2)

// Computes `a op b` so that the compiler can neither merge it with other operations nor
// re-associate it, either of which could cancel a mask. Operations also stay in source order, which
// gives the author control over register pressure. These are macros so that line tables point into
// the gadget that uses them. The portable form serves the host, and RV64, whose shifts are wider.
#if defined(__riscv) && __riscv_xlen == 32
#define MASKED_OPERATION_ON(constraint, mnemonic, op, a, b)                                        \
  __extension__({                                                                                  \
    uint32_t result_;                                                                              \
    __asm__ volatile(mnemonic "%i2\t%0,%1,%2" : "=r"(result_) : "r"(a), constraint((int32_t)(b))); \
    result_;                                                                                       \
  })
#elif !defined(MASKED_OPERATION_ON)
#define MASKED_OPERATION_ON(constraint, mnemonic, op, a, b) \
  __extension__({                                           \
    uint32_t result_ = (a)op(b);                            \
    __asm__ volatile("" : "+r"(result_));                   \
    result_;                                                \
  })
#endif
#define MASKED_OPERATION(mnemonic, op, a, b) MASKED_OPERATION_ON("rI", mnemonic, op, a, b)

#define SHARE_XOR(a, b) MASKED_OPERATION("xor", ^, a, b)
#define SHARE_AND(a, b) MASKED_OPERATION("and", &, a, b)
#define SHARE_SLL(a, b) MASKED_OPERATION("sll", <<, a, b)
#define SHARE_SRL(a, b) MASKED_OPERATION("srl", >>, a, b)
#define SHARE_OR(a, b) MASKED_OPERATION("or", |, a, b)
#define SHARE_ADD(a, b) MASKED_OPERATION("add", +, a, b)
#define SHARE_SUB(a, b) MASKED_OPERATION_ON("r", "sub", -, a, b)  // RISC-V has no subi

// Zbb and Zbkb both have rotations and AND-NOT.
#ifndef MASKED_HAS_BITMANIP
#if defined(__riscv_zbb) || defined(__riscv_zbkb)
#define MASKED_HAS_BITMANIP 1
#else
#define MASKED_HAS_BITMANIP 0
#endif
#endif

#if MASKED_HAS_BITMANIP
#define SHARE_AND_NOT(a, b) MASKED_OPERATION_ON("r", "andn", &~, a, b)
#else
#define SHARE_AND_NOT(a, b) SHARE_AND(SHARE_XOR(b, UINT32_MAX), a)
#endif

// For bits in 0..31.
#if MASKED_HAS_BITMANIP && __riscv_xlen == 32
#define SHARE_ROR(a, bits) MASKED_OPERATION("ror", , a, bits)
#else
#define SHARE_ROR(a, bits)                                  \
  __extension__({                                           \
    const uint32_t whole_ = (a);                            \
    const uint32_t low_ = SHARE_SRL(whole_, bits);          \
    const uint32_t high_ = SHARE_SLL(whole_, -(bits) & 31); \
    SHARE_OR(low_, high_);                                  \
  })
#endif

// Share-wise gadgets. Output share i depends on input shares i alone, which makes them PINI
// [CS20]. They use no randomness.

// A sharing of a public value, as c_0 = value and c_i = 0 for i > 0.
MASKED_INLINE masked_word masked_public(uint32_t value) { return (masked_word){{value}}; }

// Reads word `index` of a buffer that holds share 0's `words_per_share` words, then share 1's, ...
MASKED_INLINE masked_word masked_load(const uint32_t* buffer, int words_per_share, int index) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = buffer[i * words_per_share + index]; }
  return c;
}

// Writes word `index` of a buffer laid out as for masked_load.
MASKED_INLINE void masked_store(uint32_t* buffer, int words_per_share, int index, masked_word a) {
  MASKED_FOR_EACH_SHARE(i) { buffer[i * words_per_share + index] = a.share[i]; }
}

// c = a ^ b, as c_i = a_i ^ b_i.
MASKED_INLINE masked_word masked_xor(masked_word a, masked_word b) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_XOR(a.share[i], b.share[i]); }
  return c;
}

// c = a ^ constant, as c_0 = a_0 ^ constant and c_i = a_i for i > 0.
MASKED_INLINE masked_word masked_xor_public(masked_word a, uint32_t constant) {
  a.share[0] = SHARE_XOR(a.share[0], constant);
  return a;
}

// c = ~a, as c_0 = ~a_0 and c_i = a_i for i > 0.
MASKED_INLINE masked_word masked_not(masked_word a) { return masked_xor_public(a, UINT32_MAX); }

// c = a & constant, as c_i = a_i & constant.
MASKED_INLINE masked_word masked_and_public(masked_word a, uint32_t constant) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_AND(a.share[i], constant); }
  return c;
}

// c = a << bits, as c_i = a_i << bits, for bits in 0..31.
MASKED_INLINE masked_word masked_shift_left(masked_word a, int bits) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_SLL(a.share[i], bits); }
  return c;
}

// c = a >> bits, as c_i = a_i >> bits, for bits in 0..31.
MASKED_INLINE masked_word masked_shift_right(masked_word a, int bits) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_SRL(a.share[i], bits); }
  return c;
}

// c = a >>> bits, as c_i = a_i >>> bits, for bits in 0..31.
MASKED_INLINE masked_word masked_rotate_right(masked_word a, int bits) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_ROR(a.share[i], bits); }
  return c;
}

#endif  // LEAKLAB_MASKED_WORD_H_

// Boolean masking gadgets on 32-bit words, for any share count n = LEAKLAB_SHARES.
//
// Every gadget is PINI (probe-isolating non-interferent) at order n - 1, and any composition of
// PINI gadgets is PINI, so code built from them needs no refresh. The notion, the composition
// theorem and the AND gadget are from:
//
//   [CS20] G. Cassiers and F.-X. Standaert, "Trivially and Efficiently Composing Masked Gadgets
//          with Probe Isolating Non-Interference", IEEE TIFS 15, 2020.
//
// The proofs cover probes on values. They say nothing about one value overwriting another in a
// register or in memory, which is left to the lab's rewriter.

#ifndef LEAKLAB_MASKED_H_
#define LEAKLAB_MASKED_H_

#include <stdint.h>

#if !defined(LEAKLAB_SHARES) || LEAKLAB_SHARES < 1
#error "Define LEAKLAB_SHARES as the number of shares, 1 or more"
#endif

// Inlining and unrolling keep shares in registers; a call would pass them through the stack.
#define MASKED_INLINE static inline __attribute__((always_inline))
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

// Computes `a op b` so that the compiler can neither merge it with other operations nor
// re-associate it, either of which could cancel a mask. Operations also stay in source order, which
// gives the author control over register pressure. These are macros so that line tables point into
// the gadget that uses them. The portable form serves tests on the host.
#ifdef __riscv
#define MASKED_OPERATION(mnemonic, op, a, b)                                                 \
  __extension__({                                                                            \
    uint32_t result_;                                                                        \
    __asm__ volatile(mnemonic "%i2\t%0,%1,%2" : "=r"(result_) : "r"(a), "rI"((int32_t)(b))); \
    result_;                                                                                 \
  })
#else
#define MASKED_OPERATION(mnemonic, op, a, b) \
  __extension__({                            \
    uint32_t result_ = (a)op(b);             \
    __asm__ volatile("" : "+r"(result_));    \
    result_;                                 \
  })
#endif

#define SHARE_XOR(a, b) MASKED_OPERATION("xor", ^, a, b)
#define SHARE_AND(a, b) MASKED_OPERATION("and", &, a, b)
#define SHARE_SLL(a, b) MASKED_OPERATION("sll", <<, a, b)
#define SHARE_SRL(a, b) MASKED_OPERATION("srl", >>, a, b)
#define SHARE_OR(a, b) MASKED_OPERATION("or", |, a, b)

// Share-wise gadgets. Output share i depends on input shares i alone, which makes them PINI
// [CS20]. They use no randomness.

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
  MASKED_FOR_EACH_SHARE(i) {
    const uint32_t low = SHARE_SRL(a.share[i], bits);
    const uint32_t high = SHARE_SLL(a.share[i], -bits & 31);
    c.share[i] = SHARE_OR(low, high);
  }
  return c;
}

// The cross term r ^ (a_i & b_j) of masked_and, as (~a_i & r) ^ (a_i & (b_j ^ r)). The bare
// product a_i & b_j depends on two share indices, so no intermediate may equal it.
MASKED_INLINE uint32_t masked_cross_term(uint32_t a_i, uint32_t b_j, uint32_t r) {
  const uint32_t blinded = SHARE_XOR(b_j, r);
  const uint32_t where_set = SHARE_AND(a_i, blinded);
  const uint32_t complement = SHARE_XOR(a_i, UINT32_MAX);
  const uint32_t where_clear = SHARE_AND(complement, r);
  return SHARE_XOR(where_clear, where_set);
}

// c = a & b, as c_i = (a_i & b_i) ^ XOR over j != i of (r_ij ^ (a_i & b_j)), with r_ij = r_ji.
//
// This is PINI1 of [CS20]. It is PINI, so a and b may be sharings that depend on each other.
// It takes n (n - 1) / 2 words from `randomness`, in the order r_01, r_02, ..., r_12, ...
MASKED_INLINE masked_word masked_and(masked_word a, masked_word b, masked_randomness* randomness) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_AND(a.share[i], b.share[i]); }
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_FOR_EACH_SHARE(j) {
      if (i < j) {
        const uint32_t r = *randomness->next++;
        const uint32_t z_ij = masked_cross_term(a.share[i], b.share[j], r);
        c.share[i] = SHARE_XOR(c.share[i], z_ij);
        const uint32_t z_ji = masked_cross_term(a.share[j], b.share[i], r);
        c.share[j] = SHARE_XOR(c.share[j], z_ji);
      }
    }
  }
  return c;
}

#endif  // LEAKLAB_MASKED_H_

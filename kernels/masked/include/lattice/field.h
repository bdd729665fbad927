// Arithmetic modulo q on one share. Include lattice.h, which lists the papers, not this.
//
// Sums and products are reduced lazily, so each function states the bounds that it needs and gives.

#ifndef LEAKLAB_LATTICE_FIELD_H_
#define LEAKLAB_LATTICE_FIELD_H_

#include <stdint.h>

#include "masked.h"

// arithmetic.h and conversion.h also work for other odd moduli, of up to 15 bits.
#ifndef RESIDUE_MODULUS
#define RESIDUE_MODULUS 3329u
#endif
_Static_assert(RESIDUE_MODULUS % 2 == 1 && RESIDUE_MODULUS > 2 && RESIDUE_MODULUS < 1 << 15,
               "RESIDUE_MODULUS must be odd, from 3 to 32767");
#define RESIDUE_BITS (32 - __builtin_clz(RESIDUE_MODULUS))

#define SHARE_MUL(a, b) MASKED_OPERATION_ON("r", "mul", *, a, b)
#if defined(__riscv) && __riscv_xlen == 32
#define SHARE_MULHU(a, b) MASKED_OPERATION_ON("r", "mulhu", *, a, b)
#else
#define SHARE_MULHU(a, b) SHARE_OR((uint32_t)((uint64_t)(a) * (b) >> 32), 0)
#endif

#if defined(LEAKLAB_EXT_FF) && RESIDUE_MODULUS == 3329

// The finite-field extension reduces every result, so none of these needs a bound: each takes
// numbers below 2 q, and gives one below q.
#define RESIDUE_FACTOR(z) ((uint32_t)(z))
MASKED_INLINE uint32_t residue_add(uint32_t a, uint32_t b) { return ffadd(a, b); }
MASKED_INLINE uint32_t residue_product(uint32_t a, uint32_t b) { return ffmul(a, b); }
MASKED_INLINE uint32_t residue_times(uint32_t a, uint32_t factor) { return ffmul(a, factor); }
MASKED_INLINE uint32_t residue_fold(uint32_t a) { return a; }
MASKED_INLINE uint32_t residue_reduce(uint32_t a) { return ffred(a); }
MASKED_INLINE uint32_t residue_subtract(uint32_t a, uint32_t b, uint32_t bound) {
  (void)bound;
  return ffsub(a, b);
}

#else

// A public constant below q, as residue_times takes it: 2^32 z / q, rounded up.
#define RESIDUE_FACTOR(z) \
  ((uint32_t)((((uint64_t)(z) << 32) - 1 + RESIDUE_MODULUS) / RESIDUE_MODULUS))

// a + b, with no reduction.
MASKED_INLINE uint32_t residue_add(uint32_t a, uint32_t b) { return SHARE_ADD(a, b); }

// a - b + bound * q, for b <= bound * q.
MASKED_INLINE uint32_t residue_subtract(uint32_t a, uint32_t b, uint32_t bound) {
  const uint32_t raised = SHARE_ADD(a, bound * RESIDUE_MODULUS);
  return SHARE_SUB(raised, b);
}

// a * b, with no reduction.
MASKED_INLINE uint32_t residue_product(uint32_t a, uint32_t b) { return SHARE_MUL(a, b); }

// a * z mod q, below q, for a < 2^32 / q. The low word of a * factor is the fractional part of
// a z / q, and q times that is the remainder [LKK19].
MASKED_INLINE uint32_t residue_times(uint32_t a, uint32_t factor) {
  const uint32_t fraction = SHARE_MUL(a, factor);
  return SHARE_MULHU(fraction, RESIDUE_MODULUS);
}

// The same residue below 2 q, for a result of the above. This is Barrett's reduction.
MASKED_INLINE uint32_t residue_fold(uint32_t a) {
  const uint32_t quotient = SHARE_MULHU(a, UINT32_MAX / RESIDUE_MODULUS);
  const uint32_t multiple = SHARE_MUL(quotient, RESIDUE_MODULUS);
  return SHARE_SUB(a, multiple);
}

// The same residue below q, for a < 2 q.
MASKED_INLINE uint32_t residue_reduce(uint32_t a) {
  const uint32_t less = SHARE_SUB(a, RESIDUE_MODULUS);
  const uint32_t borrow = SHARE_SRL(less, 16);
  const uint32_t correction = SHARE_AND(borrow, RESIDUE_MODULUS);
  return SHARE_ADD(less, correction);
}

#endif

// A mask below q from two uniform words, with no rejection: the integer part of q r / 2^64. Its
// statistical distance from uniform is below q / 2^66, which is 2^-54.
MASKED_INLINE uint16_t residue_draw(uint32_t low, uint32_t high) {
  const uint64_t carried = (uint64_t)low * RESIDUE_MODULUS >> 32;
  return (uint16_t)(((uint64_t)high * RESIDUE_MODULUS + carried) >> 32);
}

// A cursor over masks that are uniform below q. Each *_RESIDUES says how far a gadget moves it.
typedef struct {
  const volatile uint16_t* next;
} masked_residues;

#endif  // LEAKLAB_LATTICE_FIELD_H_

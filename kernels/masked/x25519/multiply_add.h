// The steps that pass a carry from limb to limb, among them the only one that multiplies.
//
// With the multi-precision extension the carry is a word in its unit, and `*carry` is unused. So
// there is one chain at a time: it starts with no_carry, and take_carry starts the next.

#ifndef LEAKLAB_X25519_MULTIPLY_ADD_H_
#define LEAKLAB_X25519_MULTIPLY_ADD_H_

#include <stdint.h>

#include "masked.h"

// The carry, which becomes zero.
MASKED_INLINE uint32_t take_carry(uint32_t* carry) {
#ifdef LEAKLAB_EXT_MULTIPRECISION
  *carry = mp_take(0);
#endif
  const uint32_t taken = *carry;
  *carry = 0;
  return taken;
}

MASKED_INLINE uint32_t no_carry(void) {
  uint32_t carry = 0;
  take_carry(&carry);
  return carry;
}

#ifdef LEAKLAB_EXT_MULTIPRECISION

MASKED_INLINE uint32_t add_unless_zero(uint32_t sum, uint32_t addend) {
  return __builtin_constant_p(addend) && addend == 0 ? sum : mp_cadd(sum, addend);
}

MASKED_INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t addend, uint32_t* carry) {
  (void)carry;
  return add_unless_zero(mp_madd(a, b), addend);
}

MASKED_INLINE uint32_t chain_add(uint32_t a, uint32_t b, uint32_t* carry) {
  return add_unless_zero(mp_cadd(take_carry(carry), a), b);
}

#else

// The low word of a * b + addend + *carry, which cannot overflow. *carry becomes the high word.
MASKED_INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t addend, uint32_t* carry) {
  const uint64_t sum = (uint64_t)a * b + addend + *carry;
  *carry = (uint32_t)(sum >> 32);
  return (uint32_t)sum;
}

// Likewise for a + b + *carry.
MASKED_INLINE uint32_t chain_add(uint32_t a, uint32_t b, uint32_t* carry) {
  return multiply_add(a, 1, b, carry);
}

#endif

#endif  // LEAKLAB_X25519_MULTIPLY_ADD_H_

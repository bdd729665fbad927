// The one step in which X25519 multiplies.

#ifndef LEAKLAB_X25519_MULTIPLY_ADD_H_
#define LEAKLAB_X25519_MULTIPLY_ADD_H_

#include <stdint.h>

#include "masked.h"

// The low word of a * b + addend + *carry, which cannot overflow. *carry becomes the high word.
MASKED_INLINE uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t addend, uint32_t* carry) {
  const uint64_t sum = (uint64_t)a * b + addend + *carry;
  *carry = (uint32_t)(sum >> 32);
  return (uint32_t)sum;
}

#endif  // LEAKLAB_X25519_MULTIPLY_ADD_H_

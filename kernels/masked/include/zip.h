// Interleaving the bits of one share. Each function is one instruction of Zbkb, if that is there.

#ifndef LEAKLAB_ZIP_H_
#define LEAKLAB_ZIP_H_

#include <stdint.h>

#include "swap.h"

// The low 16 bits of both.
MASKED_INLINE uint32_t share_pack(uint32_t low, uint32_t high) {
#ifdef LEAKLAB_EXT_ZBKB
  return rv_pack(low, high);
#else
  low = SHARE_AND(low, 0xffff);
  return SHARE_OR(low, SHARE_SLL(high, 16));
#endif
}

// Exchanges digits `digit` and `digit + 1` of every lane.
MASKED_INLINE uint32_t share_swap_neighbours(uint32_t x, int digit) {
  const uint32_t mask = ~lanes_without(digit) & lanes_without(digit + 1);
  const uint32_t difference = SHARE_AND(SHARE_XOR(SHARE_SRL(x, 1 << digit), x), mask);
  x = SHARE_XOR(x, difference);
  return SHARE_XOR(x, SHARE_SLL(difference, 1 << digit));
}

// Moves the even bits to the low half, and the odd bits to the high half.
MASKED_INLINE uint32_t share_unzip(uint32_t x) {
#ifdef LEAKLAB_EXT_ZBKB
  return rv_unzip(x);
#else
  MASKED_UNROLL for (int digit = 0; digit < 4; digit++) x = share_swap_neighbours(x, digit);
  return x;
#endif
}

// Its inverse.
MASKED_INLINE uint32_t share_zip(uint32_t x) {
#ifdef LEAKLAB_EXT_ZBKB
  return rv_zip(x);
#else
  MASKED_UNROLL for (int digit = 3; digit >= 0; digit--) x = share_swap_neighbours(x, digit);
  return x;
#endif
}

#endif  // LEAKLAB_ZIP_H_

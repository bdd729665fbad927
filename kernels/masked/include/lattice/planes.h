// 32 numbers in bit planes, under Boolean masking. Include lattice.h, not this.

#ifndef LEAKLAB_LATTICE_PLANES_H_
#define LEAKLAB_LATTICE_PLANES_H_

#include <stdint.h>

#include "masked.h"
#include "swap.h"

// Lane j of plane b is bit b of number j.
typedef struct {
  uint32_t share[LEAKLAB_SHARES][32];
} masked_planes;

MASKED_INLINE masked_word masked_plane(const masked_planes* x, int bit) {
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = x->share[i][bit]; }
  return c;
}

MASKED_INLINE void masked_set_plane(masked_planes* x, int bit, masked_word a) {
  MASKED_FOR_EACH_SHARE(i) { x->share[i][bit] = a.share[i]; }
}

// Turns one share of 32 numbers of 16 bits into 16 planes, or back. Word w has number w in its
// lower half, and number w + 16 in its upper one.
MASKED_ROUTINE void share_transpose_pairs(uint32_t words[16]) {
  uint32_t x[16];
  MASKED_UNROLL for (int w = 0; w < 16; w++) { x[w] = words[w]; }
  MASKED_UNROLL for (int digit = 0; digit < 4; digit++) {
    MASKED_UNROLL for (int w = 0; w < 16; w++) {
      if (!(w >> digit & 1)) share_swap_digit(&x[w], &x[w | 1 << digit], digit);
    }
  }
  MASKED_UNROLL for (int w = 0; w < 16; w++) { words[w] = x[w]; }
}

// Two numbers below 2^16, as one word for share_transpose_pairs.
MASKED_INLINE uint32_t share_pair(uint32_t low, uint32_t high) {
  const uint32_t raised = SHARE_SLL(high, 16);
  return SHARE_OR(raised, low);
}

// Subtracts `term` from the lowest `bits` planes of x, and returns the borrow. Takes `bits` ANDs.
//
// The term is a function of the shares with this `index`, and enters at that index alone. That
// keeps the ripple-borrow subtractor PINI with no refresh [BC22].
MASKED_INLINE masked_word masked_subtract_term(masked_planes* x, const uint32_t* term, int index,
                                               int bits, masked_randomness* randomness) {
  masked_word borrow = masked_public(0);
  for (int bit = 0; bit < bits; bit++) {
    const masked_word rest = masked_xor(masked_plane(x, bit), borrow);
    masked_word difference = rest, changes = borrow;
    const uint32_t y = term[bit];
    difference.share[index] = SHARE_XOR(rest.share[index], y);
    masked_set_plane(x, bit, difference);
    changes.share[index] = SHARE_XOR(borrow.share[index], y);
    borrow = masked_xor(borrow, masked_and_not(changes, rest, randomness));
  }
  return borrow;
}

#endif  // LEAKLAB_LATTICE_PLANES_H_

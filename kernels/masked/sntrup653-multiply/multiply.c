// The ring multiplication of Streamlined NTRU Prime: modulo x^p - x - 1 and q, for sntrup653.
//
// Five levels of Karatsuba's method lead to products of 21 coefficients, which are scanned column
// by column. The product is linear in the secret, so each of its shares modulo q is multiplied by
// itself, with no randomness. No branch or address depends on a coefficient, and nothing divides.

#include <stdint.h>

#include "masked.h"

#ifndef DEGREE
#define DEGREE 653
#define LEVELS 5
#endif

enum { Q = 4621, LEAF = ((DEGREE - 1) >> LEVELS) + 1, PADDED = LEAF << LEVELS };

_Static_assert(LEAF <= UINT32_MAX / Q / Q, "a column's sum must fit a word");

#define UNROLL_LEAF _Pragma("GCC unroll 64")

// For x below 2 q. The compiler cannot see that the mask is one, so it makes no branch of it.
MASKED_INLINE uint32_t reduce_once(uint32_t x) {
  const uint32_t lowered = x - Q;
  return lowered + SHARE_AND(SHARE_SRL(lowered, 16), Q);
}

// Barrett's estimate of the quotient is at most one too small.
MASKED_INLINE uint32_t reduce(uint32_t x) {
  return reduce_once(x - Q * (uint32_t)((uint64_t)x * (UINT32_MAX / Q) >> 32));
}

static __attribute__((noinline)) void scan_product(uint16_t* restrict product, const uint16_t* a,
                                                   const uint16_t* b) {
  UNROLL_LEAF for (int column = 0; column < 2 * LEAF; column++) {
    uint32_t sum = 0;
    UNROLL_LEAF for (int i = 0; i < LEAF; i++) {
      if (i <= column && column - i < LEAF) sum = SHARE_ADD(sum, (uint32_t)a[i] * b[column - i]);
    }
    product[column] = (uint16_t)reduce(sum);
  }
}

// The 2 * length coefficients of a * b, of which the last is 0. All are below q. `scratch` has room
// for 2 * length more.
static void karatsuba(uint16_t* product, const uint16_t* a, const uint16_t* b, int length,
                      uint16_t* scratch) {
  if (length == LEAF) {
    scan_product(product, a, b);
    return;
  }
  const int half = length / 2;
  uint16_t *low = product, *high = product + length, *middle = scratch;
  for (int i = 0; i < half; i++) {  // the halves' sums wait where the low product will be
    low[i] = (uint16_t)reduce_once(a[i] + a[half + i]);
    low[half + i] = (uint16_t)reduce_once(b[i] + b[half + i]);
  }
  karatsuba(middle, low, low + half, half, scratch + length);
  karatsuba(low, a, b, half, scratch + length);
  karatsuba(high, a + half, b + half, half, scratch + length);
  for (int i = 0; i < half; i++) {
    const int overlap = low[half + i] - high[i];
    low[half + i] = (uint16_t)reduce(2 * Q + middle[i] - low[i] + overlap);
    high[i] = (uint16_t)reduce(2 * Q + middle[half + i] - high[half + i] - overlap);
  }
}

static void pad(uint16_t padded[PADDED], const uint16_t* polynomial) {
  for (int i = 0; i < PADDED; i++) padded[i] = i < DEGREE ? (uint16_t)reduce(polynomial[i]) : 0;
}

// `small` and `product` hold share 0's coefficients, then share 1's, and so on.
void sntrup_multiply(const uint16_t* small, const uint16_t* factor, uint16_t* product) {
  uint16_t a[PADDED], b[PADDED], whole[2 * PADDED], scratch[2 * PADDED];
  pad(b, factor);
  for (int share = 0; share < LEAKLAB_SHARES; share++, small += DEGREE, product += DEGREE) {
    pad(a, small);
    karatsuba(whole, a, b, PADDED, scratch);
    uint32_t below = 0;
    for (int i = 0; i < DEGREE; i++) {  // x^p is x + 1
      product[i] = (uint16_t)reduce(whole[i] + whole[DEGREE + i] + below);
      below = whole[DEGREE + i];
    }
  }
}

// Bit permutations for sliced ciphers. All are share-wise, and so PINI and free of randomness.
//
// A lane is a bit's position in its word, and digits 0 to 4 are the bits of that position's number.
// Distances, digits and masks should be known at compile time.

#ifndef LEAKLAB_SWAP_H_
#define LEAKLAB_SWAP_H_

#include <stdbool.h>
#include <stdint.h>

#include "masked.h"

enum { LANE_DIGITS = 5 };

// The low `bits` lanes of every field of `width` lanes, a power of two.
MASKED_INLINE uint32_t low_lanes(int width, int bits) {
  return UINT32_MAX / (UINT32_MAX >> (32 - width)) * ((1u << bits) - 1);
}

// The lanes in which `digit` is 0.
MASKED_INLINE uint32_t lanes_without(int digit) { return low_lanes(2 << digit, 1 << digit); }

// Exchanges the bits of *low under `mask` with the bits of *high under `mask << distance`.
MASKED_INLINE void share_swap_between(uint32_t* high, uint32_t* low, uint32_t mask, int distance) {
  uint32_t difference = distance ? SHARE_SRL(*high, distance) : *high;
  difference = SHARE_XOR(difference, *low);
  difference = SHARE_AND(difference, mask);
  *low = SHARE_XOR(*low, difference);
  difference = distance ? SHARE_SLL(difference, distance) : difference;
  *high = SHARE_XOR(*high, difference);
}

// Sees two words as a sixth digit, and exchanges that with `digit`.
MASKED_INLINE void share_swap_digit(uint32_t* first, uint32_t* second, int digit) {
#ifdef LEAKLAB_EXT_ZBKB
  if (digit == 4) {
    const uint32_t low_halves = rv_pack(*first, *second), high_half = SHARE_SRL(*first, 16);
    *second = rv_pack(high_half, SHARE_SRL(*second, 16));
    *first = low_halves;
    return;
  }
#endif
  share_swap_between(first, second, lanes_without(digit), 1 << digit);
}

// Rotates the digits of both words' lanes left by 1 to 4 places, and then inverts those in
// `inverted`, which must be an even number of them. Each digit in turn passes through the sixth.
MASKED_INLINE void share_rotate_digits(uint32_t* first, uint32_t* second, int places,
                                       uint32_t inverted) {
#ifdef LEAKLAB_EXT_ZBKB
  if (!inverted) {  // zip rotates the digits left by one, and unzip right
    const bool zips = places <= LANE_DIGITS / 2;
    MASKED_UNROLL for (int step = 0; step < (zips ? places : LANE_DIGITS - places); step++) {
      *first = zips ? rv_zip(*first) : rv_unzip(*first);
      *second = zips ? rv_zip(*second) : rv_unzip(*second);
    }
    return;
  }
#endif
  bool inverts = false;
  share_swap_digit(first, second, 0);
  MASKED_UNROLL for (int step = 1; step <= LANE_DIGITS; step++) {
    const int digit = step * places % LANE_DIGITS;
    inverts ^= inverted >> digit & 1;
    share_swap_digit(inverts ? second : first, inverts ? first : second, digit);
  }
}

// The same move as a constant expression, for a public value in lanes 0 to 6.
#define ROTATE_DIGITS(value, places, inverted)                                           \
  (ROTATE_LANE_(0, value, places, inverted) | ROTATE_LANE_(1, value, places, inverted) | \
   ROTATE_LANE_(2, value, places, inverted) | ROTATE_LANE_(3, value, places, inverted) | \
   ROTATE_LANE_(4, value, places, inverted) | ROTATE_LANE_(5, value, places, inverted) | \
   ROTATE_LANE_(6, value, places, inverted))
#define ROTATE_LANE_(lane, value, places, inverted) \
  (((value) >> (lane) & 1u) << (((lane) * 33 >> (LANE_DIGITS - (places)) & 31) ^ (inverted)))

// Rotates every field of `width` lanes right by 1 to width - 1 `bits`.
MASKED_INLINE uint32_t share_rotate_fields(uint32_t x, int width, int bits) {
  if (MASKED_HAS_BITMANIP && width == 32) return SHARE_ROR(x, bits);
#ifdef LEAKLAB_EXT_ZBKB
  if (bits % 4 == 0) {
    const uint32_t nibbles = 0x76543210u, low = nibbles & low_lanes(width, bits);
    return rv_xperm4(x, (nibbles ^ low) >> bits | low << (width - bits));
  }
#endif
  uint32_t wrapping = x;
  if (width < 32) {
    wrapping = SHARE_AND(x, low_lanes(width, bits));
    x = SHARE_XOR(x, wrapping);
  }
  wrapping = SHARE_SLL(wrapping, width - bits);
  x = SHARE_SRL(x, bits);
  return SHARE_XOR(x, wrapping);
}

MASKED_INLINE masked_word masked_rotate_fields(masked_word x, int width, int bits) {
  MASKED_FOR_EACH_SHARE(i) { x.share[i] = share_rotate_fields(x.share[i], width, bits); }
  return x;
}

MASKED_INLINE void masked_swap_between(masked_word* high, masked_word* low, uint32_t mask,
                                       int distance) {
  MASKED_FOR_EACH_SHARE(i) { share_swap_between(&high->share[i], &low->share[i], mask, distance); }
}

// Exchanges the bits of x under `mask` with those under `mask << distance`.
MASKED_INLINE masked_word masked_swap_within(masked_word x, uint32_t mask, int distance) {
  const masked_word difference =
      masked_and_public(masked_xor(masked_shift_right(x, distance), x), mask);
  x = masked_xor(x, difference);
  return masked_xor(x, masked_shift_left(difference, distance));
}

// Exchanges the two bits of a word's index with two digits of its lanes. It is its own inverse.
MASKED_INLINE void masked_transpose(masked_word x[4], int low_digit, int high_digit) {
  MASKED_FOR_EACH_SHARE(i) {
    share_swap_digit(&x[0].share[i], &x[1].share[i], low_digit);
    share_swap_digit(&x[2].share[i], &x[3].share[i], low_digit);
    share_swap_digit(&x[0].share[i], &x[2].share[i], high_digit);
    share_swap_digit(&x[1].share[i], &x[3].share[i], high_digit);
  }
}

#ifdef LEAKLAB_EXT_ZBKB
// Replaces each nibble n of x with nibble n of the table. Only a linear table is share-wise.
MASKED_INLINE uint32_t look_up_nibbles(uint32_t x, uint64_t table) {
  const uint32_t below_eight = rv_xperm4((uint32_t)table, x);
  return SHARE_XOR(below_eight, rv_xperm4((uint32_t)(table >> 32), SHARE_XOR(x, 0x88888888u)));
}
#endif

#endif  // LEAKLAB_SWAP_H_

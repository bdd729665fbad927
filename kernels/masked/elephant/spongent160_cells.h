// What both forms of Spongent-160's round share.
//
// Bit 32 w + 4 v + b is bit b of a cell, and pLayer moves it to 8 (5 b + w) + v. So the eight bits
// with the same w and b stay together. Call them a unit: unit b of word w becomes unit n % 4 of
// word n / 4, where n = 5 b + w.
//
// For the masked S-box, words 0 to 3 are transposed into slices of 32 cells. The eight cells of
// word 4 take a second pass, in which the other lanes hold a sharing of zero.

#ifndef LEAKLAB_SPONGENT160_CELLS_H_
#define LEAKLAB_SPONGENT160_CELLS_H_

#include <stdint.h>

#include "masked.h"
#include "swap.h"
#include "toffoli.h"

enum { SPONGENT_WORDS = 5, SPONGENT_UNITS = 4, SPONGENT_ROUNDS = 80, SPONGENT_PHASES = 5 };

// The counter of each round, five at a time.
#define SPONGENT_COUNTERS(five)                                               \
  five(0x75, 0x6a, 0x54, 0x29, 0x53), five(0x27, 0x4f, 0x1f, 0x3e, 0x7d),     \
      five(0x7a, 0x74, 0x68, 0x50, 0x21), five(0x43, 0x07, 0x0e, 0x1c, 0x38), \
      five(0x71, 0x62, 0x44, 0x09, 0x12), five(0x24, 0x49, 0x13, 0x26, 0x4d), \
      five(0x1b, 0x36, 0x6d, 0x5a, 0x35), five(0x6b, 0x56, 0x2d, 0x5b, 0x37), \
      five(0x6f, 0x5e, 0x3d, 0x7b, 0x76), five(0x6c, 0x58, 0x31, 0x63, 0x46), \
      five(0x0d, 0x1a, 0x34, 0x69, 0x52), five(0x25, 0x4b, 0x17, 0x2e, 0x5d), \
      five(0x3b, 0x77, 0x6e, 0x5c, 0x39), five(0x73, 0x66, 0x4c, 0x19, 0x32), \
      five(0x65, 0x4a, 0x15, 0x2a, 0x55), five(0x2b, 0x57, 0x2f, 0x5f, 0x3f)

// The S-box as a reversible circuit. Lanes other than `lanes` keep their zeros.
MASKED_INLINE void spongent_sbox(masked_word slice[SPONGENT_UNITS], uint32_t lanes,
                                 masked_randomness* fresh) {
  masked_word a = slice[0], b = slice[1], c = slice[2], d = slice[3];
  a = masked_xor_public(masked_toffoli_or(a, c, b, fresh), lanes);
  b = masked_toffoli_and(b, d, a, fresh);
  c = masked_xor(c, b);
  a = masked_xor(a, c);
  d = masked_xor(d, a);
  c = masked_toffoli_and(c, d, a, fresh);
  slice[3] = masked_xor_public(masked_toffoli_or(a, c, b, fresh), lanes);
  slice[0] = masked_xor_public(masked_xor(b, d), lanes);
  slice[2] = masked_xor_public(masked_xor(c, d), lanes);
  slice[1] = d;
}

#endif  // LEAKLAB_SPONGENT160_CELLS_H_

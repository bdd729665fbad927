// What the forms of Skinny-128-384+ share. A row has column c in byte c.

#ifndef LEAKLAB_SKINNY_STEPS_H_
#define LEAKLAB_SKINNY_STEPS_H_

#include <stdint.h>

#include "masked.h"
#include "swap.h"
#include "toffoli.h"

enum { SKINNY_WORDS = 4, SKINNY_ROUNDS = 40, SKINNY_TK1_PERIOD = 16 };
enum { SKINNY_TK1, SKINNY_TK2, SKINNY_TK3 };

// Two rows of a tweakey word, or of one of its shares.
typedef struct {
  uint32_t upper, lower;
} skinny_rows;

// Gives *first the low lanes of both words, and *second their high lanes.
MASKED_INLINE void skinny_regroup(masked_word* first, masked_word* second);

MASKED_INLINE masked_word skinny_xor_nor(masked_word c, masked_word a, masked_word b,
                                         masked_randomness* fresh) {
  return masked_not(masked_toffoli_or(c, a, b, fresh));
}

// The S-box on four slices, each with two bits of all 16 cells, so that four gates do its eight.
// The comments say which bits are in the low and the high lanes of a, b, c and d.
MASKED_INLINE void skinny_sbox(masked_word s[SKINNY_WORDS], uint32_t high_lanes,
                               masked_randomness* fresh) {
  masked_word a = s[0], b = s[1], c = s[2], d = s[3];
  a = skinny_xor_nor(a, c, d, fresh);  // 04 15 26 37
  skinny_regroup(&a, &b);
  skinny_regroup(&b, &c);
  c = skinny_xor_nor(c, a, b, fresh);  // 01 42 56 37
  skinny_regroup(&d, &a);
  skinny_regroup(&c, &d);
  a = skinny_xor_nor(a, c, d, fresh);  // 71 42 53 60
  skinny_regroup(&a, &b);
  skinny_regroup(&b, &c);
  c = skinny_xor_nor(c, a, b, fresh);  // 74 15 23 60
  masked_swap_between(&a, &d, high_lanes, 0);
  s[0] = c, s[1] = a, s[2] = d, s[3] = b;  // Output bits 0 to 7 are 2 7 6 1 3 0 4 5.
}

// MixColumns, on s[0] and the three rows that ShiftRows has moved.
MASKED_INLINE void skinny_mix_columns(masked_word s[SKINNY_WORDS], masked_word row1,
                                      masked_word row2, masked_word row3) {
  s[1] = s[0];
  s[2] = masked_xor(row1, row2);
  s[3] = masked_xor(row2, s[0]);
  s[0] = masked_xor(row3, s[3]);
}

#endif  // LEAKLAB_SKINNY_STEPS_H_

// PHOTON-256 on one share, for a core with Zbkx, which looks up nibbles in a register. Rows keep
// the specification's layout, with column c in nibble c.

#ifndef LEAKLAB_PHOTON256_NIBBLES_H_
#define LEAKLAB_PHOTON256_NIBBLES_H_

#include <stdint.h>

#include "photon256_steps.h"
#include "swap.h"

#define PHOTON_IN_LAST_COLUMN(value) ((value) << 28)

// The constants of all rows, with row r in nibble r.
#define PHOTON_CONSTANTS(c) (0x11111111u * c ^ PHOTON_ROW_CONSTANTS)

static const uint32_t photon_constants[PHOTON_ROUNDS] = {PHOTON_FOR_EACH_ROUND(PHOTON_CONSTANTS)};

MASKED_INLINE void photon_from_nibbles(masked_word rows[PHOTON_HALF]) { (void)rows; }

MASKED_INLINE void photon_to_nibbles(masked_word nibbles[PHOTON_HALF],
                                     const masked_word rows[PHOTON_HALF]) {
  MASKED_UNROLL for (int r = 0; r < PHOTON_HALF; r++) { nibbles[r] = rows[r]; }
}

MASKED_INLINE uint32_t photon_times_x(uint32_t row) {
  return look_up_nibbles(row, 0xdf9b5713eca86420);
}

#ifdef LEAKLAB_EXT_PHOTON

// Rows become columns, or columns rows.
MASKED_INLINE void photon_transpose(masked_word s[PHOTON_ROWS]) {
  MASKED_UNROLL for (int digit = 0; digit < 3; digit++) {
    MASKED_UNROLL for (int w = 0; w < PHOTON_ROWS; w++) {
      if (!(w >> digit & 1)) share_swap_digit(s[w].share, s[w | 1 << digit].share, 2 + digit);
    }
  }
}

// `step` takes a column, and ShiftRows only chooses which.
MASKED_INLINE void photon_rounds(masked_word s[PHOTON_ROWS]) {
  photon_transpose(s);
  for (int round = 0; round < PHOTON_ROUNDS; round++) {
    uint32_t columns[PHOTON_ROWS];
    MASKED_UNROLL for (int c = 0; c < PHOTON_ROWS; c++) columns[c] = s[c].share[0];
    columns[0] ^= photon_constants[round];
    MASKED_UNROLL for (int c = 0; c < PHOTON_ROWS; c++) {
      s[c].share[0] = 0;
      MASKED_UNROLL for (int r = 0; r < PHOTON_ROWS; r++) {
        s[c].share[0] = photon_step(s[c].share[0], columns[(c + r) % PHOTON_ROWS], r);
      }
    }
  }
  photon_transpose(s);
}

#else

MASKED_INLINE void photon_rounds(masked_word s[PHOTON_ROWS]) {
  for (int round = 0; round < PHOTON_ROUNDS; round++) {
    const uint32_t of_round = photon_constants[round] & 0xf;  // row 0 adds nothing of its own
    MASKED_UNROLL for (int r = 0; r < PHOTON_ROWS; r++) {
      const uint32_t row =
          look_up_nibbles(s[r].share[0] ^ of_round ^ PHOTON_OF_ROW(r), 0x21748fe3da09b65c);
      s[r].share[0] = r ? rv_rori(row, 4 * r) : row;
    }
    photon_mix_columns(s, 0);
  }
}

#endif

static __attribute__((noinline)) void photon_permute(masked_word state[PHOTON_ROWS],
                                                     masked_randomness* randomness) {
  (void)randomness;
  masked_word s[PHOTON_ROWS];
  MASKED_UNROLL for (int r = 0; r < PHOTON_ROWS; r++) { s[r] = state[r]; }
  photon_rounds(s);
  MASKED_UNROLL for (int r = 0; r < PHOTON_ROWS; r++) { state[r] = s[r]; }
}

#endif  // LEAKLAB_PHOTON256_NIBBLES_H_

// What both forms of PHOTON-256 share. Each word of the state is a row of eight cells.

#ifndef LEAKLAB_PHOTON256_STEPS_H_
#define LEAKLAB_PHOTON256_STEPS_H_

#include <stdint.h>

#include "masked.h"

enum { PHOTON_ROWS = 8, PHOTON_HALF = 4, PHOTON_ROUNDS = 12 };

// The constant of each round. A cell in column 0 takes that, and its row's.
#define PHOTON_FOR_EACH_ROUND(of) \
  of(1), of(3), of(7), of(14), of(13), of(11), of(6), of(12), of(9), of(2), of(5), of(10)
#define PHOTON_OF_ROW(row) (PHOTON_ROW_CONSTANTS >> 4 * (row) & 0xf)
#define PHOTON_ROW_CONSTANTS 0x8cef7310u

// Multiplies one share of each cell by x, modulo x^4 + x + 1.
MASKED_INLINE uint32_t photon_times_x(uint32_t row);

// MixColumnSerial on share i. Each step replaces the oldest row with the sum of all eight, times
// 2 4 2 11 2 8 5 6. That goes by Horner's rule, from the factors' top bits down.
MASKED_INLINE void photon_mix_columns(masked_word rows[PHOTON_ROWS], int i) {
  MASKED_UNROLL for (int step = 0; step < PHOTON_ROWS; step++) {
    uint32_t r[PHOTON_ROWS];
    MASKED_UNROLL for (int k = 0; k < PHOTON_ROWS; k++) {
      r[k] = rows[(step + k) % PHOTON_ROWS].share[i];
    }
    uint32_t sum = photon_times_x(SHARE_XOR(r[3], r[5]));
    sum = photon_times_x(SHARE_XOR(SHARE_XOR(SHARE_XOR(sum, r[1]), r[6]), r[7]));
    sum = SHARE_XOR(SHARE_XOR(SHARE_XOR(sum, r[0]), r[2]), r[3]);
    sum = photon_times_x(SHARE_XOR(SHARE_XOR(sum, r[4]), r[7]));
    rows[step].share[i] = SHARE_XOR(SHARE_XOR(sum, r[3]), r[6]);
  }
}

#endif  // LEAKLAB_PHOTON256_STEPS_H_

// PHOTON-256, masked, with each row in planes:
//
//   bit 8 * b + column of word `row`  =  bit b of the cell at (row, column)
//
// A row then multiplies by x in three or four instructions. For SubCells, four rows trade bytes to
// form four slices of 32 lanes.

#ifndef LEAKLAB_PHOTON256_PLANES_H_
#define LEAKLAB_PHOTON256_PLANES_H_

#include <stdint.h>

#include "photon256_steps.h"
#include "swap.h"
#include "toffoli.h"

// A row that is zero but for `value` in column 0.
#define PHOTON_CELL(value) ((value) * 0x00204081u & 0x01010101u)
#define PHOTON_IN_LAST_COLUMN(value) (PHOTON_CELL(value) << 7)

#define PHOTON_CONSTANT(c, row) PHOTON_CELL(c ^ PHOTON_OF_ROW(row))
#define PHOTON_CONSTANTS(c)                                                                    \
  {PHOTON_CONSTANT(c, 0), PHOTON_CONSTANT(c, 1), PHOTON_CONSTANT(c, 2), PHOTON_CONSTANT(c, 3), \
   PHOTON_CONSTANT(c, 4), PHOTON_CONSTANT(c, 5), PHOTON_CONSTANT(c, 6), PHOTON_CONSTANT(c, 7)}

static const uint32_t photon_constants[PHOTON_ROUNDS][PHOTON_ROWS] = {
    PHOTON_FOR_EACH_ROUND(PHOTON_CONSTANTS)};

MASKED_INLINE void photon_convert(masked_word to[PHOTON_HALF], const masked_word from[PHOTON_HALF],
                                  int places) {
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    for (int row = 0; row < PHOTON_HALF; row += 2) {
      uint32_t first = from[row].share[i], second = from[row + 1].share[i];
      share_rotate_digits(&first, &second, places, 0);
      to[row].share[i] = first;
      to[row + 1].share[i] = second;
    }
  }
}

// Converts four rows from the specification's layout, which has a cell in each nibble.
static __attribute__((noinline)) void photon_from_nibbles(masked_word rows[PHOTON_HALF]) {
  photon_convert(rows, rows, 3);
}

static __attribute__((noinline)) void photon_to_nibbles(masked_word nibbles[PHOTON_HALF],
                                                        const masked_word planes[PHOTON_HALF]) {
  photon_convert(nibbles, planes, 2);
}

// PRESENT's S-box, as a reversible circuit.
MASKED_INLINE void photon_sub_cells(masked_word rows[PHOTON_HALF], masked_randomness* fresh) {
  masked_transpose(rows, 3, 4);
  masked_word a = rows[0], b = rows[1], c = rows[2], d = rows[3];
  b = masked_xor(b, c);
  d = masked_toffoli_and(d, c, b, fresh);
  c = masked_xor(c, a);
  c = masked_toffoli_and(c, d, b, fresh);
  b = masked_toffoli_and(b, c, a, fresh);
  b = masked_not(masked_xor(b, d));
  a = masked_xor(a, d);
  d = masked_not(masked_toffoli_and(d, c, b, fresh));
  c = masked_not(masked_xor(c, b));
  rows[0] = a, rows[1] = c, rows[2] = d, rows[3] = b;
  masked_transpose(rows, 3, 4);
}

MASKED_INLINE uint32_t photon_times_x(uint32_t row) {
#ifdef LEAKLAB_EXT_ZBKB
  const uint32_t rotated = rv_rori(row, 24);
  return SHARE_XOR(rotated, rv_packh(0, rotated));
#else
  const uint32_t carry = SHARE_SRL(row, 24);
  return SHARE_XOR(SHARE_SLL(SHARE_XOR(row, carry), 8), carry);
#endif
}

// Takes 8 random words at two shares, and otherwise 96 for each pair of shares.
static __attribute__((noinline)) void photon_permute(masked_word state[PHOTON_ROWS],
                                                     masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[PHOTON_ROWS];
  MASKED_UNROLL for (int r = 0; r < PHOTON_ROWS; r++) { s[r] = masked_uniform(state[r], &fresh); }
  for (int round = 0; round < PHOTON_ROUNDS; round++) {
    MASKED_UNROLL for (int first = 0; first < PHOTON_ROWS; first += PHOTON_HALF) {
      MASKED_UNROLL for (int r = first; r < first + PHOTON_HALF; r++) {
        s[r] = masked_xor_public(s[r], photon_constants[round][r]);
      }
      photon_sub_cells(s + first, &fresh);
      MASKED_UNROLL for (int r = first; r < first + PHOTON_HALF; r++) {
        if (r > 0) s[r] = masked_rotate_fields(s[r], 8, r);
      }
    }
    MASKED_FOR_EACH_SHARE(i) { photon_mix_columns(s, i); }
  }
  MASKED_UNROLL for (int r = 0; r < PHOTON_ROWS; r++) { state[r] = s[r]; }
  *randomness = fresh;
}

#endif  // LEAKLAB_PHOTON256_PLANES_H_

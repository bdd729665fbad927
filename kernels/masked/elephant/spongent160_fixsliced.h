// Spongent-160, fix-sliced and masked, for a core without Zbkb.
//
// Within its word, pLayer moves a bit's v down and its unit's number to the top, which rotates the
// digits of each lane (see swap.h). That costly part is left undone. Instead each round finds the
// unit's number two digits further up, and after five rounds all is back in order.

#ifndef LEAKLAB_SPONGENT160_FIXSLICED_H_
#define LEAKLAB_SPONGENT160_FIXSLICED_H_

#include <stdbool.h>
#include <stdint.h>

#include "spongent160_cells.h"

// The digits that hold a unit's number.
#define SPONGENT_LOW_DIGIT(phase) (2 * (phase) % LANE_DIGITS)
#define SPONGENT_HIGH_DIGIT(phase) ((2 * (phase) + 1) % LANE_DIGITS)

// The counter for word 0, and its mirror image for word 4.
#define SPONGENT_CONSTANT(lfsr, phase)                \
  {ROTATE_DIGITS(lfsr, SPONGENT_LOW_DIGIT(phase), 0), \
   ROTATE_DIGITS(lfsr, SPONGENT_LOW_DIGIT(phase), 31)}
#define SPONGENT_CONSTANTS(a, b, c, d, e)                                    \
  SPONGENT_CONSTANT(a, 0), SPONGENT_CONSTANT(b, 1), SPONGENT_CONSTANT(c, 2), \
      SPONGENT_CONSTANT(d, 3), SPONGENT_CONSTANT(e, 4)

static const uint32_t spongent_constants[SPONGENT_ROUNDS][2] = {
    SPONGENT_COUNTERS(SPONGENT_CONSTANTS)};

// The lowest lane of a unit.
MASKED_INLINE int spongent_start(int unit, int phase) {
  return (unit & 1) << SPONGENT_LOW_DIGIT(phase) | (unit >> 1) << SPONGENT_HIGH_DIGIT(phase);
}

MASKED_INLINE uint32_t spongent_lanes(int unit, int phase) {
  const uint32_t first =
      lanes_without(SPONGENT_LOW_DIGIT(phase)) & lanes_without(SPONGENT_HIGH_DIGIT(phase));
  return first << spongent_start(unit, phase);
}

// Shifts a word so that unit `from` becomes unit `to`.
MASKED_INLINE masked_word spongent_shift(masked_word x, int from, int to, int phase) {
  const int distance = spongent_start(to, phase) - spongent_start(from, phase);
  if (distance == 0) return x;
  return distance > 0 ? masked_shift_left(x, distance) : masked_shift_right(x, -distance);
}

// Adds `count` units of x, from unit `from` on, to those of `sum` from unit `to` on.
MASKED_INLINE masked_word spongent_add_units(masked_word sum, int to, masked_word x, int from,
                                             int count, int phase) {
  // Units are evenly spaced, and so move together, unless their digits wrap around.
  const bool are_even = SPONGENT_HIGH_DIGIT(phase) > SPONGENT_LOW_DIGIT(phase);
  uint32_t lanes = 0;
  MASKED_UNROLL for (int k = 0; k < count; k++) {
    lanes |= spongent_lanes(from + k, phase);
    if (!are_even || k == count - 1) {
      sum = masked_xor(sum, spongent_shift(masked_and_public(x, lanes), from + k, to + k, phase));
      lanes = 0;
    }
  }
  return sum;
}

// sBoxLayer and pLayer.
MASKED_INLINE void spongent_round(masked_word s[SPONGENT_WORDS], int phase,
                                  masked_randomness* fresh) {
  masked_word rest[SPONGENT_UNITS];
  MASKED_UNROLL for (int b = 0; b < SPONGENT_UNITS; b++) {
    rest[b] = masked_and_public(spongent_shift(s[4], b, 0, phase), spongent_lanes(0, phase));
  }
  spongent_sbox(rest, spongent_lanes(0, phase), fresh);
  masked_transpose(s, SPONGENT_LOW_DIGIT(phase), SPONGENT_HIGH_DIGIT(phase));
  spongent_sbox(s, UINT32_MAX, fresh);

  // Lay s[0], rest[0], s[1], rest[1], ... end to end. s[0] is in place already.
  MASKED_UNROLL for (int b = SPONGENT_UNITS - 1; b >= 0; b--) {
    masked_word next = spongent_shift(rest[b], 0, b, phase);
    next = spongent_add_units(next, 0, s[b], SPONGENT_UNITS - b, b, phase);
    if (b + 1 < SPONGENT_UNITS) {
      next = spongent_add_units(next, b + 1, s[b + 1], 0, SPONGENT_UNITS - b - 1, phase);
    }
    s[b + 1] = next;
  }
}

#endif  // LEAKLAB_SPONGENT160_FIXSLICED_H_

// The parts of a Montgomery ladder on Curve25519: its step, and its conditional swap.

#ifndef LEAKLAB_X25519_LADDER_H_
#define LEAKLAB_X25519_LADDER_H_

#include "field.h"
#include "masked.h"

// The point whose u-coordinate is x / z.
typedef union {
  struct {
    field x, z;
  };
  uint32_t words[2 * LIMBS];
} projective;

// Twice the point that has x + z = sum and x - z = difference.
FIELD_FUNCTION void double_point(projective* twice, const field* sum, const field* difference) {
  field plus, minus, product;
  field_square(&plus, sum);
  field_square(&minus, difference);
  field_multiply(&twice->x, &plus, &minus);
  field_subtract(&product, &plus, &minus);  // 4 x z
  field_scale(&minus, &product, 121665);
  field_add(&minus, &minus, &plus);
  field_multiply(&twice->z, &product, &minus);
}

// From two points whose difference has the coordinate u, to twice the first and their sum.
FIELD_FUNCTION void ladder_step(projective next[2], const projective pair[2], const field* u) {
  field a, b, c, d;
  field_add(&a, &pair[0].x, &pair[0].z);
  field_subtract(&b, &pair[0].x, &pair[0].z);
  field_add(&c, &pair[1].x, &pair[1].z);
  field_subtract(&d, &pair[1].x, &pair[1].z);
  field_multiply(&d, &d, &a);
  field_multiply(&c, &c, &b);
  double_point(&next[0], &a, &b);
  field_add(&a, &d, &c);
  field_subtract(&b, &d, &c);
  field_square(&next[1].x, &a);
  field_square(&b, &b);
  field_multiply(&next[1].z, &b, u);
}

// All ones if bit 0 of `bits` is set, and else zero. Takes n (n - 1) / 2 words.
//
// Negating a share would make it all ones or zero, which one trace shows at a glance. A running XOR
// over the lanes does the same to the value, and leaves each share uniform.
MASKED_INLINE masked_word spread(masked_word bits, masked_randomness* fresh) {
  masked_word mask = masked_and_public(bits, 1);
  if (LEAKLAB_SHARES == 1) return (masked_word){{SHARE_SUB(0, mask.share[0])}};
  mask = masked_refresh(mask, fresh);
  MASKED_UNROLL for (int lanes = 1; lanes < 32; lanes *= 2) {
    mask = masked_xor(mask, masked_shift_left(mask, lanes));
  }
  return mask;
}

// Exchanges the two points if bit 0 of `condition` is set. `swapped` may be `pair`.
//
// The words are not shared. So on two shares, this hides the condition only as far as the points'
// coordinates are random, and only if `swapped` lies elsewhere: a store that changes nothing shows.
FIELD_FUNCTION void swap_points(projective swapped[2], const projective pair[2],
                                const masked_word* condition, masked_randomness* fresh) {
  const masked_word mask = spread(*condition, fresh);
  for (int w = 0; w < 2 * LIMBS; w++) {
    uint32_t first = pair[0].words[w], second = pair[1].words[w];
    const masked_word change = masked_and_public(mask, SHARE_XOR(first, second));
    MASKED_FOR_EACH_SHARE(i) {
      first = SHARE_XOR(first, change.share[i]);
      second = SHARE_XOR(second, change.share[i]);
    }
    swapped[0].words[w] = first;
    swapped[1].words[w] = second;
  }
}

#endif  // LEAKLAB_X25519_LADDER_H_

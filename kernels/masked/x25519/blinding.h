// What two shares add to the ladder: random coordinates, and a result that is never unshared.

#ifndef LEAKLAB_X25519_BLINDING_H_
#define LEAKLAB_X25519_BLINDING_H_

#include "field.h"
#include "ladder.h"
#include "masked.h"

// Half a limb each, which leaves room for a carry in and out of masked_add.
enum { DIGITS = 2 * LIMBS, DIGIT_MASK = 0xffff };

static const field PRIME = {{0u - 19, ~0u, ~0u, ~0u, ~0u, ~0u, ~0u, LOW_31_BITS}};

FIELD_FUNCTION void draw(field* element, masked_randomness* fresh) {
  for (int i = 0; i < LIMBS; i++) element->limb[i] = *fresh->next++;
}

// The same point, with both coordinates multiplied by a random element (Coron, CHES 1999).
FIELD_FUNCTION void randomise(projective* point, masked_randomness* fresh) {
  field factor;
  draw(&factor, fresh);
  factor.limb[0] |= 3;  // 0, p and 2 p end in other bits
  field_multiply(&point->x, &point->x, &factor);
  field_multiply(&point->z, &point->z, &factor);
}

// No factor hides a zero, and the multiples of a point of small order have many. The base point
// takes the place of such a point. Returns 0 if it did, as that is the result, and else all ones.
FIELD_FUNCTION uint32_t replace_small_order(field* u) {
  projective multiple;
  field sum, difference;
  FOR_EACH_LIMB(i) { multiple.x.limb[i] = u->limb[i], multiple.z.limb[i] = i == 0; }
  for (int order = 1; order < 8; order *= 2) {
    field_add(&sum, &multiple.x, &multiple.z);
    field_subtract(&difference, &multiple.x, &multiple.z);
    double_point(&multiple, &sum, &difference);
  }
  field_reduce(&sum, &multiple.z);
  uint32_t any = 0;
  FOR_EACH_LIMB(i) { any |= sum.limb[i]; }
  const uint32_t kept = SHARE_SUB(0, SHARE_SRL(any | (0u - any), 31));
  FOR_EACH_LIMB(i) { u->limb[i] &= kept; }
  u->limb[0] |= 9 & ~kept;
  return kept;
}

MASKED_INLINE uint32_t digit_of(const field* element, int digit) {
  return SHARE_AND(SHARE_SRL(element->limb[digit / 2], 16 * (digit % 2)), DIGIT_MASK);
}

// sum += addend modulo 2^256. Takes the randomness of 16 masked_add.
FIELD_FUNCTION void add_digits(masked_word sum[DIGITS], const masked_word addend[DIGITS],
                               masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word carry = masked_public(0);
  for (int digit = 0; digit < DIGITS; digit++) {
    const masked_word a = masked_xor(masked_shift_left(sum[digit], 1), carry);
    const masked_word b = masked_xor(masked_shift_left(addend[digit], 1), carry);
    const masked_word total = masked_shift_right(masked_add(a, b, &fresh), 1);
    sum[digit] = masked_and_public(total, DIGIT_MASK);
    carry = masked_and_public(masked_shift_right(total, 16), 1);
  }
  *randomness = fresh;
}

// Boolean shares of x / z modulo p, given the inverse of z.
//
// (x - r) / z and r / z are uniform, each by itself. They are added under Boolean masking, where
// each stays at its own share index, as in masked_to_boolean. The first is lowered by p beforehand,
// and p is added again if the sum is negative.
FIELD_FUNCTION void shared_quotient(masked_word quotient[LIMBS], const field* x,
                                    const field* inverse, masked_randomness* fresh) {
  field terms[2];
  draw(&terms[1], fresh);
  field_subtract(&terms[0], x, &terms[1]);
  for (int i = 0; i < 2; i++) {
    field_multiply(&terms[i], &terms[i], inverse);
    field_reduce(&terms[i], &terms[i]);
  }
  uint32_t carry = 1;
  FOR_EACH_LIMB(i) { terms[0].limb[i] = add_with_carry(terms[0].limb[i], ~PRIME.limb[i], &carry); }

  masked_word sum[DIGITS], addend[DIGITS];
  for (int digit = 0; digit < DIGITS; digit++) {
    sum[digit] = (masked_word){{digit_of(&terms[0], digit), 0}};
  }
  for (int digit = 0; digit < DIGITS; digit++) {
    addend[digit] = (masked_word){{0, digit_of(&terms[1], digit)}};
  }
  add_digits(sum, addend, fresh);
  const masked_word negative = spread(masked_shift_right(sum[DIGITS - 1], 15), fresh);
  for (int digit = 0; digit < DIGITS; digit++) {
    addend[digit] = masked_and_public(negative, digit_of(&PRIME, digit));
  }
  add_digits(sum, addend, fresh);
  FOR_EACH_LIMB(i) { quotient[i] = masked_xor(sum[2 * i], masked_shift_left(sum[2 * i + 1], 16)); }
}

#endif  // LEAKLAB_X25519_BLINDING_H_

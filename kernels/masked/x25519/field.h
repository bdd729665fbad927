// Arithmetic modulo p = 2^255 - 19, with no branch or address that depends on a value.
//
// An element is any number below 2^256, so only field_reduce gives one form to each residue. A
// result may take the place of an operand.

#ifndef LEAKLAB_X25519_FIELD_H_
#define LEAKLAB_X25519_FIELD_H_

#include <stdint.h>

#include "masked.h"
#include "multiply_add.h"

enum { LIMBS = 8 };

typedef struct {
  uint32_t limb[LIMBS];
} field;

#ifndef FIELD_FUNCTION
#define FIELD_FUNCTION static __attribute__((noinline, unused))
#endif
#define FOR_EACH_LIMB(i) MASKED_UNROLL for (int i = 0; i < LIMBS; i++)
#define LOW_31_BITS 0x7fffffffu

// a + b + *carry, which becomes the carry out.
MASKED_INLINE uint32_t add_with_carry(uint32_t a, uint32_t b, uint32_t* carry) {
  const uint64_t sum = (uint64_t)a + b + *carry;
  *carry = (uint32_t)(sum >> 32);
  return (uint32_t)sum;
}

// c = low + 2^256 * high, for high < 2^26, since 2^255 is 19. It ends below 2^255 + 2^32.
MASKED_INLINE void fold(field* c, const uint32_t low[LIMBS], uint32_t high) {
  uint32_t carry = 19 * (2 * high + (low[LIMBS - 1] >> 31));
  FOR_EACH_LIMB(i) {
    c->limb[i] = add_with_carry(i == LIMBS - 1 ? low[i] & LOW_31_BITS : low[i], 0, &carry);
  }
}

FIELD_FUNCTION void field_add(field* c, const field* a, const field* b) {
  uint32_t sum[LIMBS], carry = no_carry();
  FOR_EACH_LIMB(i) { sum[i] = chain_add(a->limb[i], b->limb[i], &carry); }
  fold(c, sum, take_carry(&carry));
}

// As a + ~b + (2^256 - 75), which is a - b + 4 p.
FIELD_FUNCTION void field_subtract(field* c, const field* a, const field* b) {
  uint32_t difference[LIMBS];
  uint64_t sum = 0;
  FOR_EACH_LIMB(i) {
    sum += (uint64_t)a->limb[i] + ~b->limb[i] + (i == 0 ? 0u - 75 : UINT32_MAX);
    difference[i] = (uint32_t)sum;
    sum >>= 32;
  }
  fold(c, difference, (uint32_t)sum);
}

// For a factor below 2^26.
FIELD_FUNCTION void field_scale(field* c, const field* a, uint32_t factor) {
  uint32_t product[LIMBS], carry = no_carry();
  FOR_EACH_LIMB(i) { product[i] = multiply_add(a->limb[i], factor, 0, &carry); }
  fold(c, product, take_carry(&carry));
}

MASKED_INLINE void fold_product(field* c, uint32_t product[2 * LIMBS]) {
  uint32_t carry = no_carry();
  FOR_EACH_LIMB(i) { product[i] = multiply_add(product[LIMBS + i], 38, product[i], &carry); }
  fold(c, product, take_carry(&carry));
}

FIELD_FUNCTION void field_multiply(field* c, const field* a, const field* b) {
  uint32_t product[2 * LIMBS], carry = no_carry();
  FOR_EACH_LIMB(i) {
    FOR_EACH_LIMB(j) {
      product[i + j] = multiply_add(a->limb[i], b->limb[j], i ? product[i + j] : 0, &carry);
    }
    product[i + LIMBS] = take_carry(&carry);
  }
  fold_product(c, product);
}

// Each product of two different limbs is computed once, and doubled.
FIELD_FUNCTION void field_square(field* c, const field* a) {
  uint32_t product[2 * LIMBS], carry = no_carry();
  product[0] = 0;
  FOR_EACH_LIMB(i) {
    FOR_EACH_LIMB(j) {
      if (j <= i) continue;
      product[i + j] = multiply_add(a->limb[i], a->limb[j], i ? product[i + j] : 0, &carry);
    }
    product[i + LIMBS] = take_carry(&carry);
  }
  uint32_t shifted_out = 0;
  FOR_EACH_LIMB(i) {
    const uint32_t even = product[2 * i], odd = product[2 * i + 1];
    product[2 * i] = multiply_add(a->limb[i], a->limb[i], even << 1 | shifted_out, &carry);
    product[2 * i + 1] = chain_add(odd << 1 | even >> 31, 0, &carry);
    shifted_out = odd >> 31;
  }
  fold_product(c, product);
}

// c = a^(2^squarings) * b.
FIELD_FUNCTION void square_and_multiply(field* c, const field* a, int squarings, const field* b) {
  field power;
  field_square(&power, a);
  while (--squarings > 0) field_square(&power, &power);
  field_multiply(c, &power, b);
}

// a^(p - 2), which is 0 for 0. The comments count the ones of an exponent 2^n - 1.
FIELD_FUNCTION void field_invert(field* c, const field* a) {
  field eleventh, ones_10, ones_50, t;
  square_and_multiply(&t, a, 3, a);
  square_and_multiply(&eleventh, a, 1, &t);
  square_and_multiply(&t, &eleventh, 1, &t);        // 5
  square_and_multiply(&ones_10, &t, 5, &t);         // 10
  square_and_multiply(&t, &ones_10, 10, &ones_10);  // 20
  square_and_multiply(&t, &t, 20, &t);              // 40
  square_and_multiply(&ones_50, &t, 10, &ones_10);  // 50
  square_and_multiply(&t, &ones_50, 50, &ones_50);  // 100
  square_and_multiply(&t, &t, 100, &t);             // 200
  square_and_multiply(&t, &t, 50, &ones_50);        // 250
  square_and_multiply(c, &t, 5, &eleventh);
}

// The residue below p.
FIELD_FUNCTION void field_reduce(field* c, const field* a) {
  fold(c, a->limb, 0);
  uint32_t carry = 19, top = 0;
  FOR_EACH_LIMB(i) { top = add_with_carry(c->limb[i], 0, &carry); }
  carry = SHARE_AND(0u - SHARE_SRL(top, 31), 19);  // it is p or more if adding 19 reaches bit 255
  FOR_EACH_LIMB(i) { c->limb[i] = add_with_carry(c->limb[i], 0, &carry); }
  c->limb[LIMBS - 1] &= LOW_31_BITS;
}

#endif  // LEAKLAB_X25519_FIELD_H_

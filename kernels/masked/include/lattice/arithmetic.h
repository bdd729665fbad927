// Arithmetic on shares modulo q. Include lattice.h, which lists the papers, not this.

#ifndef LEAKLAB_LATTICE_ARITHMETIC_H_
#define LEAKLAB_LATTICE_ARITHMETIC_H_

#include "field.h"

#define MASKED_MODQ_REFRESH_RESIDUES MASKED_PAIRS
#define MASKED_MODQ_MULTIPLY_RESIDUES (2 * MASKED_PAIRS)

// The value share[0] + share[1] + ... + share[n - 1] modulo q. Each share is below q.
typedef struct {
  uint32_t share[LEAKLAB_SHARES];
} masked_modq;

// c = a + b. Share-wise.
MASKED_INLINE masked_modq masked_modq_add(masked_modq a, masked_modq b) {
  MASKED_FOR_EACH_SHARE(i) { a.share[i] = residue_reduce(residue_add(a.share[i], b.share[i])); }
  return a;
}

// c = a - b. Share-wise.
MASKED_INLINE masked_modq masked_modq_subtract(masked_modq a, masked_modq b) {
  MASKED_FOR_EACH_SHARE(i) {
    a.share[i] = residue_reduce(residue_subtract(a.share[i], b.share[i], 1));
  }
  return a;
}

// c = a z, given RESIDUE_FACTOR(z) of a public z. Share-wise.
MASKED_INLINE masked_modq masked_modq_times(masked_modq a, uint32_t factor) {
  MASKED_FOR_EACH_SHARE(i) { a.share[i] = residue_times(a.share[i], factor); }
  return a;
}

// c = a, in fresh shares: masked_refresh modulo q. SNI [BBD16]; takes n (n - 1) / 2 residues.
MASKED_INLINE masked_modq masked_modq_refresh(masked_modq a, masked_residues* residues) {
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_FOR_EACH_SHARE(j) {
      if (i < j) {
        const uint32_t r = *residues->next++;
        a.share[i] = residue_reduce(residue_add(a.share[i], r));
        a.share[j] = residue_reduce(residue_subtract(a.share[j], r, 1));
      }
    }
  }
  return a;
}

MASKED_INLINE uint32_t residue_multiply(uint32_t a, uint32_t b) {
  return residue_reduce(residue_fold(residue_product(a, b)));
}

// c = a b. Takes n (n - 1) residues.
//
// This is the multiplication of [ISW03] after a refresh of one operand, which makes it PINI [CS20].
// A mask hides a term only once their sum is reduced, so every step is.
MASKED_INLINE masked_modq masked_modq_multiply(masked_modq a, masked_modq b,
                                               masked_residues* residues) {
  masked_modq c;
  b = masked_modq_refresh(b, residues);
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = residue_multiply(a.share[i], b.share[i]); }
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_FOR_EACH_SHARE(j) {
      if (i < j) {
        const uint32_t r = *residues->next++;
        c.share[i] = residue_reduce(residue_subtract(c.share[i], r, 1));
        uint32_t z = residue_reduce(residue_add(residue_multiply(a.share[i], b.share[j]), r));
        z = residue_reduce(residue_add(residue_multiply(a.share[j], b.share[i]), z));
        c.share[j] = residue_reduce(residue_add(c.share[j], z));
      }
    }
  }
  return c;
}

#endif  // LEAKLAB_LATTICE_ARITHMETIC_H_

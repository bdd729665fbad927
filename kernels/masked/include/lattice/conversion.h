// Between Boolean shares and shares modulo q. Include lattice.h, which lists the papers, not this.

#ifndef LEAKLAB_LATTICE_CONVERSION_H_
#define LEAKLAB_LATTICE_CONVERSION_H_

#include "field.h"
#include "planes.h"

#define MASKED_MODQ_TO_PLANES_RANDOM_WORDS \
  ((LEAKLAB_SHARES - 1) * (2 * RESIDUE_BITS - 1) * MASKED_PAIRS)
#define MASKED_PLANES_TO_MODQ_RANDOM_WORDS \
  (MASKED_MODQ_TO_PLANES_RANDOM_WORDS + RESIDUE_BITS * MASKED_PAIRS)
#define MASKED_PLANES_TO_MODQ_RESIDUES (32 * (LEAKLAB_SHARES - 1))

// Adds q in the lanes that `where` sets, and drops the carry. Takes RESIDUE_BITS - 1 ANDs.
MASKED_INLINE void masked_add_modulus(masked_planes* x, masked_word where,
                                      masked_randomness* randomness) {
  const masked_word lowest = masked_plane(x, 0);
  masked_set_plane(x, 0, masked_xor(lowest, where));
  masked_word carry = masked_and_quick(lowest, where, randomness);
  MASKED_UNROLL for (int bit = 1; bit < RESIDUE_BITS; bit++) {
    const int is_set = RESIDUE_MODULUS >> bit & 1;
    const masked_word sum = masked_xor(masked_plane(x, bit), carry);
    masked_set_plane(x, bit, is_set ? masked_xor(sum, where) : sum);
    if (bit == RESIDUE_BITS - 1) break;
    carry = is_set ? masked_xor(carry, masked_and_quick(masked_xor(carry, where), sum, randomness))
                   : masked_and_not(carry, sum, randomness);
  }
}

// x = x - term mod q, for x < q and term <= q. It transposes the term's pairs in place.
MASKED_INLINE void masked_subtract_residues(masked_planes* x, uint32_t term[16], int index,
                                            masked_randomness* randomness) {
  share_transpose_pairs(term);
  masked_add_modulus(x, masked_subtract_term(x, term, index, RESIDUE_BITS, randomness), randomness);
}

// 32 coefficients whose shares are below q, as planes. Takes 23 (n - 1) ANDs.
//
// The shares are added modulo q under Boolean masking [BBE18], in bit planes [BC22]. PINI.
MASKED_ROUTINE void masked_modq_to_planes(masked_planes* z, const uint32_t* x, int stride,
                                          masked_randomness* randomness) {
  for (int w = 0; w < 16; w++) z->share[0][w] = share_pair(x[w], x[w + 16]);
  share_transpose_pairs(z->share[0]);
  MASKED_UNROLL for (int i = 1; i < LEAKLAB_SHARES; i++) {
    for (int bit = 0; bit < 16; bit++) z->share[i][bit] = 0;
  }
  MASKED_UNROLL for (int i = 1; i < LEAKLAB_SHARES; i++) {
    uint32_t negated[16];
    for (int w = 0; w < 16; w++) {
      const uint32_t pair = share_pair(x[i * stride + w], x[i * stride + w + 16]);
      negated[w] = SHARE_SUB(RESIDUE_MODULUS * 0x10001, pair);
    }
    masked_subtract_residues(z, negated, i, randomness);
  }
}

// 32 numbers below q, as coefficients whose shares are below q. It spoils x. Takes 23 (n - 1) ANDs,
// 12 refreshes and 32 (n - 1) residues.
//
// The residues are shares 1 and up. They are subtracted under Boolean masking, and what remains is
// uniform, and is unmasked as share 0 [BBE18, BC22]. PINI.
MASKED_ROUTINE void masked_planes_to_modq(uint32_t* z, int stride, masked_planes* x,
                                          masked_randomness* randomness,
                                          masked_residues* residues) {
  uint32_t words[16];
  MASKED_UNROLL for (int i = 1; i < LEAKLAB_SHARES; i++) {
    for (int w = 0; w < 16; w++) {
      const uint32_t low = *residues->next++, high = *residues->next++;
      z[i * stride + w] = low;
      z[i * stride + w + 16] = high;
      words[w] = share_pair(low, high);
    }
    masked_subtract_residues(x, words, i, randomness);
  }
  for (int bit = 0; bit < RESIDUE_BITS; bit++) {
    words[bit] = masked_unmask(masked_plane(x, bit), randomness);
  }
  for (int bit = RESIDUE_BITS; bit < 16; bit++) words[bit] = 0;
  share_transpose_pairs(words);
  for (int w = 0; w < 16; w++) {
    const uint32_t pair = words[w];
    z[w] = SHARE_AND(pair, 0xFFFF);
    z[w + 16] = SHARE_SRL(pair, 16);
  }
}

#endif  // LEAKLAB_LATTICE_CONVERSION_H_

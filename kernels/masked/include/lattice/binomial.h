// SamplePolyCBD of [FIPS203]. Include lattice.h, which lists the papers, not this.

#ifndef LEAKLAB_LATTICE_BINOMIAL_H_
#define LEAKLAB_LATTICE_BINOMIAL_H_

#include "conversion.h"

#define MASKED_BINOMIAL_RANDOM_WORDS(eta) \
  (((eta) + 1) * MASKED_PAIRS + MASKED_PLANES_TO_MODQ_RANDOM_WORDS)
#define MASKED_BINOMIAL_RESIDUES MASKED_PLANES_TO_MODQ_RESIDUES

// The `width` bits of a string that start at `position`.
MASKED_INLINE uint32_t share_field(const uint32_t* words, int position, int width) {
  const int word = position / 32, skipped = position % 32;
  uint32_t field = SHARE_SRL(words[word], skipped);
  if (skipped + width > 32) {
    const uint32_t rest = SHARE_SLL(words[word + 1], 32 - skipped);
    field = SHARE_OR(field, rest);
  }
  return SHARE_AND(field, (1 << width) - 1);
}

// Returns the sum bit of *a + b + c, and leaves the carry in *a. One AND.
MASKED_INLINE masked_word masked_full_add(masked_word* a, masked_word b, masked_word c,
                                          masked_randomness* randomness) {
  const masked_word differ = masked_xor(*a, b);
  *a = masked_xor(*a, masked_and_quick(masked_xor(*a, c), differ, randomness));
  return masked_xor(differ, c);
}

// 32 coefficients from 2 eta Boolean-shared words, for eta = 2 or 3. Shares are below 2 q. Takes
// eta + 1 ANDs more than masked_planes_to_modq.
//
// The bits are counted in planes, and the count is converted once [SPOG19, BC22]. With its last
// eta bits inverted, the count is the coefficient plus eta. PINI.
MASKED_INLINE void masked_binomial(uint32_t* z, int stride, const uint32_t* bits, int bits_stride,
                                   int eta, masked_randomness* randomness,
                                   masked_residues* residues) {
  masked_planes x;
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    const uint32_t* words = bits + i * bits_stride;
    MASKED_UNROLL for (int w = 0; w < 16; w++) {
      x.share[i][w] = share_pair(share_field(words, 2 * eta * w, 2 * eta),
                                 share_field(words + eta, 2 * eta * w, 2 * eta));
    }
    share_transpose_pairs(x.share[i]);
  }

  masked_word twos = masked_plane(&x, 0), other_twos = masked_not(masked_plane(&x, eta + 1));
  masked_word ones =
      masked_full_add(&twos, masked_plane(&x, 1), masked_not(masked_plane(&x, eta)), randomness);
  if (eta == 3) {
    ones = masked_full_add(&other_twos, masked_plane(&x, 2), ones, randomness);
  }
  const masked_word last = masked_plane(&x, 2 * eta - 1);
  masked_set_plane(&x, 0, masked_not(masked_xor(ones, last)));
  const masked_word carry = masked_and_not(ones, last, randomness);
  if (eta == 3) {
    masked_set_plane(&x, 1, masked_full_add(&twos, other_twos, carry, randomness));
  } else {
    masked_set_plane(&x, 1, masked_xor(twos, carry));
    twos = masked_and_quick(twos, carry, randomness);
  }
  masked_set_plane(&x, 2, twos);
  for (int bit = 3; bit < 2 * eta; bit++) masked_set_plane(&x, bit, masked_public(0));

  masked_planes_to_modq(z, stride, &x, randomness, residues);
  for (int j = 0; j < 32; j++) z[j] = residue_subtract(z[j], (uint32_t)eta, 1);
}

#endif  // LEAKLAB_LATTICE_BINOMIAL_H_

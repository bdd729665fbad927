// Compress and Decompress of [FIPS203], and the comparison of a ciphertext. Include lattice.h,
// which lists the papers, not this.

#ifndef LEAKLAB_LATTICE_COMPRESSION_H_
#define LEAKLAB_LATTICE_COMPRESSION_H_

#include <stddef.h>

#include "conversion.h"

// 2^d x / q + 1/2 is at least 1 / 2q from an integer. With this many bits below the point, that is
// more than the n / 2 units by which the shares' roundings can be off, so the result is exact.
#define MASKED_FRACTION_BITS (LEAKLAB_SHARES <= 3 ? 13 : LEAKLAB_SHARES <= 5 ? 14 : 15)
_Static_assert(RESIDUE_MODULUS == 3329 && LEAKLAB_SHARES <= 8, "Compression would not be exact");

#define MASKED_COMPRESS_RANDOM_WORDS(d) \
  ((LEAKLAB_SHARES - 1) * ((d) + MASKED_FRACTION_BITS) * MASKED_PAIRS)
#define MASKED_COMPARE_RANDOM_WORDS(d) (MASKED_COMPRESS_RANDOM_WORDS(d) + (d) * MASKED_PAIRS)
#define MASKED_ANY_RANDOM_WORDS (5 * MASKED_PAIRS)
#define MASKED_DECOMPRESS_RANDOM_WORDS MASKED_PLANES_TO_MODQ_RANDOM_WORDS
#define MASKED_DECOMPRESS_RESIDUES MASKED_PLANES_TO_MODQ_RESIDUES

// 2^bits x / q, rounded down, or off by 1/32 more.
MASKED_INLINE uint32_t share_switch_modulus(uint32_t x, int bits) {
  const uint32_t raised = SHARE_SLL(x, bits - 11);
  return SHARE_MULHU(raised, (uint32_t)((1ull << 43) / RESIDUE_MODULUS));
}

// Turns one share of 32 numbers into its lowest `bits` planes.
MASKED_ROUTINE void share_slice(uint32_t words[32], int bits) {
  for (int w = 0; w < 16; w++) {
    uint32_t low = words[w], high = words[w + 16];
    share_swap_digit(&low, &high, 4);
    words[w] = low;
    words[w + 16] = high;
  }
  share_transpose_pairs(words);
  if (bits > 16) share_transpose_pairs(words + 16);
}

// Compress_d of 32 coefficients, less the public numbers `less` if there are any, modulo 2^d. Bit b
// is plane MASKED_FRACTION_BITS + b. Shares must be below 4 q, and d at most 11.
//
// Each share is scaled to a power of two by itself [CGMZ23], and they are added under Boolean
// masking [BC22]. PINI; takes (n - 1) (d + MASKED_FRACTION_BITS) ANDs.
MASKED_ROUTINE void masked_compress(masked_planes* z, const uint32_t* x, int stride, int d,
                                    const uint16_t* less, masked_randomness* randomness) {
  const int bits = d + MASKED_FRACTION_BITS;
  const uint32_t half = (1 << (MASKED_FRACTION_BITS - 1)) + (LEAKLAB_SHARES - 1) / 2;
  for (int j = 0; j < 32; j++) {
    const uint32_t offset = less ? half - ((uint32_t)less[j] << MASKED_FRACTION_BITS) : half;
    z->share[0][j] = SHARE_ADD(share_switch_modulus(x[j], bits), offset);
  }
  share_slice(z->share[0], bits);
  MASKED_UNROLL for (int i = 1; i < LEAKLAB_SHARES; i++) {
    for (int bit = 0; bit < bits; bit++) z->share[i][bit] = 0;
  }
  MASKED_UNROLL for (int i = 1; i < LEAKLAB_SHARES; i++) {
    uint32_t negated[32];
    for (int j = 0; j < 32; j++) {
      negated[j] = SHARE_SUB(0, share_switch_modulus(x[i * stride + j], bits));
    }
    share_slice(negated, bits);
    masked_subtract_term(z, negated, i, bits, randomness);
  }
}

// Sets the lanes of *differs in which Compress_d of a coefficient is not the `expected` one. PINI;
// takes d ANDs more than masked_compress.
//
// No partial result is unmasked, and every coefficient counts. Either fault lets chosen
// ciphertexts recover the key [BDH21].
MASKED_ROUTINE void masked_compare(masked_word* differs, const uint32_t* x, int stride, int d,
                                   const uint16_t expected[32], masked_randomness* randomness) {
  masked_planes difference;
  masked_compress(&difference, x, stride, d, expected, randomness);
  masked_word any = masked_load(differs->share, 1, 0);
  for (int bit = 0; bit < d; bit++) {
    any = masked_or(any, masked_plane(&difference, MASKED_FRACTION_BITS + bit), randomness);
  }
  masked_store(differs->share, 1, 0, any);
}

// All ones if any lane of a is set, and otherwise zero. PINI; takes 5 ANDs.
MASKED_INLINE masked_word masked_any(masked_word a, masked_randomness* randomness) {
  MASKED_UNROLL for (int distance = 16; distance; distance /= 2) {
    a = masked_or(a, masked_rotate_right(a, distance), randomness);
  }
  return a;
}

// Decompress_1 of 32 bits: (q + 1) / 2 for each that is set. PINI, as masked_planes_to_modq.
MASKED_INLINE void masked_decompress(uint32_t* z, int stride, masked_word bits,
                                     masked_randomness* randomness, masked_residues* residues) {
  masked_planes x;
  MASKED_UNROLL for (int bit = 0; bit < RESIDUE_BITS; bit++) {
    masked_set_plane(&x, bit, (RESIDUE_MODULUS + 1) / 2 >> bit & 1 ? bits : masked_public(0));
  }
  masked_planes_to_modq(z, stride, &x, randomness, residues);
}

#endif  // LEAKLAB_LATTICE_COMPRESSION_H_

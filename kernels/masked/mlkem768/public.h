// The steps of a decapsulation that see only the public key and the ciphertext.

#ifndef MLKEM_PUBLIC_H_
#define MLKEM_PUBLIC_H_

#include <stdint.h>

#include "lattice.h"
#include "sha3.h"

// ByteDecode_d, for 32 numbers.
MASKED_ROUTINE void decode(uint16_t numbers[32], const uint8_t* bytes, int d) {
  uint32_t pending = 0;
  for (int j = 0, bits = 0; j < 32; j++, bits -= d, pending >>= d) {
    for (; bits < d; bits += 8) pending |= (uint32_t)*bytes++ << bits;
    numbers[j] = (uint16_t)(pending & ((1u << d) - 1));
  }
}

// Decompress_d after ByteDecode_d.
MASKED_ROUTINE void decompress(uint32_t f[NTT_COEFFICIENTS], const uint8_t* bytes, int d) {
  for (int first = 0; first < NTT_COEFFICIENTS; first += 32, bytes += 4 * d) {
    uint16_t numbers[32];
    decode(numbers, bytes, d);
    for (int j = 0; j < 32; j++)
      f[first + j] = (numbers[j] * RESIDUE_MODULUS + (1u << d >> 1)) >> d;
  }
}

// The two numbers of 12 bits in three bytes.
MASKED_INLINE uint32_t twelve_bits(const uint8_t* bytes, int second) {
  return second ? bytes[1] >> 4 | (uint32_t)bytes[2] << 4 : bytes[0] | (bytes[1] & 15u) << 8;
}

// ByteDecode_12, which reduces.
MASKED_ROUTINE void decode_residues(uint32_t f[NTT_COEFFICIENTS], const uint8_t* bytes) {
  for (int j = 0; j < NTT_COEFFICIENTS; j += 2, bytes += 3) {
    f[j] = residue_reduce(twelve_bits(bytes, 0));
    f[j + 1] = residue_reduce(twelve_bits(bytes, 1));
  }
}

// SampleNTT(rho || first || second). How long it takes depends on the public key alone.
MASKED_ROUTINE void sample_matrix(uint32_t f[NTT_COEFFICIENTS], const uint8_t rho[32], int first,
                                  int second) {
  uint32_t state[KECCAK_WORDS], block[SHAKE128_RATE / 4];
  const uint8_t end[] = {(uint8_t)first, (uint8_t)second, SHAKE_SUFFIX};
  for (int w = 0; w < KECCAK_WORDS; w++) state[w] = 0;
  for (size_t at = 0; at <= 32; at += 8) {
    keccak_add_bytes(state, at, at < 32 ? rho + at : end, at < 32 ? 8 : sizeof end);
  }
  state[SHAKE128_RATE / 4 - 1] = 1u << 31;

  const uint32_t* const last = f + NTT_COEFFICIENTS;
  while (f < last) {
    public_keccak(state);
    keccak_read_lanes(block, state, SHAKE128_RATE / 8);
    const uint8_t* bytes = (const uint8_t*)block;
    for (; f < last && bytes < (const uint8_t*)block + sizeof block; bytes += 3) {
      const uint32_t low = twelve_bits(bytes, 0), high = twelve_bits(bytes, 1);
      if (low < RESIDUE_MODULUS) *f++ = low;
      if (high < RESIDUE_MODULUS && f < last) *f++ = high;
    }
  }
}

#endif  // MLKEM_PUBLIC_H_

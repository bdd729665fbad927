// The lattice gadgets and the sponge on the host. Those that take randomness return how far their
// use of it is from what their macros say.

#include "lattice.h"

#include "sha3.h"

enum { N = LEAKLAB_SHARES };

#define BEGIN                             \
  masked_randomness fresh = {randomness}; \
  masked_residues masks = {residues}
#define END(words, halves) \
  return (fresh.next != randomness + (words)) + (masks.next != residues + (halves))
#define GADGET(name)                                                             \
  int name(uint32_t* z, const uint32_t* x, int size, const uint32_t* randomness, \
           const uint16_t* residues)

GADGET(to_planes) {
  BEGIN;
  (void)size;
  masked_modq_to_planes((masked_planes*)z, x, 32, &fresh);
  END(MASKED_MODQ_TO_PLANES_RANDOM_WORDS, 0);
}

GADGET(from_planes) {
  BEGIN;
  (void)size;
  masked_planes planes = *(const masked_planes*)x;
  masked_planes_to_modq(z, 32, &planes, &fresh, &masks);
  END(MASKED_PLANES_TO_MODQ_RANDOM_WORDS, MASKED_PLANES_TO_MODQ_RESIDUES);
}

// The first 16 numbers times the last 16.
GADGET(multiply) {
  BEGIN;
  (void)size;
  for (int j = 0; j < 16; j++) {
    masked_modq a, b;
    MASKED_FOR_EACH_SHARE(i) { a.share[i] = x[32 * i + j], b.share[i] = x[32 * i + j + 16]; }
    masks.next = residues;
    a = masked_modq_multiply(a, b, &masks);
    MASKED_FOR_EACH_SHARE(i) { z[32 * i + j] = a.share[i]; }
  }
  END(0, MASKED_MODQ_MULTIPLY_RESIDUES);
}

#if RESIDUE_MODULUS == 3329
GADGET(compress) {
  BEGIN;
  masked_planes planes;
  masked_compress(&planes, x, 32, size, NULL, &fresh);
  for (int bit = 0; bit < size; bit++) {
    masked_store(z, 32, bit, masked_plane(&planes, MASKED_FRACTION_BITS + bit));
  }
  END(MASKED_COMPRESS_RANDOM_WORDS(size), 0);
}

// The expected numbers come in place of residues.
GADGET(compare) {
  BEGIN;
  masked_word differs = masked_public(0);
  masked_compare(&differs, x, 32, size, residues, &fresh);
  masked_store(z, 32, 0, masked_any(differs, &fresh));
  END(MASKED_COMPARE_RANDOM_WORDS(size) + MASKED_ANY_RANDOM_WORDS, 0);
}

GADGET(decompress) {
  BEGIN;
  (void)size;
  masked_decompress(z, 32, masked_load(x, 32, 0), &fresh, &masks);
  END(MASKED_DECOMPRESS_RANDOM_WORDS, MASKED_DECOMPRESS_RESIDUES);
}

GADGET(binomial) {
  BEGIN;
  masked_binomial(z, 32, x, 32, size, &fresh, &masks);
  END(MASKED_BINOMIAL_RANDOM_WORDS(size), MASKED_BINOMIAL_RESIDUES);
}

void ntt(uint32_t* f) { share_ntt(f); }
void inverse_ntt(uint32_t* f) { share_inverse_ntt(f); }
void multiply_ntts(uint32_t* h, const uint32_t* f, const uint32_t* g) {
  share_multiply_ntts(h, f, g, 4);
}
#endif

int draw(uint32_t low, uint32_t high) { return residue_draw(low, high); }

// Absorbs and squeezes in pieces of `step` bytes and lanes. Returns how many permutations it was
// off.
int hash(uint32_t* digest, int squeezed, const uint8_t* message, int absorbed, int step, int rate,
         int suffix, const uint32_t* randomness) {
  masked_randomness fresh = {randomness};
  masked_sponge sponge;
  masked_sponge_start(&sponge, rate);
  for (int at = 0; at < absorbed; at += step) {
    const int left = absorbed - at;
    masked_sponge_absorb(&sponge, message + at, absorbed, left < step ? left : step, &fresh);
  }
  masked_sponge_finish(&sponge, suffix);
  for (int at = 0; at < squeezed; at += 8 * step) {
    const int left = squeezed - at;
    masked_sponge_squeeze_lanes(&sponge, digest + at / 4, squeezed / 4,
                                left < 8 * step ? left / 8 : step, &fresh);
  }
  return fresh.next - randomness !=
         SPONGE_PERMUTATIONS(rate, absorbed, squeezed) * MASKED_KECCAK_RANDOM_WORDS;
}

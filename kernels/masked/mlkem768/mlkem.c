// ML-KEM decapsulation (FIPS 203, algorithm 18), on any number of shares. MLKEM_K is 2, 3 or 4.
//
// It is a composition of the PINI gadgets of lattice.h and sha3.h, and unmasks nothing. In
// particular, it does not learn whether the ciphertext is valid: both secrets are always computed,
// and masked ANDs choose between them.
//
// A key is stored once and serves many calls, so s and z are refreshed before they meet the
// ciphertext. Otherwise each stored share would fall to a first-order attack of its own.

#include <stdint.h>

#include "lattice.h"
#include "public.h"
#include "sha3.h"

enum {
  K = MLKEM_K,
  N = NTT_COEFFICIENTS,
  ETA_1 = K == 2 ? 3 : 2,
  ETA_2 = 2,
  D_U = K == 4 ? 11 : 10,
  D_V = K == 4 ? 5 : 4,
  SEED_BYTES = 32,
  SEED_WORDS = SEED_BYTES / 4,
  CIPHERTEXT_BYTES = 32 * (D_U * K + D_V),
};

typedef struct {
  masked_randomness words;
  masked_residues residues;
} fresh_masks;

typedef struct {
  uint32_t share[LEAKLAB_SHARES][SEED_WORDS];
} masked_seed;

// Decryption and encryption use the same buffers.
typedef struct {
  uint32_t vector[LEAKLAB_SHARES][K * N];  // s, and then y, in the NTT's domain
  uint32_t product[LEAKLAB_SHARES * N];
  uint32_t row[K * N];  // public
  masked_sponge sponge;
} workspace;

// product = NTT^-1(row . vector)
MASKED_ROUTINE void multiply(workspace* work) {
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    share_multiply_ntts(work->product + i * N, work->vector[i], work->row, K);
    share_inverse_ntt(work->product + i * N);
  }
}

// K-PKE.Decrypt
MASKED_ROUTINE void decrypt(masked_seed* message, const uint16_t* s, const uint8_t* ciphertext,
                            workspace* work, fresh_masks* fresh) {
  for (int j = 0; j < K * N; j++) {
    masked_modq stored;
    MASKED_FOR_EACH_SHARE(i) { stored.share[i] = s[i * K * N + j]; }
    const masked_modq refreshed = masked_modq_refresh(stored, &fresh->residues);
    MASKED_FOR_EACH_SHARE(i) { work->vector[i][j] = refreshed.share[i]; }
  }
  for (int k = 0; k < K; k++) {
    decompress(work->row + k * N, ciphertext + 32 * D_U * k, D_U);
    public_ntt(work->row + k * N);
  }
  multiply(work);

  // Compress_1 is the same for x and -x, so s u - v serves as well as v - s u.
  decompress(work->row, ciphertext + 32 * D_U * K, D_V);
  for (int j = 0; j < N; j++)
    work->product[j] = residue_subtract(work->product[j], work->row[j], 1);
  for (int w = 0; w < SEED_WORDS; w++) {
    masked_planes bits;
    masked_compress(&bits, work->product + 32 * w, N, 1, NULL, &fresh->words);
    MASKED_FOR_EACH_SHARE(i) { message->share[i][w] = bits.share[i][MASKED_FRACTION_BITS]; }
  }
}

// Absorbs a secret seed and then public bytes, as G, J and PRF all do.
MASKED_ROUTINE void hash(masked_sponge* sponge, size_t rate, uint8_t suffix, const void* seed,
                         const uint8_t* bytes, size_t length, fresh_masks* fresh) {
  masked_sponge_start(sponge, rate);
  masked_sponge_absorb(sponge, seed, SEED_BYTES, SEED_BYTES, &fresh->words);
  masked_sponge_absorb(sponge, bytes, 0, length, &fresh->words);
  masked_sponge_finish(sponge, suffix);
}

MASKED_INLINE void squeeze_seed(masked_seed* seed, masked_sponge* sponge, fresh_masks* fresh) {
  masked_sponge_squeeze_lanes(sponge, (uint32_t*)seed, SEED_WORDS, SEED_BYTES / 8, &fresh->words);
}

MASKED_INLINE void start_noise(masked_sponge* sponge, const masked_seed* coins, int number,
                               fresh_masks* fresh) {
  const uint8_t nonce = (uint8_t)number;
  hash(sponge, SHAKE256_RATE, SHAKE_SUFFIX, coins, &nonce, 1, fresh);
}

// The next 32 coefficients of the noise that was started.
MASKED_ROUTINE void sample_noise(uint32_t* z, int stride, int eta, masked_sponge* sponge,
                                 fresh_masks* fresh) {
  uint32_t bits[LEAKLAB_SHARES * 2 * ETA_1];
  masked_sponge_squeeze_lanes(sponge, bits, 2 * ETA_1, (size_t)eta, &fresh->words);
  if (ETA_1 != ETA_2 && eta == ETA_1) {
    masked_binomial(z, stride, bits, 2 * ETA_1, ETA_1, &fresh->words, &fresh->residues);
  } else {
    masked_binomial(z, stride, bits, 2 * ETA_1, ETA_2, &fresh->words, &fresh->residues);
  }
}

// Adds 32 coefficients to as many of a product.
MASKED_ROUTINE void add(uint32_t* product, const uint32_t* terms) {
  for (int i = 0; i < LEAKLAB_SHARES; i++, product += N, terms += 32) {
    for (int j = 0; j < 32; j++) product[j] = residue_add(product[j], terms[j]);
  }
}

// K-PKE.Encrypt, which compares each part of its result with the ciphertext as it goes. Sets some
// lane of *differs unless they are equal.
MASKED_ROUTINE void encrypt_and_compare(masked_word* differs, const masked_seed* message,
                                        const masked_seed* coins, const uint8_t* ek,
                                        const uint8_t* ciphertext, workspace* work,
                                        fresh_masks* fresh) {
  for (int k = 0; k < K; k++) {
    start_noise(&work->sponge, coins, k, fresh);
    for (int j = 0; j < N; j += 32) {
      sample_noise((uint32_t*)work->vector + k * N + j, K * N, ETA_1, &work->sponge, fresh);
    }
    for (int i = 0; i < LEAKLAB_SHARES; i++) share_ntt(work->vector[i] + k * N);
  }

  // The parts are the K polynomials of u, and then v.
  for (int part = 0; part <= K; part++) {
    const int d = part < K ? D_U : D_V;
    for (int k = 0; k < K; k++) {
      if (part < K) {
        sample_matrix(work->row + k * N, ek + 384 * K, part, k);
      } else {
        decode_residues(work->row + k * N, ek + 384 * k);
      }
    }
    multiply(work);
    start_noise(&work->sponge, coins, K + part, fresh);
    for (int w = 0; w < N / 32; w++, ciphertext += 4 * d) {
      uint32_t terms[LEAKLAB_SHARES * 32], *const sum = work->product + 32 * w;
      sample_noise(terms, 32, ETA_2, &work->sponge, fresh);
      add(sum, terms);
      if (part == K) {
        const masked_word bits = masked_load((const uint32_t*)message, SEED_WORDS, w);
        masked_decompress(terms, 32, bits, &fresh->words, &fresh->residues);
        add(sum, terms);
      }
      uint16_t expected[32];
      decode(expected, ciphertext, d);
      masked_compare(differs, sum, N, d, expected, &fresh->words);
    }
  }
}

// s, ek, ek_hash and z are the parts of dk. s has each share's K * 256 coefficients, below q, and z
// and shared_secret have each share's 8 words. The manifest gives the amounts of randomness.
void mlkem_decapsulate(const uint16_t* s, const uint8_t* ek, const uint8_t* ek_hash,
                       const uint32_t* z, const uint8_t* ciphertext, const uint32_t* randomness,
                       const uint16_t* residues, uint32_t* shared_secret) {
  fresh_masks fresh = {{randomness}, {residues}};
  workspace work;
  masked_seed message, accepted, coins, rejected;
  masked_word differs;

  decrypt(&message, s, ciphertext, &work, &fresh);
  hash(&work.sponge, SHA3_512_RATE, SHA3_SUFFIX, &message, ek_hash, SEED_BYTES, &fresh);
  squeeze_seed(&accepted, &work.sponge, &fresh);
  squeeze_seed(&coins, &work.sponge, &fresh);
  masked_store(differs.share, 1, 0, masked_public(0));
  encrypt_and_compare(&differs, &message, &coins, ek, ciphertext, &work, &fresh);
  for (int w = 0; w < SEED_WORDS; w++) {
    const masked_word refreshed = masked_refresh(masked_load(z, SEED_WORDS, w), &fresh.words);
    masked_store((uint32_t*)&rejected, SEED_WORDS, w, refreshed);
  }
  hash(&work.sponge, SHAKE256_RATE, SHAKE_SUFFIX, &rejected, ciphertext, CIPHERTEXT_BYTES, &fresh);
  squeeze_seed(&rejected, &work.sponge, &fresh);

  const masked_word rejects = masked_any(masked_load(differs.share, 1, 0), &fresh.words);
  for (int w = 0; w < SEED_WORDS; w++) {
    const masked_word fallback = masked_load((const uint32_t*)&rejected, SEED_WORDS, w);
    const masked_word change =
        masked_xor(masked_load((const uint32_t*)&accepted, SEED_WORDS, w), fallback);
    const masked_word chosen = masked_xor(fallback, masked_and_not(change, rejects, &fresh.words));
    masked_store(shared_secret, SEED_WORDS, w, chosen);
  }
}

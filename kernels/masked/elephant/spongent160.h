// The permutation Spongent-160, masked. The state is five little-endian words.

#ifndef LEAKLAB_SPONGENT160_H_
#define LEAKLAB_SPONGENT160_H_

#include "masked.h"

#ifdef LEAKLAB_EXT_ZBKB
#include "spongent160_bytes.h"
#else
#include "spongent160_fixsliced.h"
#endif

// Takes 5 random words at two shares, and otherwise 640 for each pair of shares.
static __attribute__((noinline)) void spongent_permute(masked_word state[SPONGENT_WORDS],
                                                       masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[SPONGENT_WORDS];
  MASKED_UNROLL for (int w = 0; w < SPONGENT_WORDS; w++) {
    s[w] = masked_uniform(state[w], &fresh);
  }
  for (int first = 0; first < SPONGENT_ROUNDS; first += SPONGENT_PHASES) {
    MASKED_UNROLL for (int phase = 0; phase < SPONGENT_PHASES; phase++) {
      s[0] = masked_xor_public(s[0], spongent_constants[first + phase][0]);
      s[4] = masked_xor_public(s[4], spongent_constants[first + phase][1]);
      spongent_round(s, phase, &fresh);
    }
  }
  MASKED_UNROLL for (int w = 0; w < SPONGENT_WORDS; w++) { state[w] = s[w]; }
  *randomness = fresh;
}

#endif  // LEAKLAB_SPONGENT160_H_

// GIFT-128, bit-sliced and masked, for a core with Zbkb. The key's four words stay in registers
// beside the state's, and one of them is updated in each round.

#ifndef LEAKLAB_GIFT128_BITSLICED_H_
#define LEAKLAB_GIFT128_BITSLICED_H_

#include <stdint.h>

#include "gift128_steps.h"

typedef masked_word gift_key[GIFT_WORDS];

#define GIFT_CONSTANTS(a, b, c, d, e) \
  1u << 31 | a, 1u << 31 | b, 1u << 31 | c, 1u << 31 | d, 1u << 31 | e

static const uint32_t gift_constants[GIFT_ROUNDS] = {GIFT_COUNTERS(GIFT_CONSTANTS)};

MASKED_INLINE void gift_set_key(gift_key kept, const masked_word key[GIFT_WORDS]) {
  MASKED_UNROLL for (int w = 0; w < GIFT_WORDS; w++) { kept[w] = key[w]; }
}

// Encrypts in place. Takes 4 random words at two shares.
static __attribute__((noinline)) void gift_encrypt(masked_word block[GIFT_WORDS],
                                                   const gift_key key,
                                                   masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[GIFT_WORDS], k[GIFT_WORDS];
  MASKED_UNROLL for (int b = 0; b < GIFT_WORDS; b++) {
    s[b] = masked_uniform(block[b], &fresh);
    k[b] = key[b];
  }
  for (int first = 0; first < GIFT_ROUNDS; first += GIFT_WORDS) {
    MASKED_UNROLL for (int turn = 0; turn < GIFT_WORDS; turn++) {
      masked_word *u = &k[(GIFT_WORDS + 1 - turn) % GIFT_WORDS], *v = &k[3 - turn];
      gift_sub_cells(s, &fresh);
      MASKED_FOR_EACH_SHARE(i) {
        MASKED_UNROLL for (int b = 0; b < GIFT_WORDS; b++) {
          s[b].share[i] = gift_permute_slice(s[b].share[i], (b + 1) % GIFT_WORDS);
        }
        s[1].share[i] = SHARE_XOR(s[1].share[i], v->share[i]);
        s[2].share[i] = SHARE_XOR(s[2].share[i], u->share[i]);
        v->share[i] = gift_update_key(v->share[i]);
      }
      s[3] = masked_xor_public(s[3], gift_constants[first + turn]);
    }
  }
  MASKED_UNROLL for (int b = 0; b < GIFT_WORDS; b++) { block[b] = s[b]; }
  *randomness = fresh;
}

#endif  // LEAKLAB_GIFT128_BITSLICED_H_

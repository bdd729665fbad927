// Skinny-128-384+ on one share, by Romulus's extension. One instruction takes a row through all of
// a round but MixColumns, and the tweakey is cheaper to update than to load.

#ifndef LEAKLAB_SKINNY_UNMASKED_H_
#define LEAKLAB_SKINNY_UNMASKED_H_

#include <stdint.h>

#include "skinny_steps.h"

typedef struct {
  skinny_rows top, bottom;
} skinny_lane;

typedef struct {
  skinny_lane tweak, key;
} skinny_tweakey;

MASKED_INLINE void skinny_set_tweak(skinny_tweakey* tweakey, const uint32_t tk2[SKINNY_WORDS]) {
  tweakey->tweak = (skinny_lane){{tk2[0], tk2[1]}, {tk2[2], tk2[3]}};
}

MASKED_INLINE void skinny_set_key(skinny_tweakey* tweakey, const uint32_t* tk3) {
  tweakey->key = (skinny_lane){{tk3[0], tk3[1]}, {tk3[2], tk3[3]}};
}

// The bottom rows of one round as the top rows of the next.
MASKED_INLINE skinny_rows skinny_rise(skinny_rows x, int lane) {
  return (skinny_rows){romulus_tk_upd_enc_0(x.upper, x.lower, lane),
                       romulus_tk_upd_enc_1(x.upper, x.lower, lane)};
}

static __attribute__((noinline)) void skinny_encrypt(masked_word block[SKINNY_WORDS],
                                                     const skinny_tweakey* tweakey, skinny_rows tk1,
                                                     masked_randomness* randomness) {
  (void)randomness;
  skinny_lane tweak = tweakey->tweak, key = tweakey->key;
  masked_word s[SKINNY_WORDS];
  MASKED_UNROLL for (int r = 0; r < SKINNY_WORDS; r++) { s[r] = block[r]; }
  uint32_t counter = 0;
  for (int first = 0; first < SKINNY_ROUNDS; first += 8) {
    MASKED_UNROLL for (int round = 0; round < 8; round++) {
      skinny_rows sum = {tweak.top.upper ^ key.top.upper, tweak.top.lower ^ key.top.lower};
      if (round % 2 == 0) {  // TK1's half that is not zero is at the top
        sum = (skinny_rows){sum.upper ^ tk1.upper, sum.lower ^ tk1.lower};
        tk1 = skinny_rise(tk1, SKINNY_TK1);
      }
      tweak = (skinny_lane){skinny_rise(tweak.bottom, SKINNY_TK2), tweak.top};
      key = (skinny_lane){skinny_rise(key.bottom, SKINNY_TK3), key.top};
      counter = romulus_rc_upd_enc(counter);
      const uint32_t added[2] = {romulus_rc_use_enc_0(counter, sum.upper),
                                 romulus_rc_use_enc_1(counter, sum.lower)};
      MASKED_UNROLL for (int r = 0; r < SKINNY_WORDS; r++) {
        s[r].share[0] = romulus_rstep_enc(s[r].share[0], r < 2 ? added[r] : 0, r);
      }
      skinny_mix_columns(s, s[1], s[2], s[3]);
    }
  }
  MASKED_UNROLL for (int r = 0; r < SKINNY_WORDS; r++) { block[r] = s[r]; }
}

#endif  // LEAKLAB_SKINNY_UNMASKED_H_

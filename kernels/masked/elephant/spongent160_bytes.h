// Spongent-160, masked, for a core with Zbkb and Zbkx. Two unzips make each unit of a word one of
// its bytes, and the rest of pLayer moves whole bytes.

#ifndef LEAKLAB_SPONGENT160_BYTES_H_
#define LEAKLAB_SPONGENT160_BYTES_H_

#include <stdint.h>

#include "spongent160_cells.h"

// The counter for word 0, and its mirror image for word 4.
#define SPONGENT_CONSTANT(lfsr) {lfsr, ROTATE_DIGITS(lfsr, 0, 31)}
#define SPONGENT_CONSTANTS(a, b, c, d, e)                                                 \
  SPONGENT_CONSTANT(a), SPONGENT_CONSTANT(b), SPONGENT_CONSTANT(c), SPONGENT_CONSTANT(d), \
      SPONGENT_CONSTANT(e)

static const uint32_t spongent_constants[SPONGENT_ROUNDS][2] = {
    SPONGENT_COUNTERS(SPONGENT_CONSTANTS)};

MASKED_INLINE uint32_t spongent_to_units(uint32_t word) { return rv_unzip(rv_unzip(word)); }

#ifdef LEAKLAB_EXT_ELEPHANT

// Share i of words x and y trade the bytes that `step` names.
MASKED_INLINE void spongent_exchange(masked_word s[], int i, int x, int y, int step) {
  const uint32_t new_x = elephant_pstep_x(s[x].share[i], s[y].share[i], step);
  s[y].share[i] = elephant_pstep_y(s[x].share[i], s[y].share[i], step);
  s[x].share[i] = new_x;
}

// pLayer and the transposition begin alike.
MASKED_INLINE void spongent_first_exchanges(masked_word s[], int i) {
  MASKED_UNROLL for (int w = 1; w < SPONGENT_UNITS; w++) spongent_exchange(s, i, 0, w, w - 1);
  spongent_exchange(s, i, 1, 2, 3);
}

MASKED_INLINE void spongent_transpose(masked_word s[SPONGENT_UNITS]) {
  MASKED_FOR_EACH_SHARE(i) {
    spongent_first_exchanges(s, i);
    spongent_exchange(s, i, 1, 3, 5);
    spongent_exchange(s, i, 2, 3, 6);
    s[1].share[i] = rv_rori(s[1].share[i], 16);  // those two steps also rotate
    s[2].share[i] = rv_rori(s[2].share[i], 24);
  }
}

MASKED_INLINE void spongent_unmasked_round(masked_word s[SPONGENT_WORDS]) {
  MASKED_UNROLL for (int w = 0; w < SPONGENT_WORDS; w++) {
    s[w].share[0] = elephant_sstep(s[w].share[0]);
  }
  spongent_first_exchanges(s, 0);
  spongent_exchange(s, 0, 2, 3, 3);
  MASKED_UNROLL for (int w = 1; w < SPONGENT_UNITS; w++) spongent_exchange(s, 0, w, 4, w + 3);
}

#else

MASKED_INLINE void spongent_transpose(masked_word s[SPONGENT_UNITS]) { masked_transpose(s, 3, 4); }

MASKED_INLINE void spongent_unmasked_round(masked_word s[SPONGENT_WORDS]) {
  uint32_t units[SPONGENT_WORDS * SPONGENT_UNITS];  // each in its word's low byte
  MASKED_UNROLL for (int w = 0; w < SPONGENT_WORDS; w++) {
    const uint32_t word = spongent_to_units(look_up_nibbles(s[w].share[0], 0x63c958a7f4120bde));
    MASKED_UNROLL for (int b = 0; b < SPONGENT_UNITS; b++) {
      units[SPONGENT_WORDS * b + w] = word >> 8 * b;
    }
  }
  MASKED_UNROLL for (int w = 0; w < SPONGENT_WORDS; w++) {
    const uint32_t* four = &units[SPONGENT_UNITS * w];
    s[w].share[0] = rv_pack(rv_packh(four[0], four[1]), rv_packh(four[2], four[3]));
  }
}

#endif

MASKED_INLINE void spongent_masked_round(masked_word s[SPONGENT_WORDS], masked_randomness* fresh) {
  masked_word rest[SPONGENT_UNITS];
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_UNROLL for (int w = 0; w < SPONGENT_WORDS; w++) {
      s[w].share[i] = spongent_to_units(s[w].share[i]);
    }
    rest[0].share[i] = SHARE_AND(s[4].share[i], 0xff);
    rest[1].share[i] = rv_xperm8(s[4].share[i], 0xffffff01u);
    rest[2].share[i] = rv_xperm8(s[4].share[i], 0xffffff02u);
    rest[3].share[i] = SHARE_SRL(s[4].share[i], 24);
  }
  spongent_sbox(rest, 0xff, fresh);
  spongent_transpose(s);
  spongent_sbox(s, UINT32_MAX, fresh);

  // Lay s[0], rest[0], s[1], rest[1], ... end to end. s[0] is in place already.
  MASKED_FOR_EACH_SHARE(i) {
    const uint32_t s1 = s[1].share[i], s2 = s[2].share[i], s3 = s[3].share[i];
    s[1].share[i] = SHARE_XOR(rest[0].share[i], SHARE_SLL(s1, 8));
    s[2].share[i] = rv_pack(rv_packh(SHARE_SRL(s1, 24), rest[1].share[i]), s2);
    s[3].share[i] = rv_pack(SHARE_SRL(s2, 16), rv_packh(rest[2].share[i], s3));
    const uint32_t top = SHARE_SLL(rest[3].share[i], 24);
    s[4].share[i] = SHARE_XOR(SHARE_SRL(s3, 8), top);
  }
}

// sBoxLayer and pLayer. One share can look its S-boxes up.
MASKED_INLINE void spongent_round(masked_word s[SPONGENT_WORDS], int phase,
                                  masked_randomness* fresh) {
  (void)phase;
  if (LEAKLAB_SHARES == 1) {
    spongent_unmasked_round(s);
  } else {
    spongent_masked_round(s, fresh);
  }
}

#endif  // LEAKLAB_SPONGENT160_BYTES_H_

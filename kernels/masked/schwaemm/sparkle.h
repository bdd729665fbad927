// The permutation Sparkle384, masked. Its six branches go through Alzette two at a time.

#ifndef LEAKLAB_SPARKLE_H_
#define LEAKLAB_SPARKLE_H_

#include <stdint.h>

#include "masked.h"

// Words 2b and 2b + 1 of the state are x and y of branch b.
enum { SPARKLE_BRANCHES = 6, SPARKLE_WORDS = 2 * SPARKLE_BRANCHES };
enum { SLIM_STEPS = 7, BIG_STEPS = 11 };

static const uint32_t SPARKLE_CONSTANTS[8] = {0xb7e15162, 0xbf715880, 0x38b4da56, 0x324e7738,
                                              0xbb1185eb, 0x4f7c7b57, 0xcfbfa1c8, 0xc2b3293d};

// One share's state fits in registers, and stays there if the loops are unrolled.
#if LEAKLAB_SHARES == 1
#define SPARKLE_UNROLL MASKED_UNROLL
#else
#define SPARKLE_UNROLL
#endif

typedef struct {
  masked_two x, y;
  uint32_t first_constant, second_constant;
} two_branches;

MASKED_INLINE void alzette_round(two_branches* b, int y_rotation, int x_rotation,
                                 masked_randomness* fresh) {
  b->x = masked_two_add(b->x, masked_two_rotate_right(b->y, y_rotation), fresh);
  b->y = masked_two_xor(b->y, masked_two_rotate_right(b->x, x_rotation));
  b->x = masked_two_xor_public(b->x, b->first_constant, b->second_constant);
}

// Applies the ARX-box to two neighbouring branches.
MASKED_INLINE void alzette(masked_word word[4], const uint32_t constant[2],
                           masked_randomness* fresh) {
  two_branches b = {.first_constant = constant[0], .second_constant = constant[1]};
  b.x = masked_two_pack(word[0], word[2]);
  b.y = masked_two_pack(word[1], word[3]);
  alzette_round(&b, 31, 24, fresh);
  alzette_round(&b, 17, 17, fresh);
  alzette_round(&b, 0, 31, fresh);
  alzette_round(&b, 24, 16, fresh);
  masked_two_unpack(b.x, &word[0], &word[2]);
  masked_two_unpack(b.y, &word[1], &word[3]);
}

// The specification's function l, (x <<< 16) ^ (x & 0xffff), of one word of the three left
// branches.
MASKED_INLINE uint32_t ell_of_sum(uint32_t first, uint32_t second, uint32_t third) {
#ifdef LEAKLAB_EXT_SPARKLE
  return sparkle_ell(SHARE_XOR(first, second), third);
#else
  const uint32_t x = SHARE_XOR(SHARE_XOR(first, second), third);
  const uint32_t raised = SHARE_SLL(x, 16);
  if (MASKED_HAS_BITMANIP) return SHARE_ROR(SHARE_XOR(x, raised), 16);
  return SHARE_OR(raised, SHARE_SRL(SHARE_XOR(x, raised), 16));
#endif
}

// A Feistel round that also rotates the new left branches. One share at a time fits in registers.
MASKED_INLINE void sparkle_linear_layer(masked_word state[SPARKLE_WORDS]) {
  enum { HALF = SPARKLE_WORDS / 2 };
  MASKED_FOR_EACH_SHARE(i) {
    uint32_t left[HALF], mixed[2];
    MASKED_UNROLL for (int w = 0; w < HALF; w++) { left[w] = state[w].share[i]; }
    mixed[1] = ell_of_sum(left[0], left[2], left[4]);
    mixed[0] = ell_of_sum(left[1], left[3], left[5]);
    MASKED_UNROLL for (int w = 0; w < HALF; w++) {
      const uint32_t sum = SHARE_XOR(state[HALF + w].share[i], left[w]);
      state[(w + HALF - 2) % HALF].share[i] = SHARE_XOR(sum, mixed[w % 2]);
      state[HALF + w].share[i] = left[w];
    }
  }
}

// A step without its linear layer. It takes the randomness of 132 AND gadgets: 12 double additions
// of 11.
MASKED_INLINE void sparkle_substitute(masked_word state[SPARKLE_WORDS], int step,
                                      masked_randomness* fresh) {
#if LEAKLAB_SHARES == 1 && defined(LEAKLAB_EXT_SPARKLE)
  (void)fresh;
  state[1].share[0] = sparkle_rcon(state[1].share[0], step % 8);
  state[3] = masked_xor_public(state[3], step);
  SPARKLE_UNROLL for (int branch = 0; branch < SPARKLE_BRANCHES; branch++) {
    const uint32_t x = state[2 * branch].share[0], y = state[2 * branch + 1].share[0];
    state[2 * branch].share[0] = sparkle_whole_enci_x(x, y, branch);
    state[2 * branch + 1].share[0] = sparkle_whole_enci_y(x, y, branch);
  }
#else
  state[1] = masked_xor_public(state[1], SPARKLE_CONSTANTS[step % 8]);
  state[3] = masked_xor_public(state[3], step);
  SPARKLE_UNROLL for (int branch = 0; branch < SPARKLE_BRANCHES; branch += 2) {
    alzette(&state[2 * branch], &SPARKLE_CONSTANTS[branch], fresh);
  }
#endif
}

// For SLIM_STEPS or BIG_STEPS.
static __attribute__((noinline)) void sparkle(masked_word state[SPARKLE_WORDS], int steps,
                                              masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  SPARKLE_UNROLL for (int step = 0; step < (LEAKLAB_SHARES == 1 ? BIG_STEPS : steps); step++) {
    if (LEAKLAB_SHARES == 1 && step == SLIM_STEPS && steps == SLIM_STEPS) break;
    sparkle_substitute(state, step, &fresh);
    sparkle_linear_layer(state);
  }
  *randomness = fresh;
}

#endif  // LEAKLAB_SPARKLE_H_

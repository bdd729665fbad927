// Skinny-128-384+, masked, with a row in each word. The linear layers and the tweakey schedule are
// cheapest that way. For SubCells the words are transposed into slices, whose lanes are nibbles.

#ifndef LEAKLAB_SKINNY_ROWS_H_
#define LEAKLAB_SKINNY_ROWS_H_

#include <stdint.h>

#include "skinny_steps.h"

#define SKINNY_LOW_NIBBLES 0x0f0f0f0fu

// What each round adds to the top two rows. The tweak includes the round constants.
typedef struct {
  skinny_rows tweak[SKINNY_ROUNDS];
  skinny_rows key[LEAKLAB_SHARES][SKINNY_ROUNDS];
} skinny_tweakey;

// Byte `from` of a word, moved to byte `to`.
MASKED_INLINE uint32_t skinny_cell(uint32_t row, int from, int to) {
  if (from > to) row = SHARE_SRL(row, 8 * (from - to));
  if (from < to) row = SHARE_SLL(row, 8 * (to - from));
  return SHARE_AND(row, 0xffu << 8 * to);
}

// The tweakey permutation takes cells 8 to 15 to the top, in the order 9 15 8 13, 10 14 12 11.
MASKED_INLINE skinny_rows skinny_permute(skinny_rows x) {
#ifdef LEAKLAB_EXT_ZBKB
  skinny_rows y = {rv_xperm8(x.upper, 0xff00ff01u), rv_xperm8(x.upper, 0x03ffff02u)};
  y.upper = SHARE_XOR(y.upper, rv_xperm8(x.lower, 0x01ff03ffu));
  y.lower = SHARE_XOR(y.lower, rv_xperm8(x.lower, 0xff0002ffu));
#else
  skinny_rows y = {skinny_cell(x.upper, 1, 0), skinny_cell(x.upper, 2, 0)};
  y.upper = SHARE_XOR(y.upper, skinny_cell(x.lower, 3, 1));
  y.upper = SHARE_XOR(y.upper, skinny_cell(x.upper, 0, 2));
  y.upper = SHARE_XOR(y.upper, skinny_cell(x.lower, 1, 3));
  y.lower = SHARE_XOR(y.lower, skinny_cell(x.lower, 2, 1));
  y.lower = SHARE_XOR(y.lower, skinny_cell(x.lower, 0, 2));
  y.lower = SHARE_XOR(y.lower, skinny_cell(x.upper, 3, 3));
#endif
  return y;
}

// TK2's LFSR on four cells: each shifts left, and takes in its bits 7 and 5.
MASKED_INLINE uint32_t skinny_lfsr2(uint32_t row) {
  return (row << 1 & 0xfefefefeu) ^ ((row >> 7 ^ row >> 5) & 0x01010101u);
}

// TK3's LFSR on one share of four cells: each shifts right, and takes in its bits 0 and 6.
MASKED_INLINE uint32_t skinny_lfsr3(uint32_t row) {
  const uint32_t taps = SHARE_XOR(SHARE_SLL(row, 7), SHARE_SLL(row, 1));
  return SHARE_XOR(SHARE_AND(taps, 0x80808080u), SHARE_AND(SHARE_SRL(row, 1), 0x7f7f7f7fu));
}

static __attribute__((noinline)) void skinny_set_tweak(skinny_tweakey* tweakey,
                                                       const uint32_t tk2[SKINNY_WORDS]) {
  skinny_rows top = {tk2[0], tk2[1]}, bottom = {tk2[2], tk2[3]};
  uint32_t constant = 0;
  _Pragma("GCC unroll 2") for (int round = 0; round < SKINNY_ROUNDS; round++) {
    constant = (constant << 1 & 0x3f) | (~(constant >> 5 ^ constant >> 4) & 1);
    tweakey->tweak[round] = (skinny_rows){top.upper ^ (constant & 0xf), top.lower ^ constant >> 4};
    const skinny_rows risen = skinny_permute(bottom);
    bottom = top;
    top = (skinny_rows){skinny_lfsr2(risen.upper), skinny_lfsr2(risen.lower)};
  }
}

// The schedule is linear, so this expands each share by itself. `tk3` is laid out for masked_load.
static __attribute__((noinline)) void skinny_set_key(skinny_tweakey* tweakey, const uint32_t* tk3) {
  for (int i = 0; i < LEAKLAB_SHARES; i++, tk3 += SKINNY_WORDS) {
    skinny_rows top = {tk3[0], tk3[1]}, bottom = {tk3[2], tk3[3]};
    _Pragma("GCC unroll 2") for (int round = 0; round < SKINNY_ROUNDS; round++) {
      tweakey->key[i][round] = top;
      const skinny_rows risen = skinny_permute(bottom);
      bottom = top;
      top = (skinny_rows){skinny_lfsr3(risen.upper), skinny_lfsr3(risen.lower)};
    }
  }
}

MASKED_INLINE void skinny_regroup(masked_word* first, masked_word* second) {
  masked_swap_between(first, second, SKINNY_LOW_NIBBLES, 4);
}

MASKED_INLINE void skinny_sub_cells(masked_word s[SKINNY_WORDS], masked_randomness* fresh) {
  masked_transpose(s, 0, 1);
  skinny_sbox(s, ~SKINNY_LOW_NIBBLES, fresh);
  masked_transpose(s, 0, 1);
}

static __attribute__((noinline)) void skinny_encrypt(masked_word block[SKINNY_WORDS],
                                                     const skinny_tweakey* tweakey, skinny_rows tk1,
                                                     masked_randomness* randomness) {
  // That half is at the top in the even rounds.
  skinny_rows even_rounds[SKINNY_TK1_PERIOD / 2];
  for (int turn = 0; turn < SKINNY_TK1_PERIOD / 2; turn++) {
    even_rounds[turn] = tk1;
    tk1 = skinny_permute(tk1);
  }

  masked_randomness fresh = *randomness;
  masked_word s[SKINNY_WORDS];
  MASKED_UNROLL for (int w = 0; w < SKINNY_WORDS; w++) { s[w] = masked_uniform(block[w], &fresh); }
  for (unsigned round = 0; round < SKINNY_ROUNDS; round++) {
    skinny_sub_cells(s, &fresh);
    skinny_rows tweak = tweakey->tweak[round];
    if (round % 2 == 0) {
      tweak.upper ^= even_rounds[round % SKINNY_TK1_PERIOD / 2].upper;
      tweak.lower ^= even_rounds[round % SKINNY_TK1_PERIOD / 2].lower;
    }
    s[0] = masked_xor_public(s[0], tweak.upper);
    s[1] = masked_xor_public(s[1], tweak.lower);
    s[2] = masked_xor_public(s[2], 2);
    MASKED_FOR_EACH_SHARE(i) {
      s[0].share[i] = SHARE_XOR(s[0].share[i], tweakey->key[i][round].upper);
      s[1].share[i] = SHARE_XOR(s[1].share[i], tweakey->key[i][round].lower);
    }
    const masked_word row1 = masked_rotate_fields(s[1], 32, 24);
    const masked_word row2 = masked_rotate_fields(s[2], 32, 16);
    skinny_mix_columns(s, row1, row2, masked_rotate_fields(s[3], 32, 8));
  }
  MASKED_UNROLL for (int w = 0; w < SKINNY_WORDS; w++) { block[w] = s[w]; }
  *randomness = fresh;
}

#endif  // LEAKLAB_SKINNY_ROWS_H_

// What both forms of GIFT-128 share. State word b holds bit b of all 32 cells.

#ifndef LEAKLAB_GIFT128_STEPS_H_
#define LEAKLAB_GIFT128_STEPS_H_

#include <stdint.h>

#include "masked.h"
#include "swap.h"
#include "toffoli.h"

enum { GIFT_WORDS = 4, GIFT_ROUNDS = 40 };

// The counter of each round, five at a time.
#define GIFT_COUNTERS(five)                                                   \
  five(0x01, 0x03, 0x07, 0x0f, 0x1f), five(0x3e, 0x3d, 0x3b, 0x37, 0x2f),     \
      five(0x1e, 0x3c, 0x39, 0x33, 0x27), five(0x0e, 0x1d, 0x3a, 0x35, 0x2b), \
      five(0x16, 0x2c, 0x18, 0x30, 0x21), five(0x02, 0x05, 0x0b, 0x17, 0x2e), \
      five(0x1c, 0x38, 0x31, 0x23, 0x06), five(0x0d, 0x1b, 0x36, 0x2d, 0x1a)

// Rotates the high half right by 2 bits, and the low half by 12.
MASKED_INLINE uint32_t gift_update_key(uint32_t word) {
#if defined(LEAKLAB_EXT_GIFT)
  return gift_key_updstd(word);
#elif defined(LEAKLAB_EXT_ZBKB)
  const uint32_t high = SHARE_SRL(word, 16);
  const uint32_t rotated = SHARE_SRL(rv_pack(high, high), 2);
  return rv_pack(share_rotate_fields(word, 16, 12), rotated);
#else
  const uint32_t high_kept = SHARE_AND(SHARE_SRL(word, 2), 0x3fff0000u);
  const uint32_t high_wrapped = SHARE_AND(SHARE_SLL(word, 14), 0xc0000000u);
  const uint32_t low_kept = SHARE_AND(SHARE_SRL(word, 12), 0x0000000fu);
  const uint32_t low_wrapped = SHARE_AND(SHARE_SLL(word, 4), 0x0000fff0u);
  return SHARE_XOR(SHARE_XOR(SHARE_XOR(high_kept, high_wrapped), low_kept), low_wrapped);
#endif
}

MASKED_INLINE void gift_sub_cells(masked_word s[GIFT_WORDS], masked_randomness* fresh) {
  s[1] = masked_toffoli_and(s[1], s[0], s[2], fresh);
  const masked_word last = masked_toffoli_and(s[0], s[1], s[3], fresh);
  s[2] = masked_toffoli_or(s[2], last, s[1], fresh);
  s[3] = masked_xor(s[3], s[2]);
  s[1] = masked_xor(s[1], s[3]);
  s[2] = masked_toffoli_and(s[2], last, s[1], fresh);
  s[0] = masked_not(s[3]);
  s[3] = last;
}

#ifdef LEAKLAB_EXT_ZBKB
// PermBits on one share of slice 3, and then a left rotation by 0 to 3 `bytes`.
MASKED_INLINE uint32_t gift_permute_slice(uint32_t slice, int bytes) {
#ifdef LEAKLAB_EXT_GIFT
  return gift_permbits_step(slice, -8 * bytes & 31);
#else
  slice = rv_rev8(rv_unzip(rv_unzip(slice)));
  return bytes ? rv_rori(slice, -8 * bytes & 31) : slice;
#endif
}
#endif

#endif  // LEAKLAB_GIFT128_STEPS_H_

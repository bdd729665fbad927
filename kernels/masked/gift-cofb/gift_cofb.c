// GIFT-COFB (v1.1), masked. The key, the state and the offset L stay in Boolean shares throughout.
//
// The cipher is big-endian, so the bytes of each word are reversed on their way in and out.

#include <stdbool.h>
#include <stdint.h>

#include "aead.h"
#include "gift128.h"

enum { KEY_BYTES = 16, TAG_BYTES = 16, BLOCK_BYTES = 16, PADDING = 0x80 };

typedef struct {
  masked_word high, low;
} half_block;

// The top 32 bits of high || low, shifted left by one.
MASKED_INLINE masked_word shift_in(masked_word high, masked_word low) {
  return masked_xor(masked_shift_left(high, 1), masked_shift_right(low, 31));
}

// Multiplies by x, or by x + 1 `triplings` times, modulo x^64 + x^4 + x^3 + x + 1.
static __attribute__((noinline)) void step_offset(half_block* offset, int triplings) {
  do {
    const masked_word carry = masked_shift_right(offset->high, 31);
    const masked_word times3 = masked_xor(carry, masked_shift_left(carry, 1));
    const masked_word reduction = masked_xor(times3, masked_shift_left(times3, 3));
    masked_word high = shift_in(offset->high, offset->low);
    masked_word low = masked_xor(masked_shift_left(offset->low, 1), reduction);
    if (triplings) {
      high = masked_xor(high, offset->high);
      low = masked_xor(low, offset->low);
    }
    offset->high = high;
    offset->low = low;
  } while (--triplings > 0);
}

// A last block is marked by one tripling, and by another if it is padded.
MASKED_INLINE int triplings_for(int bytes_left) {
  return (bytes_left <= BLOCK_BYTES) + (bytes_left < BLOCK_BYTES);
}

// state = G(state) ^ block ^ offset, where G swaps the halves and rotates what was the first.
static __attribute__((noinline)) void feed_back(masked_word state[GIFT_WORDS],
                                                const masked_word block[GIFT_WORDS],
                                                const half_block* offset) {
  const masked_word high = state[0], low = state[1];
  state[0] = masked_xor(masked_xor(state[2], offset->high), block[0]);
  state[1] = masked_xor(masked_xor(state[3], offset->low), block[1]);
  state[2] = masked_xor(shift_in(high, low), block[2]);
  state[3] = masked_xor(shift_in(low, high), block[3]);
}

MASKED_INLINE void gift_cofb(const aead* call, masked_word tag[]) {
  gift_key key;
  masked_word state[GIFT_WORDS], block[GIFT_WORDS];
  for (int w = 0; w < GIFT_WORDS; w++) {
    block[w] = aead_swap_bytes(aead_key(call, 4 * w));
    state[w] = masked_public(aead_swap_public(aead_nonce(call, 4 * w)));
  }
  gift_set_key(key, block);
  gift_encrypt(state, key, call->fresh);
  half_block offset = {state[0], state[1]};

  // Empty associated data still has one block.
  for (int start = 0; start == 0 || start < call->ad_bytes; start += BLOCK_BYTES) {
    for (int w = 0, at = start; w < GIFT_WORDS; w++, at += 4) {
      const uint32_t word = aead_ad(call, at) ^ aead_padding(call->ad_bytes, at, PADDING);
      block[w] = masked_public(aead_swap_public(word));
    }
    const int triplings = triplings_for(call->ad_bytes - start);
    const bool is_last_of_all = triplings && call->message_bytes == 0;
    step_offset(&offset, triplings + 2 * is_last_of_all);
    feed_back(state, block, &offset);
    gift_encrypt(state, key, call->fresh);
  }

  for (int start = 0; start < call->message_bytes; start += BLOCK_BYTES) {
    for (int w = 0, at = start; w < GIFT_WORDS; w++, at += 4) {
      const masked_word word = aead_crypt(call, at, aead_swap_bytes(state[w]));
      const uint32_t padding = aead_padding(call->message_bytes, at, PADDING);
      block[w] = aead_swap_bytes(masked_xor_public(word, padding));
    }
    step_offset(&offset, triplings_for(call->message_bytes - start));
    feed_back(state, block, &offset);
    gift_encrypt(state, key, call->fresh);
  }
  for (int w = 0; w < GIFT_WORDS; w++) tag[w] = aead_swap_bytes(state[w]);
}

AEAD_DEFINE(gift_cofb, gift_cofb, KEY_BYTES, TAG_BYTES)

// PHOTON-Beetle-AEAD[128], masked. The state, which starts as the nonce and the key, stays in
// Boolean shares throughout. It also stays in photon256.h's layout: only the rate is converted.

#include <stdbool.h>
#include <stdint.h>

#include "aead.h"
#include "photon256.h"

enum { KEY_BYTES = 16, TAG_BYTES = 16, RATE_BYTES = 16, RATE_WORDS = 4, PADDING = 0x01 };

// Adds a block to the rate, and spoils the block.
static __attribute__((noinline)) void absorb(masked_word state[PHOTON_ROWS],
                                             masked_word block[RATE_WORDS]) {
  photon_from_nibbles(block);
  MASKED_UNROLL for (int w = 0; w < RATE_WORDS; w++) { state[w] = masked_xor(state[w], block[w]); }
}

// The constant goes in the top three bits of the last cell.
MASKED_INLINE void add_domain(masked_word state[PHOTON_ROWS], uint32_t constant) {
  masked_word* last_row = &state[PHOTON_ROWS - 1];
  *last_row = masked_xor_public(*last_row, PHOTON_IN_LAST_COLUMN(constant << 1));
}

// The key stream: the rate's second half, and then its first half rotated right by one bit.
static __attribute__((noinline)) void shuffle(masked_word block[RATE_WORDS],
                                              const masked_word state[PHOTON_ROWS]) {
  photon_to_nibbles(block, state);
  const masked_word low = block[0], high = block[1];
  block[0] = block[2];
  block[1] = block[3];
  block[2] = masked_xor(masked_shift_right(low, 1), masked_shift_left(high, 31));
  block[3] = masked_xor(masked_shift_right(high, 1), masked_shift_left(low, 31));
}

MASKED_INLINE void photon_beetle(const aead* call, masked_word tag[]) {
  const bool has_ad = call->ad_bytes > 0, has_message = call->message_bytes > 0;
  masked_word state[PHOTON_ROWS], block[RATE_WORDS];
  for (int w = 0; w < RATE_WORDS; w++) {
    state[w] = masked_public(aead_nonce(call, 4 * w));
    state[RATE_WORDS + w] = aead_key(call, 4 * w);
  }
  photon_from_nibbles(state);
  photon_from_nibbles(state + RATE_WORDS);

  for (int start = 0; start < call->ad_bytes; start += RATE_BYTES) {
    photon_permute(state, call->fresh);
    for (int w = 0, at = start; w < RATE_WORDS; w++, at += 4) {
      block[w] = masked_public(aead_ad(call, at) ^ aead_padding(call->ad_bytes, at, PADDING));
    }
    absorb(state, block);
  }
  if (has_ad) add_domain(state, (has_message ? 1 : 3) + (call->ad_bytes % RATE_BYTES != 0));

  for (int start = 0; start < call->message_bytes; start += RATE_BYTES) {
    photon_permute(state, call->fresh);
    shuffle(block, state);
    for (int w = 0, at = start; w < RATE_WORDS; w++, at += 4) {
      const uint32_t padding = aead_padding(call->message_bytes, at, PADDING);
      block[w] = masked_xor_public(aead_crypt(call, at, block[w]), padding);
    }
    absorb(state, block);
  }
  if (has_message) add_domain(state, (has_ad ? 1 : 5) + (call->message_bytes % RATE_BYTES != 0));
  if (!has_ad && !has_message) add_domain(state, 1);

  photon_permute(state, call->fresh);
  photon_to_nibbles(tag, state);
}

AEAD_DEFINE(photon_beetle, photon_beetle, KEY_BYTES, TAG_BYTES)

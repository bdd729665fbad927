// Schwaemm256-128, masked: C. Beierle et al., "Schwaemm and Esch: Lightweight Authenticated
// Encryption and Hashing using the Sparkle Permutation Family", version 1.2, section 2.3.

#include <stdbool.h>
#include <stdint.h>

#include "aead.h"
#include "sparkle.h"

enum { KEY_BYTES = 16, TAG_BYTES = 16, RATE_BYTES = 32, RATE_WORDS = 8, CAPACITY_WORDS = 4 };

// The constant of a last block has this in its top byte, plus 1 if the block is full.
enum { AD_DOMAIN = 4, MESSAGE_DOMAIN = 6 };

// The padded word at `offset` of what the sponge takes in. A message's word is also crypted.
MASKED_INLINE masked_word take_word(const aead* call, bool is_message, int offset,
                                    masked_word keystream) {
  if (!is_message) {
    return masked_public(aead_ad(call, offset) | aead_padding(call->ad_bytes, offset, 0x80));
  }
  const masked_word word = aead_crypt(call, offset, keystream);
  return masked_xor_public(word, aead_padding(call->message_bytes, offset, 0x80));
}

// Takes in the associated data or the message. An empty one is skipped.
MASKED_INLINE void absorb(const aead* call, bool is_message, masked_word state[SPARKLE_WORDS]) {
  const int length = is_message ? call->message_bytes : call->ad_bytes;
  for (int start = 0; start < length; start += RATE_BYTES) {
    const bool is_last = length - start <= RATE_BYTES;
    if (is_last) {
      const uint32_t domain =
          (is_message ? MESSAGE_DOMAIN : AD_DOMAIN) + (length - start == RATE_BYTES);
      state[SPARKLE_WORDS - 1] = masked_xor_public(state[SPARKLE_WORDS - 1], domain << 24);
    }
    // The feedback rho is a Feistel swap of the rate's halves. The capacity then whitens both.
    for (int low = 0; low < CAPACITY_WORDS; low++) {
      const int high = low + CAPACITY_WORDS;
      const masked_word whitened = masked_xor(state[high], state[RATE_WORDS + low]);
      const masked_word low_data = take_word(call, is_message, start + 4 * low, state[low]);
      const masked_word high_data = take_word(call, is_message, start + 4 * high, state[high]);
      state[high] = masked_xor(masked_xor(whitened, state[low]), high_data);
      state[low] = masked_xor(whitened, low_data);
    }
    sparkle(state, is_last ? BIG_STEPS : SLIM_STEPS, call->fresh);
  }
}

MASKED_INLINE void schwaemm(const aead* call, masked_word tag[]) {
  masked_word state[SPARKLE_WORDS];
  for (int w = 0; w < RATE_WORDS; w++) {
    state[w] = masked_public(aead_nonce(call, 4 * w));
  }
  for (int w = 0; w < CAPACITY_WORDS; w++) {
    state[RATE_WORDS + w] = aead_key(call, 4 * w);
  }
  sparkle(state, BIG_STEPS, call->fresh);
  absorb(call, false, state);
  absorb(call, true, state);
  for (int w = 0; w < CAPACITY_WORDS; w++) {
    tag[w] = masked_xor(state[RATE_WORDS + w], aead_key(call, 4 * w));
  }
}

AEAD_DEFINE(schwaemm, schwaemm, KEY_BYTES, TAG_BYTES)

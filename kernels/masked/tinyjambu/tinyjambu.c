// TinyJAMBU-128, version 2.
//
// The 128-bit shift register is four masked words, and moves 32 steps at a time:
//
//   s[128] = s[0] ^ s[47] ^ ~(s[70] & s[85]) ^ s[91] ^ key[step % 128]
//
// The AND's operands are cut from the same two words, so their sharings depend on each other.
// masked_and_quick is PINI, which allows that. It takes one random word for each pair of shares.

#include "aead.h"

enum { WORDS = 4, KEY_BYTES = 16, NONCE_BYTES = 12, TAG_BYTES = 8 };
enum { SHORT_STEPS = 640, LONG_STEPS = 1024 };

// Word 1 takes these in before a permutation, and a partial block's length after it.
enum { NO_FRAME = 0, NONCE_FRAME = 0x10, AD_FRAME = 0x30, MESSAGE_FRAME = 0x50, TAG_FRAME = 0x70 };

#define FOR_EACH_WORD(w) MASKED_UNROLL for (int w = 0; w < WORDS; w++)

// The 32 bits from one of the four taps on.
MASKED_INLINE masked_word tap(const masked_word words[WORDS], int bit) {
#ifdef LEAKLAB_EXT_TINYJAMBU
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) {
    const uint32_t low = words[bit / 32].share[i], high = words[bit / 32 + 1].share[i];
    c.share[i] = bit == 47   ? jambu_fsr_15(low, high)
                 : bit == 70 ? jambu_fsr_6(low, high)
                 : bit == 85 ? jambu_fsr_21(low, high)
                             : jambu_fsr_27(low, high);
  }
  return c;
#else
  return aead_bits_at(words, bit);
#endif
}

// a ^ ~b
MASKED_INLINE masked_word add_complement(masked_word a, masked_word b) {
#ifdef LEAKLAB_EXT
  MASKED_FOR_EACH_SHARE(i) {
    a.share[i] = i == 0 ? rv_xnor(a.share[i], b.share[i]) : SHARE_XOR(a.share[i], b.share[i]);
  }
  return a;
#else
  return masked_xor(a, masked_not(b));
#endif
}

static __attribute__((noinline)) void permute(masked_word state[WORDS], const uint32_t* key,
                                              uint32_t frame, int steps,
                                              masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[WORDS];
  FOR_EACH_WORD(w) { s[w] = state[w]; }
  s[1] = masked_xor_public(s[1], frame);
  for (; steps > 0; steps -= 32 * WORDS) {
    // The words stay in place, and the register's start moves over them.
    FOR_EACH_WORD(w) {
      const masked_word now[WORDS] = {s[w], s[(w + 1) % 4], s[(w + 2) % 4], s[(w + 3) % 4]};
      const masked_word left = tap(now, 70), right = tap(now, 85);
      s[w] = add_complement(s[w], masked_and_quick(left, right, &fresh));
      s[w] = masked_xor(s[w], tap(now, 47));
      s[w] = masked_xor(s[w], tap(now, 91));
      s[w] = masked_xor(s[w], masked_load(key, WORDS, w));
    }
  }
  FOR_EACH_WORD(w) { state[w] = s[w]; }
  *randomness = fresh;
}

MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  masked_word s[WORDS];
  FOR_EACH_WORD(w) { s[w] = masked_public(0); }
  permute(s, call->key, NO_FRAME, LONG_STEPS, call->fresh);
  for (int offset = 0; offset < NONCE_BYTES; offset += 4) {
    permute(s, call->key, NONCE_FRAME, SHORT_STEPS, call->fresh);
    s[3] = masked_xor_public(s[3], aead_nonce(call, offset));
  }

  for (int offset = 0; offset < call->ad_bytes; offset += 4) {
    permute(s, call->key, AD_FRAME, SHORT_STEPS, call->fresh);
    s[3] = masked_xor_public(s[3], aead_ad(call, offset));
  }
  s[1] = masked_xor_public(s[1], call->ad_bytes % 4);

  for (int offset = 0; offset < call->message_bytes; offset += 4) {
    permute(s, call->key, MESSAGE_FRAME, LONG_STEPS, call->fresh);
    s[3] = masked_xor(s[3], aead_crypt(call, offset, s[2]));
  }
  s[1] = masked_xor_public(s[1], call->message_bytes % 4);

  permute(s, call->key, TAG_FRAME, LONG_STEPS, call->fresh);
  tag[0] = s[2];
  permute(s, call->key, TAG_FRAME, SHORT_STEPS, call->fresh);
  tag[1] = s[2];
}

AEAD_DEFINE(tinyjambu, cipher, KEY_BYTES, TAG_BYTES)

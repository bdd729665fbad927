// Friet: one message in a session of SpongeWrap, with a key of 32 bytes.
//
// The permutation is Friet-PC, which gives what Friet-P does without the limb that detects faults.
// The state is three limbs a, b and c of four masked words. Only xi is not share-wise, and it is a
// Toffoli gate on each word of a. Every other step can be undone, as toffoli.h requires.
//
// Limbs are interleaved: word w has their bits w, w + 4, w + 8 and so on, so a limb is rotated by
// rotating its words. The data enters a, which is in plain order between permutations.

#include "aead.h"
#include "swap.h"
#include "toffoli.h"

enum { LIMB = 4, A = 0, B = LIMB, C = 2 * LIMB, WORDS = 3 * LIMB, ROUNDS = 24 };
enum { KEY_BYTES = 32, TAG_BYTES = 16, RATE = 16 };

#define FOR_EACH_WORD(w, count) MASKED_UNROLL for (int w = 0; w < (count); w++)

// They have bits in word 0 only.
static const uint8_t ROUND_CONSTANTS[ROUNDS] = {0x0f, 0xe0, 0x0d, 0xa0, 0x05, 0xb0, 0x06, 0xc0,
                                                0x09, 0x20, 0x04, 0x80, 0x01, 0x30, 0x07, 0xf0,
                                                0x0e, 0xd0, 0x0a, 0x50, 0x0b, 0x60, 0x0c, 0x90};

// From plain order to interleaved, or back. The two digits of a word's index trade places with the
// five of a lane, one by one, and end in the opposite order.
MASKED_INLINE void interleave(masked_word limb[LIMB], bool undoing) {
  MASKED_FOR_EACH_SHARE(i) {
    uint32_t x[LIMB];
    FOR_EACH_WORD(w, LIMB) { x[undoing ? w / 2 + w % 2 * 2 : w] = limb[w].share[i]; }
    MASKED_UNROLL for (int step = 0; step < LANE_DIGITS; step++) {
      const int digit = undoing ? step : LANE_DIGITS - 1 - step, apart = 2 - digit % 2;
      share_swap_digit(&x[0], &x[apart], digit);
      share_swap_digit(&x[3 - apart], &x[3], digit);
    }
    FOR_EACH_WORD(w, LIMB) { limb[w].share[i] = x[undoing ? w : w / 2 + w % 2 * 2]; }
  }
}

// Share i of word w of a limb that is rotated left by `bits`.
MASKED_INLINE uint32_t rotated_share(const masked_word limb[LIMB], int bits, int w, int i) {
  const int from = (w - bits) & (LIMB - 1), lanes = (from + bits) / LIMB;
  return lanes ? SHARE_ROR(limb[from].share[i], 32 - lanes) : limb[from].share[i];
}

MASKED_INLINE masked_word rotated(const masked_word limb[LIMB], int bits, int w) {
  masked_word word;
  MASKED_FOR_EACH_SHARE(i) { word.share[i] = rotated_share(limb, bits, w, i); }
  return word;
}

// Tau 1, mu 1, mu 2 and tau 2 on share i alone, so that its twelve words stay in registers.
MASKED_INLINE void mix_share(masked_word s[WORDS], int i) {
  FOR_EACH_WORD(w, LIMB) {
    const uint32_t a = s[A + w].share[i], b = s[B + w].share[i], c = s[C + w].share[i];
    s[A + w].share[i] = SHARE_XOR(SHARE_XOR(a, b), c);
    s[B + w].share[i] = c;
    s[C + w].share[i] = a;
  }
  FOR_EACH_WORD(w, LIMB) {
    s[B + w].share[i] = SHARE_XOR(s[B + w].share[i], rotated_share(s + C, 1, w, i));
  }
  FOR_EACH_WORD(w, LIMB) {
    s[C + w].share[i] = SHARE_XOR(s[C + w].share[i], rotated_share(s + B, 80, w, i));
  }
  FOR_EACH_WORD(w, LIMB) {
    const uint32_t partial = SHARE_XOR(s[B + w].share[i], s[A + w].share[i]);
    s[B + w].share[i] = SHARE_XOR(partial, s[C + w].share[i]);
  }
}

static __attribute__((noinline)) void permute(masked_word state[WORDS],
                                              masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[WORDS];
  FOR_EACH_WORD(w, WORDS) { s[w] = masked_uniform(state[w], &fresh); }
  interleave(s + A, false);
  for (int round = 0; round < ROUNDS; round++) {
    s[C] = masked_xor_public(s[C], ROUND_CONSTANTS[round]);
    MASKED_FOR_EACH_SHARE(i) { mix_share(s, i); }
    FOR_EACH_WORD(w, LIMB) {
      const masked_word b = rotated(s + B, 36, w), c = rotated(s + C, 67, w);
      s[A + w] = masked_toffoli_and(s[A + w], b, c, &fresh);
    }
  }
  interleave(s + A, true);
  FOR_EACH_WORD(w, WORDS) { state[w] = s[w]; }
  *randomness = fresh;
}

// Ends a block of `length` bytes, which the state has already taken in, with its frame bit and a 1.
MASKED_INLINE void duplex(masked_word s[WORDS], int length, bool frame, masked_randomness* fresh) {
  if (length == RATE) {
    s[B] = masked_xor_public(s[B], frame);
    s[B + 1] = masked_xor_public(s[B + 1], 1);
  } else {
    s[length / 4] = masked_xor_public(s[length / 4], aead_padding(length % 4, 0, 2 | frame));
  }
  permute(s, fresh);
}

MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  masked_word s[WORDS];
  FOR_EACH_WORD(w, WORDS) { s[w] = w < LIMB ? aead_key(call, 4 * w) : masked_public(0); }
  duplex(s, RATE, false, call->fresh);
  FOR_EACH_WORD(w, LIMB) { s[w] = masked_xor(s[w], aead_key(call, RATE + 4 * w)); }
  duplex(s, RATE, true, call->fresh);
  FOR_EACH_WORD(w, LIMB) { s[w] = masked_xor_public(s[w], aead_nonce(call, 4 * w)); }
  duplex(s, RATE, false, call->fresh);
  duplex(s, 0, false, call->fresh);  // squeezes the session's first tag, which is not sent

  for (int start = 0; start == 0 || start < call->ad_bytes; start += RATE) {
    const int length = aead_min(RATE, call->ad_bytes - start);
    for (int w = 0; 4 * w < length; w++) {
      s[w] = masked_xor_public(s[w], aead_ad(call, start + 4 * w));
    }
    duplex(s, length, start + RATE >= call->ad_bytes, call->fresh);
  }

  for (int start = 0; start == 0 || start < call->message_bytes; start += RATE) {
    const int length = aead_min(RATE, call->message_bytes - start);
    for (int w = 0; 4 * w < length; w++) {
      s[w] = masked_xor(s[w], aead_crypt(call, start + 4 * w, s[w]));
    }
    duplex(s, length, start + RATE < call->message_bytes, call->fresh);
  }
  FOR_EACH_WORD(w, LIMB) { tag[w] = s[w]; }
}

AEAD_DEFINE(friet, cipher, KEY_BYTES, TAG_BYTES)

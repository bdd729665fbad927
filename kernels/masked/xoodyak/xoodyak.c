// Xoodyak as submitted to NIST's last round: the Cyclist mode on Xoodoo, the nonce as the key's ID.
//
// The state is twelve masked words, in three planes of four lanes. Only chi is not share-wise, and
// its twelve terms a & ~b are masked_and_not gadgets, which are PINI. A round takes 12 random words
// for each pair of shares.

#include "aead.h"

enum { PLANES = 3, LANES = 4, WORDS = PLANES * LANES, ROUNDS = 12 };
enum { KEY_BYTES = 16, NONCE_BYTES = 16, TAG_BYTES = 16, ABSORB_RATE = 44, CRYPT_RATE = 24 };

// What the state's last byte takes in, to tell the phases apart.
enum { NO_COLOUR = 0, KEY_COLOUR = 0x02, AD_COLOUR = 0x03, TAG_COLOUR = 0x40, CRYPT_COLOUR = 0x80 };

#define FOR_EACH_LANE(x) MASKED_UNROLL for (int x = 0; x < LANES; x++)
#define FOR_EACH_WORD(w) MASKED_UNROLL for (int w = 0; w < WORDS; w++)

static const uint16_t ROUND_CONSTANTS[ROUNDS] = {0x058, 0x038, 0x3c0, 0x0d0, 0x120, 0x014,
                                                 0x060, 0x02c, 0x380, 0x0f0, 0x1a0, 0x012};

MASKED_INLINE uint32_t rotate_left(uint32_t share, int bits) {
  if (MASKED_HAS_BITMANIP) return SHARE_ROR(share, 32 - bits);
  const uint32_t high = SHARE_SLL(share, bits);
  return SHARE_OR(high, SHARE_SRL(share, 32 - bits));
}

// What the parity of a sheet adds to each lane of the next.
MASKED_INLINE uint32_t theta_effect(uint32_t parity) {
#ifdef LEAKLAB_EXT_XOODYAK
  return xoodyak_xorrol(parity, parity);
#else
  const uint32_t by_five = rotate_left(parity, 5);
  return SHARE_XOR(by_five, rotate_left(parity, 14));
#endif
}

// Theta and rho-west on share i alone, so that its twelve words stay in registers.
MASKED_INLINE void mix_share(masked_word s[WORDS], int i) {
  uint32_t effect[LANES], middle[LANES];
  FOR_EACH_LANE(x) {
    const uint32_t two_planes = SHARE_XOR(s[x].share[i], s[LANES + x].share[i]);
    effect[(x + 1) % LANES] = theta_effect(SHARE_XOR(two_planes, s[2 * LANES + x].share[i]));
  }
  FOR_EACH_LANE(x) {
    s[x].share[i] = SHARE_XOR(s[x].share[i], effect[x]);
    middle[(x + 1) % LANES] = SHARE_XOR(s[LANES + x].share[i], effect[x]);
    s[2 * LANES + x].share[i] = rotate_left(SHARE_XOR(s[2 * LANES + x].share[i], effect[x]), 11);
  }
  FOR_EACH_LANE(x) { s[LANES + x].share[i] = middle[x]; }
}

// Chi and rho-east. In chi, a word that was updated changed only where the next term ignores it.
MASKED_INLINE void substitute(masked_word s[WORDS], masked_randomness* fresh) {
  masked_word top[LANES];
  FOR_EACH_LANE(x) {
    masked_word a = s[x], b = s[LANES + x], c = s[2 * LANES + x];
    a = masked_xor(a, masked_and_not(c, b, fresh));
    b = masked_xor(b, masked_and_not(a, c, fresh));
    c = masked_xor(c, masked_and_not(b, a, fresh));
    s[x] = a;
    s[LANES + x] = masked_rotate_right(b, 32 - 1);
    top[(x + 2) % LANES] = masked_rotate_right(c, 32 - 8);
  }
  FOR_EACH_LANE(x) { s[2 * LANES + x] = top[x]; }
}

static __attribute__((noinline)) void xoodoo(masked_word state[WORDS],
                                             masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[WORDS];
  FOR_EACH_WORD(w) { s[w] = state[w]; }
  for (int round = 0; round < ROUNDS; round++) {
    MASKED_FOR_EACH_SHARE(i) { mix_share(s, i); }
    s[0] = masked_xor_public(s[0], ROUND_CONSTANTS[round]);
    substitute(s, &fresh);
  }
  FOR_EACH_WORD(w) { state[w] = s[w]; }
  *randomness = fresh;
}

MASKED_INLINE void add_byte(masked_word s[WORDS], unsigned position, uint32_t byte) {
  s[position / 4] = masked_xor_public(s[position / 4], aead_padding(position % 4, 0, byte));
}

MASKED_INLINE void up(masked_word s[WORDS], uint32_t colour, masked_randomness* fresh) {
  add_byte(s, 4 * WORDS - 1, colour);
  xoodoo(s, fresh);
}

// Ends a block of `length` bytes, which the state has already taken in.
MASKED_INLINE void down(masked_word s[WORDS], int length, uint32_t colour) {
  add_byte(s, length, 0x01);
  add_byte(s, 4 * WORDS - 1, colour);
}

MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  masked_word s[WORDS];
  FOR_EACH_LANE(x) {
    s[x] = aead_key(call, 4 * x);
    s[LANES + x] = masked_public(aead_nonce(call, 4 * x));
    s[2 * LANES + x] = masked_public(x == 0 ? NONCE_BYTES : 0);
  }
  down(s, KEY_BYTES + NONCE_BYTES + 1, KEY_COLOUR);

  for (int start = 0; start == 0 || start < call->ad_bytes; start += ABSORB_RATE) {
    const int length = aead_min(ABSORB_RATE, call->ad_bytes - start);
    up(s, NO_COLOUR, call->fresh);
    for (int w = 0; 4 * w < length; w++) {
      s[w] = masked_xor_public(s[w], aead_ad(call, start + 4 * w));
    }
    down(s, length, start == 0 ? AD_COLOUR : NO_COLOUR);
  }

  for (int start = 0; start == 0 || start < call->message_bytes; start += CRYPT_RATE) {
    const int length = aead_min(CRYPT_RATE, call->message_bytes - start);
    up(s, start == 0 ? CRYPT_COLOUR : NO_COLOUR, call->fresh);
    for (int w = 0; 4 * w < length; w++) {
      s[w] = masked_xor(s[w], aead_crypt(call, start + 4 * w, s[w]));
    }
    down(s, length, NO_COLOUR);
  }

  up(s, TAG_COLOUR, call->fresh);
  FOR_EACH_LANE(x) { tag[x] = s[x]; }
}

AEAD_DEFINE(xoodyak, cipher, KEY_BYTES, TAG_BYTES)

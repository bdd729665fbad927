// Subterranean-SAE, of the Subterranean 2.0 suite.
//
// The step pi, which would move 257 bits one by one, is never done. After t rounds, bit i of the
// state lies at place i * 12^t modulo 257, so chi and theta are rotations by multiples of 12^t.
// Those distances are public. Only chi is not share-wise: it is nine masked_and_not gadgets, which
// are PINI.

#include "aead.h"

enum { BITS = 257, WORDS = 9, BLANK_ROUNDS = 8 };
enum { KEY_BYTES = 16, NONCE_BYTES = 16, TAG_BYTES = 16, RATE = 4 };

#define FOR_EACH_WORD(w) MASKED_UNROLL for (int w = 0; w < WORDS; w++)

// Modulo 257, where 12^128 is -1 and 12^256 is 1.
static const uint16_t POWERS_OF_12[256] = {
    1,   12,  144, 186, 176, 56,  158, 97,  136, 90,  52,  110, 35,  163, 157, 85,  249, 161, 133,
    54,  134, 66,  21,  252, 197, 51,  98,  148, 234, 238, 29,  91,  64,  254, 221, 82,  213, 243,
    89,  40,  223, 106, 244, 101, 184, 152, 25,  43,  2,   24,  31,  115, 95,  112, 59,  194, 15,
    180, 104, 220, 70,  69,  57,  170, 241, 65,  9,   108, 11,  132, 42,  247, 137, 102, 196, 39,
    211, 219, 58,  182, 128, 251, 185, 164, 169, 229, 178, 80,  189, 212, 231, 202, 111, 47,  50,
    86,  4,   48,  62,  230, 190, 224, 118, 131, 30,  103, 208, 183, 140, 138, 114, 83,  225, 130,
    18,  216, 22,  7,   84,  237, 17,  204, 135, 78,  165, 181, 116, 107, 256, 245, 113, 71,  81,
    201, 99,  160, 121, 167, 205, 147, 222, 94,  100, 172, 8,   96,  124, 203, 123, 191, 236, 5,
    60,  206, 159, 109, 23,  19,  228, 166, 193, 3,   36,  175, 44,  14,  168, 217, 34,  151, 13,
    156, 73,  105, 232, 214, 255, 233, 226, 142, 162, 145, 198, 63,  242, 77,  153, 37,  187, 188,
    200, 87,  16,  192, 248, 149, 246, 125, 215, 10,  120, 155, 61,  218, 46,  38,  199, 75,  129,
    6,   72,  93,  88,  28,  79,  177, 68,  45,  26,  55,  146, 210, 207, 171, 253, 209, 195, 27,
    67,  33,  139, 126, 227, 154, 49,  74,  117, 119, 143, 174, 32,  127, 239, 41,  235, 250, 173,
    20,  240, 53,  122, 179, 92,  76,  141, 150};

typedef struct {
  masked_word words[2 * WORDS - 1];  // nine hold the state, and a round puts its copy behind it
  uint8_t rounds;                    // so far, modulo 256
} duplex_state;

// Where bit 12^exponent of the state lies.
MASKED_INLINE unsigned place_of(const duplex_state* s, unsigned exponent) {
  return POWERS_OF_12[(s->rounds + exponent) % 256];
}

// Repeats the 257 bits from bit 257 on, so that any rotation of them can be read in one piece.
MASKED_INLINE void repeat(masked_word words[2 * WORDS - 1]) {
  MASKED_FOR_EACH_SHARE(i) {
    uint32_t carry = SHARE_AND(words[WORDS - 1].share[i], 1);
    FOR_EACH_WORD(w) {
      const uint32_t word = words[w].share[i];
      words[WORDS - 1 + w].share[i] = SHARE_OR(SHARE_SLL(word, 1), carry);
      carry = SHARE_SRL(word, 31);
    }
  }
}

// Bit i of `rotated` is bit i + distance of the repeated state.
static __attribute__((noinline)) void rotate(masked_word rotated[restrict WORDS],
                                             const masked_word* restrict words, unsigned distance) {
  const masked_word* from = words + distance / 32;
  const unsigned bits = distance % 32;
  if (bits == 0) {
    FOR_EACH_WORD(w) {
      MASKED_FOR_EACH_SHARE(i) { rotated[w].share[i] = SHARE_OR(from[w].share[i], 0); }
    }
    return;
  }
  MASKED_FOR_EACH_SHARE(i) {
    FOR_EACH_WORD(w) {
      const uint32_t low = SHARE_SRL(from[w].share[i], bits);
      rotated[w].share[i] =
          w == WORDS - 1 ? low : SHARE_OR(low, SHARE_SLL(from[w + 1].share[i], 32 - bits));
    }
  }
}

// A bit's neighbours lie 1, 2, 3 and 8 times as far ahead as bit 1 does. 2 is 12^48 and 3 is
// 12^161.
static __attribute__((noinline)) void run_round(duplex_state* s, masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word near[WORDS], far[WORDS];
  repeat(s->words);
  rotate(near, s->words, place_of(s, 0));
  rotate(far, s->words, place_of(s, 48));
  FOR_EACH_WORD(w) {
    s->words[w] = masked_xor(s->words[w], masked_and_not(far[w], near[w], &fresh));
  }
  s->words[0] = masked_xor_public(s->words[0], 1);
  repeat(s->words);
  rotate(near, s->words, place_of(s, 161));
  rotate(far, s->words, place_of(s, 3 * 48));
  FOR_EACH_WORD(w) { s->words[w] = masked_xor(masked_xor(s->words[w], near[w]), far[w]); }
  s->rounds++;
  *randomness = fresh;
}

// Adds the low `count` bits of `bits` to one share of the state's bits 12^(4 j), from j = first on.
static __attribute__((noinline)) void inject(duplex_state* s, int share, uint32_t bits, int first,
                                             int count) {
  for (int j = first; j < first + count; j++, bits = SHARE_SRL(bits, 1)) {
    const unsigned place = place_of(s, 4 * j);
    uint32_t* word = &s->words[place / 32].share[share];
    *word = SHARE_XOR(*word, SHARE_SLL(SHARE_AND(bits, 1), place % 32));
  }
}

// One share of the output's low `count` bits. Bit j is the sum of the bits 12^(4 j) and -12^(4 j).
static __attribute__((noinline)) uint32_t extract_share(const duplex_state* s, int share,
                                                        int count) {
  uint32_t bits = 0;
  for (int j = count; j-- > 0;) {
    const unsigned place = place_of(s, 4 * j), opposite = BITS - place;
    const uint32_t first = SHARE_SRL(s->words[place / 32].share[share], place % 32);
    const uint32_t second = SHARE_SRL(s->words[opposite / 32].share[share], opposite % 32);
    bits = SHARE_OR(SHARE_SLL(bits, 1), SHARE_AND(SHARE_XOR(first, second), 1));
  }
  return bits;
}

MASKED_INLINE masked_word extract(const duplex_state* s, int length) {
  masked_word word;
  MASKED_FOR_EACH_SHARE(i) { word.share[i] = extract_share(s, i, 8 * length); }
  return word;
}

// A round, after which the state takes in `length` public bytes and the padding.
MASKED_INLINE void duplex_public(duplex_state* s, uint32_t block, int length,
                                 masked_randomness* fresh) {
  run_round(s, fresh);
  inject(s, 0, block, 0, 8 * length);
  inject(s, 0, 1, 8 * length, 1);
}

MASKED_INLINE void duplex(duplex_state* s, masked_word block, int length,
                          masked_randomness* fresh) {
  run_round(s, fresh);
  MASKED_FOR_EACH_SHARE(i) { inject(s, i, block.share[i], 0, 8 * length); }
  inject(s, 0, 1, 8 * length, 1);
}

static __attribute__((noinline)) void blank(duplex_state* s, int rounds, masked_randomness* fresh) {
  while (rounds-- > 0) duplex_public(s, 0, 0, fresh);
}

// Every string ends in a block that is short, and may be empty.
MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  duplex_state s;
  s.rounds = 0;
  FOR_EACH_WORD(w) { s.words[w] = masked_public(0); }
  for (int at = 0; at < KEY_BYTES; at += RATE) duplex(&s, aead_key(call, at), RATE, call->fresh);
  blank(&s, 1, call->fresh);
  for (int at = 0; at < NONCE_BYTES; at += RATE) {
    duplex_public(&s, aead_nonce(call, at), RATE, call->fresh);
  }
  blank(&s, 1 + BLANK_ROUNDS, call->fresh);

  for (int at = 0; at <= call->ad_bytes; at += RATE) {
    duplex_public(&s, aead_ad(call, at), aead_min(RATE, call->ad_bytes - at), call->fresh);
  }
  for (int at = 0; at <= call->message_bytes; at += RATE) {
    const int length = aead_min(RATE, call->message_bytes - at);
    duplex(&s, aead_crypt(call, at, extract(&s, length)), length, call->fresh);
  }

  for (int w = 0; w < TAG_BYTES / RATE; w++) {
    blank(&s, w == 0 ? BLANK_ROUNDS : 1, call->fresh);
    tag[w] = extract(&s, RATE);
  }
}

AEAD_DEFINE(subterranean, cipher, KEY_BYTES, TAG_BYTES)

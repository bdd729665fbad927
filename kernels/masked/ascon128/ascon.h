// The Ascon permutation, and the duplex mode of Ascon-128 and of NIST SP 800-232.
//
// Each 64-bit word of the state is two masked words. The S-box is an affine layer, chi and another
// affine layer, and chi's five terms a & ~b are masked_and_not gadgets, which are PINI. All the
// rest is share-wise. A round takes 10 random words for each pair of shares.
//
// Where the core can rotate but has no instructions for Ascon, the two are the word's even and odd
// bits in place of its low and high half. That halves the linear layer.

#ifndef LEAKLAB_ASCON_H_
#define LEAKLAB_ASCON_H_

#include "aead.h"
#include "zip.h"

#ifdef LEAKLAB_EXT_ASCON
#define ASCON_IS_INTERLEAVED false
#else
#define ASCON_IS_INTERLEAVED MASKED_HAS_BITMANIP
#endif

enum { ASCON_STATE_BYTES = 40, ASCON_ROUNDS = 12, ASCON_LOW = 0, ASCON_HIGH = 1 };

typedef struct {
  masked_word half[2][5];
} ascon_state;

// *target ^= a & ~b
MASKED_INLINE void ascon_chi_step(masked_word* target, masked_word a, masked_word b,
                                  masked_randomness* fresh) {
  *target = masked_xor(*target, masked_and_not(a, b, fresh));
}

MASKED_INLINE void ascon_substitute(masked_word x[5], masked_randomness* fresh) {
  x[0] = masked_xor(x[0], x[4]);
  x[4] = masked_xor(x[4], x[3]);
  x[2] = masked_xor(x[2], x[1]);
  // In this order, a word that was updated changed only where the next term ignores it.
  const masked_word last_term = masked_and_not(x[0], x[4], fresh);
  ascon_chi_step(&x[0], x[2], x[1], fresh);
  ascon_chi_step(&x[2], x[4], x[3], fresh);
  ascon_chi_step(&x[4], x[1], x[0], fresh);
  ascon_chi_step(&x[1], x[3], x[2], fresh);
  x[3] = masked_xor(x[3], last_term);
  x[1] = masked_xor(x[1], x[0]);
  x[0] = masked_xor(x[0], x[4]);
  x[3] = masked_xor(x[3], x[2]);
  x[2] = masked_not(x[2]);
}

// sum ^ one half of a 64-bit word rotated right, from that half and the other.
MASKED_INLINE uint32_t ascon_add_rotated(uint32_t sum, int half, uint32_t own, uint32_t other,
                                         int bits) {
  if (ASCON_IS_INTERLEAVED) {
    const uint32_t from = bits % 2 ? other : own;
    const int lanes = (bits + half) / 2;
    return SHARE_XOR(sum, lanes ? SHARE_ROR(from, lanes) : from);
  }
  const uint32_t down = SHARE_SRL(bits < 32 ? own : other, bits % 32);
  sum = SHARE_XOR(sum, down);
  const uint32_t up = SHARE_SLL(bits < 32 ? other : own, 32 - bits % 32);
  return SHARE_XOR(sum, up);
}

// x ^= (x >>> a) ^ (x >>> b), one share after the other to need few registers.
MASKED_INLINE void ascon_diffuse(ascon_state* s, int word, int a, int b) {
  MASKED_FOR_EACH_SHARE(i) {
    uint32_t* to_low = &s->half[ASCON_LOW][word].share[i];
    uint32_t* to_high = &s->half[ASCON_HIGH][word].share[i];
    const uint32_t low = *to_low, high = *to_high;
#ifdef LEAKLAB_EXT_ASCON
    (void)a, (void)b;  // the unit knows each word's
    *to_low = ascon_sigma_lo(low, high, word);
    *to_high = ascon_sigma_hi(low, high, word);
#else
    *to_low = ascon_add_rotated(ascon_add_rotated(low, 0, low, high, a), 0, low, high, b);
    *to_high = ascon_add_rotated(ascon_add_rotated(high, 1, high, low, a), 1, high, low, b);
#endif
  }
}

// Word by word, since a call to memcpy would move single bytes.
MASKED_INLINE void ascon_copy(ascon_state* to, const ascon_state* from) {
  MASKED_UNROLL for (int w = 0; w < 10; w++) {
    MASKED_FOR_EACH_SHARE(i) {
      to->half[w / 5][w % 5].share[i] = from->half[w / 5][w % 5].share[i];
    }
  }
}

// The low four bits of a constant are the number of its round.
MASKED_INLINE void ascon_add_constant(ascon_state* s, uint32_t constant) {
  if (ASCON_IS_INTERLEAVED) {
    static const uint8_t HALVES[2][ASCON_ROUNDS] = {{12, 9, 12, 9, 6, 3, 6, 3, 12, 9, 12, 9},
                                                    {12, 12, 9, 9, 12, 12, 9, 9, 6, 6, 3, 3}};
    s->half[ASCON_HIGH][2] = masked_xor_public(s->half[ASCON_HIGH][2], HALVES[1][constant % 16]);
    constant = HALVES[0][constant % 16];
  }
  s->half[ASCON_LOW][2] = masked_xor_public(s->half[ASCON_LOW][2], constant);
}

MASKED_INLINE void ascon_round(ascon_state* s, uint32_t constant, masked_randomness* fresh) {
  ascon_add_constant(s, constant);
  ascon_substitute(s->half[ASCON_LOW], fresh);
  ascon_substitute(s->half[ASCON_HIGH], fresh);
  ascon_diffuse(s, 0, 19, 28);
  ascon_diffuse(s, 1, 61, 39);
  ascon_diffuse(s, 2, 1, 6);
  ascon_diffuse(s, 3, 10, 17);
  ascon_diffuse(s, 4, 7, 41);
}

// The last `rounds` of the twelve.
static __attribute__((noinline)) void ascon_permute(ascon_state* state, int rounds,
                                                    masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  ascon_state s;
  ascon_copy(&s, state);
  // The constants fall from 0xf0 to 0x4b in steps of 0x0f.
  uint32_t constant = 0x3c + 0x0f * rounds;
  do {
    ascon_round(&s, constant, &fresh);
    constant -= 0x0f;
  } while (constant != 0x3c);
  ascon_copy(state, &s);
  *randomness = fresh;
}

// The state as a string of bytes. Version 1.2 and ISAP read its words big-endian, and the standard
// little-endian.

MASKED_INLINE masked_word* ascon_word(ascon_state* s, bool big_endian, unsigned offset) {
  return &s->half[offset / 4 % 2 ^ big_endian][offset / 8];
}

// In an interleaved state, the first of the 16 lanes that four bytes take in both halves.
MASKED_INLINE int ascon_first_lane(bool big_endian, unsigned offset) {
  return 16 * (offset / 4 % 2 ^ big_endian);
}

// Adds four bytes to one share of an interleaved state, or replaces all eight by them and zeros.
MASKED_INLINE void ascon_interleave(ascon_state* s, int share, bool big_endian, unsigned offset,
                                    uint32_t word, bool replaces) {
  const uint32_t unzipped = share_unzip(word);
  MASKED_UNROLL for (int half = 0; half < 2; half++) {
    const uint32_t bits = half == ASCON_LOW ? SHARE_AND(unzipped, 0xffff) : SHARE_SRL(unzipped, 16);
    const uint32_t placed = SHARE_SLL(bits, ascon_first_lane(big_endian, offset));
    uint32_t* target = &s->half[half][offset / 8].share[share];
    *target = replaces ? placed : SHARE_XOR(*target, placed);
  }
}

MASKED_INLINE masked_word ascon_get(ascon_state* s, bool big_endian, int offset) {
  masked_word word = *ascon_word(s, big_endian, offset);
  if (ASCON_IS_INTERLEAVED) {
    const int lane = ascon_first_lane(big_endian, offset);
    MASKED_FOR_EACH_SHARE(i) {
      const uint32_t even = SHARE_SRL(s->half[ASCON_LOW][offset / 8u].share[i], lane);
      const uint32_t odd = SHARE_SRL(s->half[ASCON_HIGH][offset / 8u].share[i], lane);
      word.share[i] = share_zip(share_pack(even, odd));
    }
  }
  return big_endian ? aead_swap_bytes(word) : word;
}

// A word with bit `bit` of a big-endian state on top.
MASKED_INLINE masked_word ascon_bit_on_top(ascon_state* s, unsigned bit) {
  if (ASCON_IS_INTERLEAVED) return masked_shift_left(s->half[~bit % 2][bit / 64], bit / 2 % 32);
  return masked_shift_left(*ascon_word(s, true, bit / 8), bit % 32);
}

// Of a 64-bit word, set the first four bytes and then the others.
MASKED_INLINE void ascon_set(ascon_state* s, bool big_endian, int offset, masked_word word) {
  if (!ASCON_IS_INTERLEAVED) {
    *ascon_word(s, big_endian, offset) = big_endian ? aead_swap_bytes(word) : word;
    return;
  }
  if (big_endian) word = aead_swap_bytes(word);
  MASKED_FOR_EACH_SHARE(i) {
    ascon_interleave(s, i, big_endian, offset, word.share[i], offset % 8 == 0);
  }
}

MASKED_INLINE void ascon_set_public(ascon_state* s, bool big_endian, int offset, uint32_t word) {
  if (!ASCON_IS_INTERLEAVED) {
    *ascon_word(s, big_endian, offset) = masked_public(big_endian ? aead_swap_public(word) : word);
    return;
  }
  if (offset % 8 == 0) {
    s->half[ASCON_LOW][offset / 8] = s->half[ASCON_HIGH][offset / 8] = masked_public(0);
  }
  if (big_endian) word = aead_swap_public(word);
  ascon_interleave(s, 0, big_endian, offset, word, offset % 8 == 0);
}

MASKED_INLINE void ascon_add(ascon_state* s, bool big_endian, int offset, masked_word word) {
  if (ASCON_IS_INTERLEAVED) {
    if (big_endian) word = aead_swap_bytes(word);
    MASKED_FOR_EACH_SHARE(i) { ascon_interleave(s, i, big_endian, offset, word.share[i], false); }
    return;
  }
  masked_word* target = ascon_word(s, big_endian, offset);
  *target = masked_xor(*target, big_endian ? aead_swap_bytes(word) : word);
}

MASKED_INLINE void ascon_add_public(ascon_state* s, bool big_endian, int offset, uint32_t word) {
  if (ASCON_IS_INTERLEAVED) {
    ascon_interleave(s, 0, big_endian, offset, big_endian ? aead_swap_public(word) : word, false);
    return;
  }
  masked_word* target = ascon_word(s, big_endian, offset);
  *target = masked_xor_public(*target, big_endian ? aead_swap_public(word) : word);
}

typedef struct {
  bool big_endian;
  uint32_t iv[2];  // the state's first eight bytes
  int rate;        // in bytes
  int rounds;      // between blocks
} ascon_variant;

MASKED_INLINE void ascon_add_key(ascon_state* s, bool big_endian, int offset, const aead* call) {
  for (int i = 0; i < 16; i += 4) ascon_add(s, big_endian, offset + i, aead_key(call, i));
}

// The single 1 bit that follows `length` bytes in the rate.
MASKED_INLINE void ascon_pad(ascon_state* s, bool big_endian, unsigned length) {
  const uint32_t padding = aead_padding(length % 4, 0, big_endian ? 0x80 : 0x01);
  ascon_add_public(s, big_endian, length, padding);
}

// Flips the last bit of the state, between the associated data and the message.
MASKED_INLINE void ascon_separate(ascon_state* s, bool big_endian) {
  ascon_add_public(s, big_endian, ASCON_STATE_BYTES - 4, (big_endian ? 0x01u : 0x80u) << 24);
}

MASKED_INLINE void ascon_absorb_ad(ascon_state* s, ascon_variant v, const aead* call) {
  for (int offset = 0; offset < call->ad_bytes; offset += 4) {
    ascon_add_public(s, v.big_endian, offset % v.rate, aead_ad(call, offset));
    const bool ends_block = (offset + 4) % v.rate == 0 && offset + 4 <= call->ad_bytes;
    if (ends_block) ascon_permute(s, v.rounds, call->fresh);
  }
  ascon_pad(s, v.big_endian, call->ad_bytes % v.rate);
  ascon_permute(s, v.rounds, call->fresh);
}

// One word of the block that begins at `start` of the message.
MASKED_INLINE void ascon_crypt(ascon_state* s, bool big_endian, int start, int offset,
                               const aead* call) {
  const masked_word keystream = ascon_get(s, big_endian, offset);
  ascon_add(s, big_endian, offset, aead_crypt(call, start + offset, keystream));
}

MASKED_INLINE void ascon_aead(ascon_variant v, const aead* call, masked_word tag[]) {
  const bool big = v.big_endian;
  ascon_state s;
  ascon_set_public(&s, big, 0, v.iv[0]);
  ascon_set_public(&s, big, 4, v.iv[1]);
  for (int i = 0; i < 16; i += 4) {
    ascon_set(&s, big, 8 + i, aead_key(call, i));
    ascon_set_public(&s, big, 24 + i, aead_nonce(call, i));
  }
  ascon_permute(&s, ASCON_ROUNDS, call->fresh);
  ascon_add_key(&s, big, 24, call);

  if (call->ad_bytes > 0) ascon_absorb_ad(&s, v, call);
  ascon_separate(&s, big);

  int start = 0;
  for (; call->message_bytes - start >= v.rate; start += v.rate) {
    MASKED_UNROLL for (int i = 0; i < v.rate; i += 4) ascon_crypt(&s, big, start, i, call);
    ascon_permute(&s, v.rounds, call->fresh);
  }
  for (int i = 0; start + i < call->message_bytes; i += 4) ascon_crypt(&s, big, start, i, call);
  ascon_pad(&s, big, call->message_bytes % v.rate);

  ascon_add_key(&s, big, v.rate, call);
  ascon_permute(&s, ASCON_ROUNDS, call->fresh);
  for (int i = 0; i < 16; i += 4) {
    tag[i / 4] = masked_xor(ascon_get(&s, big, 24 + i), aead_key(call, i));
  }
}

#endif  // LEAKLAB_ASCON_H_

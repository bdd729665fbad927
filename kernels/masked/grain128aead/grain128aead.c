// Grain-128AEADv2, masked. The authenticator adds its register to its accumulator under each bit of
// the input, which for a secret bit takes two AND gadgets.

#include "aead.h"
#include "grain128a.h"
#include "swap.h"

enum { KEY_BYTES = 16, NONCE_WORDS = 3, TAG_BYTES = 8, MIXING_WORDS = 10 };

typedef struct {
  grain_registers registers;
  masked_word accumulator[2], shift_register[2];
  masked_word unused;  // output bytes: keystream in the low half, the authenticator's in the high
  int unused_bytes;
} grain;

MASKED_INLINE void initialise(grain* g, const aead* call) {
  MASKED_UNROLL for (int w = 0; w < GRAIN_WORDS; w++) {
    g->registers.nfsr[w] = aead_key(call, 4 * w);
    g->registers.lfsr[w] = masked_public(w < NONCE_WORDS ? aead_nonce(call, 4 * w) : 0x7fffffffu);
  }
  masked_word *nfsr_end = &g->registers.nfsr[GRAIN_WORDS - 1],
              *lfsr_end = &g->registers.lfsr[GRAIN_WORDS - 1];
  for (int w = -MIXING_WORDS; w < 2; w++) {
    masked_word y;
    grain_advance(&g->registers, &y, call->fresh);
    *nfsr_end = masked_xor(*nfsr_end, y);
    *lfsr_end = masked_xor(*lfsr_end, y);
    if (w >= 0) {  // the last 64 clocks bring the key back in
      *nfsr_end = masked_xor(*nfsr_end, aead_key(call, 4 * w));
      *lfsr_end = masked_xor(*lfsr_end, aead_key(call, 4 * w + 8));
    }
  }
  for (int w = 0; w < 2; w++) grain_advance(&g->registers, &g->accumulator[w], call->fresh);
  for (int w = 0; w < 2; w++) grain_advance(&g->registers, &g->shift_register[w], call->fresh);
  g->unused_bytes = 0;
}

// Moves the even bits to the low half, and the odd bits to the high half.
MASKED_INLINE masked_word unzip(masked_word x) {
#ifdef LEAKLAB_EXT_ZBKB
  MASKED_FOR_EACH_SHARE(i) { x.share[i] = rv_unzip(x.share[i]); }
  return x;
#else
  x = masked_swap_within(x, 0x22222222u, 1);
  x = masked_swap_within(x, 0x0c0c0c0cu, 2);
  x = masked_swap_within(x, 0x00f000f0u, 4);
  return masked_swap_within(x, 0x0000ff00u, 8);
#endif
}

typedef struct {
  masked_word keystream, authentication;
} streams;

// Up to four bytes of each.
static __attribute__((noinline)) void squeeze(grain* g, streams* to, int bytes,
                                              masked_randomness* fresh) {
  masked_word keystream = masked_public(0), authentication = masked_public(0);
  for (int shift = 0; shift < 8 * bytes; shift += 8) {
    if (g->unused_bytes == 0) {
      grain_advance(&g->registers, &g->unused, fresh);
      g->unused = unzip(g->unused);
      g->unused_bytes = 2;
    }
    const masked_word low = masked_and_public(g->unused, 0xff);
    const masked_word high = masked_and_public(masked_shift_right(g->unused, 16), 0xff);
    keystream = masked_xor(keystream, masked_shift_left(low, shift));
    authentication = masked_xor(authentication, masked_shift_left(high, shift));
    g->unused = masked_shift_right(g->unused, 8);
    g->unused_bytes--;
  }
  to->keystream = keystream;
  to->authentication = authentication;
}

// Takes in the low bytes of `input`. A public one, in share 0, needs no gadget.
MASKED_INLINE void authenticate(grain* g, masked_word input, bool is_public, int bytes,
                                masked_word upcoming, masked_randomness* fresh) {
  masked_word r[3] = {g->shift_register[0], g->shift_register[1], upcoming};
  masked_word sum[2] = {g->accumulator[0], g->accumulator[1]};
  for (int bit = 0; bit < 8 * bytes; bit++) {
    // Copying a bit to all 32 places is linear, so it works share by share.
    masked_word chosen = masked_public(0);
    MASKED_FOR_EACH_SHARE(i) {
      if (i == 0 || !is_public) {
        chosen.share[i] = SHARE_SUB(0, SHARE_AND(SHARE_SRL(input.share[i], bit), 1));
      }
    }
    MASKED_UNROLL for (int w = 0; w < 2; w++) {
      const masked_word term = is_public ? masked_and_public(r[w], chosen.share[0])
                                         : masked_and_quick(r[w], chosen, fresh);
      sum[w] = masked_xor(sum[w], term);
      r[w] = grain_tap(r, 32 * w + 1);
    }
    r[2] = masked_shift_right(r[2], 1);
  }
  MASKED_UNROLL for (int w = 0; w < 2; w++) {
    g->shift_register[w] = r[w];
    g->accumulator[w] = sum[w];
  }
}

static __attribute__((noinline)) void absorb_public(grain* g, uint32_t word, int bytes,
                                                    masked_randomness* fresh) {
  streams next;
  squeeze(g, &next, bytes, fresh);
  authenticate(g, masked_public(word), true, bytes, next.authentication, fresh);
}

// In DER: a short length is one byte, and a longer one follows a count of its big-endian bytes.
MASKED_INLINE void absorb_length(grain* g, uint32_t length, masked_randomness* fresh) {
  const int count = (length >= 0x80) + (length >= 0x100);
  const uint32_t encoded = count == 0   ? length
                           : count == 1 ? 0x81 | length << 8
                                        : 0x82 | aead_swap_public(length) >> 8;
  absorb_public(g, encoded, 1 + count, fresh);
}

MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  grain g;
  initialise(&g, call);
  absorb_length(&g, call->ad_bytes, call->fresh);
  for (int offset = 0; offset < call->ad_bytes; offset += 4) {
    absorb_public(&g, aead_ad(call, offset), aead_min(4, call->ad_bytes - offset), call->fresh);
  }
  for (int offset = 0; offset < call->message_bytes; offset += 4) {
    const int bytes = aead_min(4, call->message_bytes - offset);
    streams next;
    squeeze(&g, &next, bytes, call->fresh);
    const masked_word message = aead_crypt(call, offset, next.keystream);
    masked_randomness fresh = *call->fresh;
    authenticate(&g, message, false, bytes, next.authentication, &fresh);
    *call->fresh = fresh;
  }
  // The padding is a single 1 bit.
  for (int w = 0; w < 2; w++) tag[w] = masked_xor(g.accumulator[w], g.shift_register[w]);
}

AEAD_DEFINE(grain128aead, cipher, KEY_BYTES, TAG_BYTES)

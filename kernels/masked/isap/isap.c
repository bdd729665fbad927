// ISAP-A-128a, version 2.0.
//
// Its mode, not masking, is what resists differential power analysis: the key only ever meets one
// bit of input per permutation, and the bulk of the work uses session keys that are never reused.
// So it has one share by default. With more, ascon.h masks the whole state.

#include "../ascon128/ascon.h"

enum { KEY_BYTES = 16, TAG_BYTES = 16, RATE = 8, STREAM_ROUNDS = 6, LAST_ROUNDS_CONSTANT = 0x4b };

// The first byte of the initial value.
enum { FOR_HASH = 1, FOR_TAG_KEY = 2, FOR_STREAM_KEY = 3 };

#define BIG true
#define FOR_EACH_OFFSET(i) MASKED_UNROLL for (int i = 0; i < 16; i += 4)

// All of the state but its first 16 bytes: the purpose, the parameters, and zeros.
MASKED_INLINE void set_initial_value(ascon_state* s, uint32_t purpose) {
  ascon_set_public(s, BIG, 16, 0x01408000 | purpose);
  ascon_set_public(s, BIG, 20, 0x0c06010c);
  FOR_EACH_OFFSET(i) { ascon_set_public(s, BIG, 24 + i, 0); }
}

MASKED_INLINE void set_nonce(ascon_state* s, int offset, const aead* call) {
  FOR_EACH_OFFSET(i) { ascon_set_public(s, BIG, offset + i, aead_nonce(call, i)); }
}

// Takes in the first 128 bits of `source`, with one round between each two. A call for each round
// would spend half its time on loading and storing the state.
static __attribute__((noinline)) void absorb_bits(ascon_state* state, ascon_state* source,
                                                  masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  ascon_state s;
  ascon_copy(&s, state);
  masked_word* first = ascon_word(&s, BIG, 0);
  for (unsigned bit = 0;; bit++) {
    *first = masked_xor(*first, masked_and_public(ascon_bit_on_top(source, bit), 0x80000000u));
    if (bit == 127) break;
    ascon_round(&s, LAST_ROUNDS_CONSTANT, &fresh);
  }
  ascon_copy(state, &s);
  *randomness = fresh;
}

// Leaves in `s` a session key, which depends on the key and the first 128 bits of `source`.
MASKED_INLINE void rekey(ascon_state* s, uint32_t purpose, ascon_state* source, const aead* call) {
  FOR_EACH_OFFSET(i) { ascon_set(s, BIG, i, aead_key(call, i)); }
  set_initial_value(s, purpose);
  ascon_permute(s, ASCON_ROUNDS, call->fresh);
  absorb_bits(s, source, call->fresh);
  ascon_permute(s, ASCON_ROUNDS, call->fresh);
}

MASKED_INLINE void apply_keystream(const aead* call) {
  ascon_state nonce, s;
  set_nonce(&nonce, 0, call);
  rekey(&s, FOR_STREAM_KEY, &nonce, call);
  set_nonce(&s, 24, call);
  for (int offset = 0; offset < call->message_bytes; offset += 4) {
    if (offset % RATE == 0) ascon_permute(&s, STREAM_ROUNDS, call->fresh);
    aead_crypt(call, offset, ascon_get(&s, BIG, offset % RATE));
  }
}

MASKED_INLINE void authenticate(const aead* call, masked_word tag[]) {
  ascon_state s, session;
  set_nonce(&s, 0, call);
  set_initial_value(&s, FOR_HASH);
  ascon_permute(&s, ASCON_ROUNDS, call->fresh);
  const ascon_variant hash = {.big_endian = BIG, .rate = RATE, .rounds = ASCON_ROUNDS};
  ascon_absorb_ad(&s, hash, call);
  ascon_separate(&s, BIG);

  for (int offset = 0; offset < call->message_bytes; offset += 4) {
    ascon_add(&s, BIG, offset % RATE, aead_ciphertext(call, offset));
    const bool ends_block = (offset + 4) % RATE == 0 && offset + 4 <= call->message_bytes;
    if (ends_block) ascon_permute(&s, ASCON_ROUNDS, call->fresh);
  }
  ascon_pad(&s, BIG, call->message_bytes % RATE);
  ascon_permute(&s, ASCON_ROUNDS, call->fresh);

  rekey(&session, FOR_TAG_KEY, &s, call);
  FOR_EACH_OFFSET(i) { *ascon_word(&s, BIG, i) = *ascon_word(&session, BIG, i); }
  ascon_permute(&s, ASCON_ROUNDS, call->fresh);
  FOR_EACH_OFFSET(i) { tag[i / 4] = ascon_get(&s, BIG, i); }
}

MASKED_INLINE void cipher(const aead* call, masked_word tag[]) {
  if (call->message_bytes > 0) apply_keystream(call);
  authenticate(call, tag);
}

AEAD_DEFINE(isap, cipher, KEY_BYTES, TAG_BYTES)

// What the masked authenticated ciphers share: their calling convention, the handling of bytes, and
// the check of the tag. A cipher is one function that serves both directions,
//
//   MASKED_INLINE void cipher(const aead* call, masked_word tag[]);
//
// from which AEAD_DEFINE makes NAME_encrypt and NAME_decrypt. Words are little-endian, offsets are
// in bytes, and whatever lies past the end of an input reads as zero. Only lengths and addresses
// steer branches.

#ifndef LEAKLAB_AEAD_H_
#define LEAKLAB_AEAD_H_

#include <stdbool.h>
#include <stdint.h>

#include "masked.h"

#if LEAKLAB_SHARES > 1 && __has_include("leaklab.h")
#include "leaklab.h"
#define AEAD_DECLASSIFY(value) LEAKLAB_CONSTANT_(value)
#else
#define AEAD_DECLASSIFY(value)
#endif

// In bytes, without the tag. Passed in one register, so that decryption's arguments fit in eight.
typedef struct {
  uint16_t ad, message;
} aead_lengths;

typedef struct {
  bool decrypting;
  int key_bytes, tag_bytes, ad_bytes, message_bytes;
  const uint32_t* key;
  const uint32_t* nonce;
  const uint8_t* ad;
  const uint8_t* input;  // the message's shares, or the public ciphertext
  uint8_t* output;       // the shares of the ciphertext and tag, or of the message
  // A function that is not inlined should work on a copy, which can stay in a register.
  masked_randomness* fresh;
} aead;

typedef uint32_t __attribute__((may_alias)) aead_word;

MASKED_INLINE bool aead_is_whole_word(const volatile uint8_t* bytes, int left) {
  return __builtin_expect(left >= 4, 1) && __builtin_expect((uintptr_t)bytes % 4 == 0, 1);
}

// The word at `offset` of a string of `length` bytes. Shares follow each other with no padding, so
// one may start anywhere. Volatile, so that the accesses of two shares are never merged.
MASKED_INLINE uint32_t aead_read(const volatile uint8_t* string, int length, int offset) {
  const volatile uint8_t* bytes = string + offset;
  const int left = length - offset;
  if (aead_is_whole_word(bytes, left)) return *(const volatile aead_word*)bytes;
  uint32_t word = 0;
  for (int i = left < 4 ? left : 4; i-- > 0;) word = word << 8 | bytes[i];
  return word;
}

// Writes as much of the word as lies within the string.
MASKED_INLINE void aead_write(volatile uint8_t* string, int length, int offset, uint32_t word) {
  volatile uint8_t* bytes = string + offset;
  const int left = length - offset;
  if (aead_is_whole_word(bytes, left)) {
    *(volatile aead_word*)bytes = word;
    return;
  }
  for (int i = 0; i < left && i < 4; i++, word >>= 8) bytes[i] = (uint8_t)word;
}

// Ones in those bytes of the word at `offset` that lie within `length`.
MASKED_INLINE uint32_t aead_within(int length, int offset) {
  const int left = length - offset;
  return left >= 4 ? UINT32_MAX : left > 0 ? (1u << 8 * left) - 1 : 0;
}

// The word at `offset` of a string that has `byte` at `position` and is otherwise zero.
MASKED_INLINE uint32_t aead_padding(int position, int offset, uint32_t byte) {
  const unsigned lane = (unsigned)(position - offset);
  return lane < 4 ? byte << 8 * lane : 0;
}

MASKED_INLINE int aead_min(int a, int b) { return a < b ? a : b; }

// The 32 bits from `bit` on of a shift register, whose lowest bit comes first.
MASKED_INLINE masked_word aead_bits_at(const masked_word words[], int bit) {
  if (bit % 32 == 0) return words[bit / 32];
  masked_word c;
  MASKED_FOR_EACH_SHARE(i) {
    const uint32_t low = SHARE_SRL(words[bit / 32].share[i], bit % 32);
    c.share[i] = SHARE_OR(low, SHARE_SLL(words[bit / 32 + 1].share[i], 32 - bit % 32));
  }
  return c;
}

// Reverses the bytes of each share, for big-endian ciphers.
MASKED_INLINE masked_word aead_swap_bytes(masked_word a) {
#ifdef LEAKLAB_EXT
  MASKED_FOR_EACH_SHARE(i) { a.share[i] = rv_rev8(a.share[i]); }
  return a;
#else
  const masked_word even = masked_and_public(a, 0x00ff00ffu);
  const masked_word odd = masked_xor(a, even);
  return masked_xor(masked_rotate_right(even, 8), masked_rotate_right(odd, 24));
#endif
}

// Likewise for a public word.
MASKED_INLINE uint32_t aead_swap_public(uint32_t word) {
#ifdef LEAKLAB_EXT
  if (!__builtin_constant_p(word)) return rv_rev8(word);
#endif
  return word << 24 | (word & 0xff00u) << 8 | (word >> 8 & 0xff00u) | word >> 24;
}

MASKED_INLINE masked_word aead_key(const aead* call, int offset) {
  return masked_load(call->key, call->key_bytes / 4, offset / 4);
}

MASKED_INLINE uint32_t aead_nonce(const aead* call, int offset) { return call->nonce[offset / 4]; }

MASKED_INLINE uint32_t aead_ad(const aead* call, int offset) {
  return aead_read(call->ad, call->ad_bytes, offset);
}

// From one share of the output to the next.
MASKED_INLINE int aead_output_stride(const aead* call) {
  return call->message_bytes + (call->decrypting ? 0 : call->tag_bytes);
}

// A word of the message when encrypting, and of the ciphertext when decrypting.
MASKED_INLINE masked_word aead_input(const aead* call, int offset) {
  const int length = call->message_bytes;
  if (call->decrypting) return masked_public(aead_read(call->input, length, offset));
  masked_word word;
  MASKED_FOR_EACH_SHARE(i) { word.share[i] = aead_read(call->input + i * length, length, offset); }
  return word;
}

// A word of the output, as written so far.
MASKED_INLINE masked_word aead_output(const aead* call, int offset) {
  masked_word word;
  MASKED_FOR_EACH_SHARE(i) {
    const uint8_t* share = call->output + i * aead_output_stride(call);
    word.share[i] = aead_read(share, call->message_bytes, offset);
  }
  return word;
}

// A word of the ciphertext in either direction. When encrypting, it must have been written.
MASKED_INLINE masked_word aead_ciphertext(const aead* call, int offset) {
  return call->decrypting ? aead_input(call, offset) : aead_output(call, offset);
}

// Writes as much of a word of the output as lies within its first `length` bytes.
MASKED_INLINE void aead_emit(const aead* call, int length, int offset, masked_word word) {
  MASKED_FOR_EACH_SHARE(i) {
    aead_write(call->output + i * aead_output_stride(call), length, offset, word.share[i]);
  }
}

// output = input ^ keystream, share by share, for one word. Returns that word of the message.
MASKED_INLINE masked_word aead_crypt(const aead* call, int offset, masked_word keystream) {
  const masked_word input = aead_input(call, offset);
  const masked_word output = masked_xor(input, keystream);
  aead_emit(call, call->message_bytes, offset, output);
  if (!call->decrypting) return input;
  return masked_and_public(output, aead_within(call->message_bytes, offset));
}

MASKED_INLINE void aead_append_tag(const aead* call, const masked_word tag[]) {
  for (int offset = 0; offset < call->tag_bytes; offset += 4) {
    aead_emit(call, aead_output_stride(call), call->message_bytes + offset, tag[offset / 4]);
  }
}

// Returns 1 if the ciphertext ends in this tag. If not, it returns 0 and zeroes every share of the
// message. That bit is the only value ever unmasked. It takes the randomness of one OR gadget for
// each of the tag's words but the first, masked_is_zero and masked_unmask.
MASKED_INLINE uint8_t aead_verify(const aead* call, const masked_word tag[]) {
  const uint8_t* received = call->input + call->message_bytes;
  masked_word differs = masked_xor_public(tag[0], aead_read(received, call->tag_bytes, 0));
  for (int offset = 4; offset < call->tag_bytes; offset += 4) {
    const uint32_t word = aead_read(received, call->tag_bytes, offset);
    differs = masked_or(differs, masked_xor_public(tag[offset / 4], word), call->fresh);
  }
  const masked_word same = masked_and_public(masked_is_zero(differs, call->fresh), 1);
  const uint32_t valid = masked_unmask(same, call->fresh);
  AEAD_DECLASSIFY(valid);

  for (int offset = 0; offset < call->message_bytes; offset += 4) {
    const masked_word kept = masked_and_public(aead_output(call, offset), -valid);
    aead_emit(call, call->message_bytes, offset, kept);
  }
  return (uint8_t)valid;
}

#define AEAD_CALL(is_decrypting, key_size, tag_size, from, to) \
  {.decrypting = is_decrypting,                                \
   .key_bytes = key_size,                                      \
   .tag_bytes = tag_size,                                      \
   .ad_bytes = lengths.ad,                                     \
   .message_bytes = lengths.message,                           \
   .key = key,                                                 \
   .nonce = nonce,                                             \
   .ad = ad,                                                   \
   .input = from,                                              \
   .output = to,                                               \
   .fresh = &fresh}

// `key`, `message` and encryption's `ciphertext` hold share 0's bytes, then share 1's, and so on.
// Buffers must not overlap. Both functions return the first random word that they did not use.
#define AEAD_DEFINE(name, cipher, key_size, tag_size)                                           \
  const volatile uint32_t* name##_encrypt(                                                      \
      const uint32_t* key, const uint32_t* nonce, const uint8_t* ad, const uint8_t* message,    \
      aead_lengths lengths, const uint32_t* randomness, uint8_t* ciphertext) {                  \
    masked_randomness fresh = {randomness};                                                     \
    const aead call = AEAD_CALL(false, key_size, tag_size, message, ciphertext);                \
    masked_word tag[(tag_size) / 4];                                                            \
    cipher(&call, tag);                                                                         \
    aead_append_tag(&call, tag);                                                                \
    return fresh.next;                                                                          \
  }                                                                                             \
  const volatile uint32_t* name##_decrypt(                                                      \
      const uint32_t* key, const uint32_t* nonce, const uint8_t* ad, const uint8_t* ciphertext, \
      aead_lengths lengths, const uint32_t* randomness, uint8_t* message, uint8_t* valid) {     \
    masked_randomness fresh = {randomness};                                                     \
    const aead call = AEAD_CALL(true, key_size, tag_size, ciphertext, message);                 \
    masked_word tag[(tag_size) / 4];                                                            \
    cipher(&call, tag);                                                                         \
    *valid = aead_verify(&call, tag);                                                           \
    return fresh.next;                                                                          \
  }

#endif  // LEAKLAB_AEAD_H_

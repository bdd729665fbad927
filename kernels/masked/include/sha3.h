// SHA3 and SHAKE of FIPS 202, on any number of Boolean shares. All but masked_keccak is share-wise,
// so the sponge is PINI, and takes MASKED_KECCAK_RANDOM_WORDS for each permutation.
//
// Call start, then absorb as often as needed, then finish, and then squeeze as often as needed.

#ifndef LEAKLAB_SHA3_H_
#define LEAKLAB_SHA3_H_

#include <stddef.h>
#include <stdint.h>

#include "keccak.h"

// Rates in bytes, and the bits that start the padding.
enum { SHA3_256_RATE = 136, SHA3_512_RATE = 72, SHAKE128_RATE = 168, SHAKE256_RATE = 136 };
enum { SHA3_SUFFIX = 0x06, SHAKE_SUFFIX = 0x1F };

#define SPONGE_PERMUTATIONS(rate, absorbed, squeezed) \
  ((absorbed) / (rate) + ((squeezed) + (rate) - 1) / (rate))

typedef struct {
  masked_keccak_state state;
  size_t rate, position;
} masked_sponge;

// Adds up to 8 bytes to one lane of one share, from byte `position` of the state on.
MASKED_INLINE void keccak_add_bytes(uint32_t* state, size_t position, const uint8_t* bytes,
                                    size_t count) {
  uint32_t low = 0, high = 0;
  MASKED_UNROLL for (size_t place = 0; place < 8; place++) {
    const size_t index = place - position % 8;
    if (index < count) {
      const uint32_t byte = SHARE_SLL((uint32_t)bytes[index], place % 4 * 8);
      low = place < 4 ? SHARE_OR(low, byte) : low;
      high = place < 4 ? high : SHARE_OR(high, byte);
    }
  }
  keccak_interleave(&low, &high);
  uint32_t* lane = state + position / 8 * 2;
  lane[0] = SHARE_XOR(lane[0], low);
  lane[1] = SHARE_XOR(lane[1], high);
}

MASKED_ROUTINE void share_keccak_add(uint32_t* state, size_t position, const uint8_t* bytes,
                                     size_t count) {
  keccak_add_bytes(state, position, bytes, count);
}

MASKED_ROUTINE void share_keccak_read(uint32_t* words, const uint32_t* lanes, int count) {
  keccak_read_lanes(words, lanes, count);
}

MASKED_ROUTINE void masked_sponge_start(masked_sponge* sponge, size_t rate) {
  for (int w = 0; w < KECCAK_WORDS; w++) {
    MASKED_FOR_EACH_SHARE(i) { sponge->state.share[i][w] = 0; }
  }
  sponge->rate = rate;
  sponge->position = 0;
}

// Absorbs `length` bytes whose shares lie `stride` bytes apart. A stride of 0 says they are public.
MASKED_ROUTINE void masked_sponge_absorb(masked_sponge* sponge, const void* message, size_t stride,
                                         size_t length, masked_randomness* randomness) {
  const uint8_t* bytes = message;
  while (length) {
    const size_t room = 8 - sponge->position % 8, count = length < room ? length : room;
    for (size_t i = 0; i < (stride ? LEAKLAB_SHARES : 1); i++) {
      share_keccak_add(sponge->state.share[i], sponge->position, bytes + i * stride, count);
    }
    bytes += count;
    length -= count;
    sponge->position += count;
    if (sponge->position == sponge->rate) {
      masked_keccak(&sponge->state, randomness);
      sponge->position = 0;
    }
  }
}

MASKED_ROUTINE void masked_sponge_finish(masked_sponge* sponge, uint8_t suffix) {
  uint32_t* const first = sponge->state.share[0];
  share_keccak_add(first, sponge->position, &suffix, 1);
  first[sponge->rate / 4 - 1] = SHARE_XOR(first[sponge->rate / 4 - 1], 1u << 31);
  sponge->position = sponge->rate;
}

MASKED_ROUTINE void sponge_read(masked_sponge* sponge, uint32_t* words, size_t stride,
                                size_t length, masked_randomness* randomness) {
  while (length) {
    if (sponge->position == sponge->rate) {
      masked_keccak(&sponge->state, randomness);
      sponge->position = 0;
    }
    const size_t left = sponge->rate - sponge->position, count = length < left ? length : left;
    for (size_t i = 0; i < LEAKLAB_SHARES; i++) {
      const uint32_t* lanes = sponge->state.share[i] + sponge->position / 4;
      share_keccak_read(words + i * stride, lanes, (int)(count / 8));
    }
    words += count / 4;
    length -= count;
    sponge->position += count;
  }
}

// Squeezes whole lanes of 8 bytes into shares that lie `stride` words apart.
MASKED_INLINE void masked_sponge_squeeze_lanes(masked_sponge* sponge, uint32_t* words,
                                               size_t stride, size_t lanes,
                                               masked_randomness* randomness) {
  sponge_read(sponge, words, stride, 8 * lanes, randomness);
}

#endif  // LEAKLAB_SHA3_H_

// Keccak-f[1600] of FIPS 202, on any number of Boolean shares and on a public state.
//
// Theta, rho and pi work on one share at a time, and chi has a masked_and_not for each word. So the
// permutation is PINI, and its state needs no refresh, even where most of it is public.
//
// A lane is two words, with its even bits and with its odd ones, so that it rotates as they do.

#ifndef LEAKLAB_KECCAK_H_
#define LEAKLAB_KECCAK_H_

#include <stdint.h>

#include "masked.h"
#include "swap.h"

enum { KECCAK_WORDS = 50, KECCAK_ROUNDS = 24 };

#define MASKED_KECCAK_RANDOM_WORDS (KECCAK_ROUNDS * KECCAK_WORDS * MASKED_PAIRS)

// Lane x + 5 y is words 2 (x + 5 y) and the next.
typedef struct {
  uint32_t share[LEAKLAB_SHARES][KECCAK_WORDS];
} masked_keccak_state;

static const uint32_t KECCAK_IOTA[KECCAK_ROUNDS][2] = {
    {1, 0x00000000}, {0, 0x00000089}, {0, 0x8000008B}, {0, 0x80008080}, {1, 0x0000008B},
    {1, 0x00008000}, {1, 0x80008088}, {1, 0x80000082}, {0, 0x0000000B}, {0, 0x0000000A},
    {1, 0x00008082}, {0, 0x00008003}, {1, 0x0000808B}, {1, 0x8000000B}, {1, 0x8000008A},
    {1, 0x80000081}, {0, 0x80000081}, {0, 0x80000008}, {0, 0x00000083}, {0, 0x80008003},
    {1, 0x80008088}, {0, 0x80000088}, {1, 0x00008000}, {0, 0x80008082}};

static const uint8_t KECCAK_RHO[25] = {0,  1,  62, 28, 27, 36, 44, 6,  55, 20, 3,  10, 43,
                                       25, 39, 41, 45, 15, 21, 8,  18, 2,  61, 56, 14};

// From a lane's low and high word to its even and odd bits.
MASKED_INLINE void keccak_interleave(uint32_t* first, uint32_t* second) {
  MASKED_UNROLL for (int digit = 4; digit >= 0; digit--) { share_swap_digit(first, second, digit); }
}

// Reads `count` lanes of one share as little-endian words.
MASKED_INLINE void keccak_read_lanes(uint32_t* words, const uint32_t* lanes, int count) {
  for (int lane = 0; lane < count; lane++) {
    uint32_t low = lanes[2 * lane], high = lanes[2 * lane + 1];
    MASKED_UNROLL for (int digit = 0; digit <= 4; digit++) { share_swap_digit(&low, &high, digit); }
    words[2 * lane] = low;
    words[2 * lane + 1] = high;
  }
}

MASKED_INLINE uint32_t keccak_rotate_left(uint32_t word, int bits) {
  return bits % 32 ? share_rotate_fields(word, 32, 32 - bits) : word;
}

// What theta adds to each column.
MASKED_INLINE void keccak_theta(uint32_t effect[10], const uint32_t* state) {
  uint32_t parity[10];
  MASKED_UNROLL for (int w = 0; w < 10; w++) {
    parity[w] = state[w];
    MASKED_UNROLL for (int y = 1; y < 5; y++) {
      parity[w] = SHARE_XOR(parity[w], state[10 * y + w]);
    }
  }
  MASKED_UNROLL for (int x = 0; x < 5; x++) {
    const uint32_t *left = &parity[(x + 4) % 5 * 2], *right = &parity[(x + 1) % 5 * 2];
    effect[2 * x] = SHARE_XOR(left[0], keccak_rotate_left(right[1], 1));
    effect[2 * x + 1] = SHARE_XOR(left[1], right[0]);
  }
}

// One word of lane (x, y) after theta, rho and pi.
MASKED_INLINE uint32_t keccak_moved(const uint32_t* state, const uint32_t effect[10], int x, int y,
                                    int half) {
  const int column = (x + 3 * y) % 5, distance = KECCAK_RHO[column + 5 * x];
  const int w = 2 * column + (half ^ distance % 2);
  return keccak_rotate_left(SHARE_XOR(state[10 * x + w], effect[w]), (distance + 1 - half) / 2);
}

// The same pointer. Without this a compiler keeps the 50 words that theta read, and spills them.
MASKED_INLINE const uint32_t* keccak_reloaded(const uint32_t* state) {
  __asm__ volatile("" : "+r"(state));
  return state;
}

// A round without iota, and with no masking.
MASKED_ROUTINE void public_keccak_round(uint32_t* next, const uint32_t* state) {
  uint32_t effect[10];
  keccak_theta(effect, state);
  state = keccak_reloaded(state);
  MASKED_UNROLL for (int row = 0; row < 10; row++) {
    uint32_t b[5];
    MASKED_UNROLL for (int x = 0; x < 5; x++) {
      b[x] = keccak_moved(state, effect, x, row / 2, row % 2);
    }
    MASKED_UNROLL for (int x = 0; x < 5; x++) {
      next[row / 2 * 10 + 2 * x + row % 2] = b[x] ^ (~b[(x + 1) % 5] & b[(x + 2) % 5]);
    }
  }
}

MASKED_ROUTINE void public_keccak(uint32_t state[KECCAK_WORDS]) {
  uint32_t other[KECCAK_WORDS], *from = state, *to = other;
  for (int round = 0; round < KECCAK_ROUNDS; round++) {
    uint32_t* const next = to;
    public_keccak_round(next, from);
    next[0] ^= KECCAK_IOTA[round][0];
    next[1] ^= KECCAK_IOTA[round][1];
    to = from;
    from = next;
  }
}

// Theta, rho and pi on one share.
MASKED_ROUTINE void share_keccak_linear(uint32_t* moved, const uint32_t* state) {
  uint32_t effect[10];
  keccak_theta(effect, state);
  state = keccak_reloaded(state);
  MASKED_UNROLL for (int y = 0; y < 5; y++) {
    MASKED_UNROLL for (int w = 0; w < 10; w++) {
      moved[10 * y + w] = keccak_moved(state, effect, w / 2, y, w % 2);
    }
  }
}

MASKED_ROUTINE void masked_keccak_chi(masked_keccak_state* state, const masked_keccak_state* moved,
                                      masked_randomness* randomness) {
  for (int row = 0; row < KECCAK_WORDS; row += 10) {
    MASKED_UNROLL for (int half = 0; half < 2; half++) {
      masked_word b[5];
      MASKED_UNROLL for (int x = 0; x < 5; x++) {
        MASKED_FOR_EACH_SHARE(i) { b[x].share[i] = moved->share[i][row + 2 * x + half]; }
      }
      MASKED_UNROLL for (int x = 0; x < 5; x++) {
        const masked_word product = masked_and_not(b[(x + 2) % 5], b[(x + 1) % 5], randomness);
        const masked_word sum = masked_xor(product, b[x]);
        MASKED_FOR_EACH_SHARE(i) { state->share[i][row + 2 * x + half] = sum.share[i]; }
      }
    }
  }
}

// PINI; takes 1,200 ANDs.
MASKED_ROUTINE void masked_keccak(masked_keccak_state* state, masked_randomness* randomness) {
  masked_keccak_state moved;
  for (int round = 0; round < KECCAK_ROUNDS; round++) {
    MASKED_FOR_EACH_SHARE(i) { share_keccak_linear(moved.share[i], state->share[i]); }
    masked_keccak_chi(state, &moved, randomness);
    state->share[0][0] = SHARE_XOR(state->share[0][0], KECCAK_IOTA[round][0]);
    state->share[0][1] = SHARE_XOR(state->share[0][1], KECCAK_IOTA[round][1]);
  }
}

#endif  // LEAKLAB_KECCAK_H_

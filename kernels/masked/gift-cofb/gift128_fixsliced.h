// GIFT-128, fix-sliced and masked.
//
// PermBits on slice 3 rotates and inverts the digits of each lane's number (see swap.h), and five
// of them change nothing. So slice 3 stays where it is, and the others and the round keys move to
// meet it. The idea is from A. Adomnicai, Z. Najm and T. Peyrin, "Fixslicing: A New GIFT
// Representation", TCHES 2020(3).

#ifndef LEAKLAB_GIFT128_FIXSLICED_H_
#define LEAKLAB_GIFT128_FIXSLICED_H_

#include <stdint.h>

#include "gift128_steps.h"

enum { GIFT_PHASES = 5 };

// After the round of each phase, the lanes' digits are rotated this far, and these are inverted.
#define GIFT_PLACES(phase) ((2 * (phase) + 2) % LANE_DIGITS)
#define GIFT_INVERTED(phase) ((GIFT_PASSED(phase) ^ GIFT_PASSED(phase) >> LANE_DIGITS) & 31)
#define GIFT_PASSED(phase) ((4u << 2 * (phase)) - 1)  // two more digits a round, wrapping around

typedef struct {
  masked_word into_slice1, into_slice2;
} gift_round_key;

typedef gift_round_key gift_key[GIFT_ROUNDS];

#define GIFT_CONSTANT(lfsr, phase)                                 \
  (ROTATE_DIGITS(lfsr, GIFT_PLACES(phase), GIFT_INVERTED(phase)) | \
   1u << (31 ^ GIFT_INVERTED(phase)))
#define GIFT_CONSTANTS(a, b, c, d, e)                                                 \
  GIFT_CONSTANT(a, 0), GIFT_CONSTANT(b, 1), GIFT_CONSTANT(c, 2), GIFT_CONSTANT(d, 3), \
      GIFT_CONSTANT(e, 4)

static const uint32_t gift_constants[GIFT_ROUNDS] = {GIFT_COUNTERS(GIFT_CONSTANTS)};

// Moves one share of a round's two keys to where the slices are after the round of `phase`.
MASKED_INLINE void gift_move_keys(uint32_t* u, uint32_t* v, int phase) {
  if (GIFT_PLACES(phase) == 0) return;
#if defined(LEAKLAB_EXT_GIFT)
  *u = gift_key_reorg(*u, phase);
  *v = gift_key_reorg(*v, phase);
#elif defined(LEAKLAB_EXT_ZBKB)
  MASKED_UNROLL for (int later = phase + 1; later < GIFT_PHASES; later++) {
    *u = gift_permute_slice(*u, 0);
    *v = gift_permute_slice(*v, 0);
  }
#else
  share_rotate_digits(u, v, GIFT_PLACES(phase), GIFT_INVERTED(phase));
#endif
}

// key.updfix makes a round's keys from those of ten rounds before, where they have been moved.
#ifdef LEAKLAB_EXT_GIFT
enum { GIFT_MOVED_ROUNDS = 10 };
#else
enum { GIFT_MOVED_ROUNDS = GIFT_ROUNDS };
#endif

// The key schedule is linear, so this expands each share by itself.
static __attribute__((noinline)) void gift_set_key(gift_key rounds,
                                                   const masked_word key[GIFT_WORDS]) {
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    uint32_t k0 = key[0].share[i], k1 = key[1].share[i], k2 = key[2].share[i], k3 = key[3].share[i];
    for (gift_round_key* next = rounds; next < rounds + GIFT_MOVED_ROUNDS; next += GIFT_PHASES) {
      MASKED_UNROLL for (int phase = 0; phase < GIFT_PHASES; phase++) {
        uint32_t u = k1, v = k3;
        gift_move_keys(&u, &v, phase);
        next[phase].into_slice2.share[i] = u;
        next[phase].into_slice1.share[i] = v;
#ifdef LEAKLAB_EXT_GIFT
        MASKED_UNROLL for (int later = GIFT_MOVED_ROUNDS; later < GIFT_ROUNDS;
                           later += GIFT_MOVED_ROUNDS) {
          const uint32_t earlier = u;
          next[phase + later].into_slice2.share[i] = u = gift_key_updfix(v, 2 * phase + 1);
          next[phase + later].into_slice1.share[i] = v = gift_key_updfix(earlier, 2 * phase);
        }
#endif
        const uint32_t updated = gift_update_key(k3);
        k3 = k2, k2 = k1, k1 = k0, k0 = updated;
      }
    }
  }
}

// Rotates every field of 4, 8 or 16 lanes right.
MASKED_INLINE masked_word gift_rotate_fields(masked_word x, int width, int bits) {
#ifdef LEAKLAB_EXT_GIFT
  MASKED_FOR_EACH_SHARE(i) {
    x.share[i] = width == 4   ? gift_rori_n(x.share[i], bits % 4)
                 : width == 8 ? gift_rori_b(x.share[i], bits % 8)
                              : gift_rori_h(x.share[i], bits);
  }
  return x;
#else
  return masked_rotate_fields(x, width, bits);
#endif
}

// Exchanges each lane under `mask` with the one above it.
MASKED_INLINE masked_word gift_swap_neighbours(masked_word x, uint32_t mask) {
#ifdef LEAKLAB_EXT_GIFT
  MASKED_FOR_EACH_SHARE(i) { x.share[i] = gift_swapmove(x.share[i], mask, 1); }
  return x;
#else
  return mask == MASKED_EVEN_BITS ? masked_rotate_fields(x, 2, 1) : masked_swap_within(x, mask, 1);
#endif
}

// What remains of PermBits is a left rotation by 1 to 3 `bytes`, seen through the phase's digits.
MASKED_INLINE masked_word gift_perm_bits(masked_word slice, int bytes, int phase) {
  switch (phase) {
    case 0:
      return gift_rotate_fields(slice, 4, bytes);
    case 1:
      return gift_rotate_fields(slice, 16, 4 * bytes);
    case 2:
      slice = gift_swap_neighbours(slice, bytes == 1   ? 0x00005555u
                                          : bytes == 2 ? MASKED_EVEN_BITS
                                                       : 0x55550000u);
      if (bytes == 2) return slice;
      return masked_rotate_fields(slice, 32, 16);
    case 3:
      return gift_rotate_fields(slice, 8, 8 - 2 * bytes);
    default:
      return masked_rotate_fields(slice, 32, 32 - 8 * bytes);
  }
}

// Encrypts in place. Takes 4 random words at two shares, and otherwise 160 for each pair of shares.
static __attribute__((noinline)) void gift_encrypt(masked_word block[GIFT_WORDS],
                                                   const gift_key rounds,
                                                   masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  masked_word s[GIFT_WORDS];
  MASKED_UNROLL for (int b = 0; b < GIFT_WORDS; b++) { s[b] = masked_uniform(block[b], &fresh); }
  for (int first = 0; first < GIFT_ROUNDS; first += GIFT_PHASES) {
    MASKED_UNROLL for (int phase = 0; phase < GIFT_PHASES; phase++) {
      gift_sub_cells(s, &fresh);
      MASKED_UNROLL for (int b = 0; b < 3; b++) { s[b] = gift_perm_bits(s[b], b + 1, phase); }
      s[1] = masked_xor(s[1], rounds[first + phase].into_slice1);
      s[2] = masked_xor(s[2], rounds[first + phase].into_slice2);
      s[3] = masked_xor_public(s[3], gift_constants[first + phase]);
    }
  }
  MASKED_UNROLL for (int b = 0; b < GIFT_WORDS; b++) { block[b] = s[b]; }
  *randomness = fresh;
}

#endif  // LEAKLAB_GIFT128_FIXSLICED_H_

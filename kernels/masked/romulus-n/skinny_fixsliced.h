// Skinny-128-384+, fix-sliced and masked, by the linear instructions of Romulus's extension.
//
// The state stays in slices. Slice k has bits k and k + 4 of each cell side by side: column c in
// byte c, and the top row in each byte's top two bits. ShiftRows is left undone, so MixColumns and
// the round keys move to meet the cells, which are back in place after eight rounds. The idea is
// from A. Adomnicai and T. Peyrin, "Fixslicing AES-like Ciphers", TCHES 2021(1).

#ifndef LEAKLAB_SKINNY_FIXSLICED_H_
#define LEAKLAB_SKINNY_FIXSLICED_H_

#include <stdint.h>

#include "skinny_steps.h"

enum { SKINNY_PHASES = 8, SKINNY_MIXINGS = 4, SKINNY_SWAP_NEIGHBOURS = 0, SKINNY_PAIR_UP_BITS = 7 };

typedef struct {
  uint32_t slice[SKINNY_WORDS];
} skinny_slices;

// What each round adds to the slices. The tweak includes the round constants.
typedef struct {
  struct {
    skinny_slices tweak, key[LEAKLAB_SHARES];
  } rounds[SKINNY_ROUNDS];
} skinny_tweakey;

// The constants go into column 0 of rows 0 to 2. Nibble p of each number is that cell's pair of
// lanes in phase p.
#define SKINNY_LANE(row, phase) \
  (2 * (((row) == 0 ? 0x25cbad43u : (row) == 1 ? 0x5cbad432u : 0x87690fe1u) >> 4 * (phase) & 0xf))
#define SKINNY_CONSTANT_SLICE(lfsr, phase, k)                                                    \
  ((lfsr >> k & 1u) << SKINNY_LANE(0, phase) | (lfsr >> (4 + k) & 1u) << SKINNY_LANE(1, phase) | \
   (uint32_t)(k == 1) << SKINNY_LANE(2, phase))
#define SKINNY_CONSTANT(lfsr, phase)                                             \
  {SKINNY_CONSTANT_SLICE(lfsr, phase, 0), SKINNY_CONSTANT_SLICE(lfsr, phase, 1), \
   SKINNY_CONSTANT_SLICE(lfsr, phase, 2), SKINNY_CONSTANT_SLICE(lfsr, phase, 3)}
#define SKINNY_CONSTANTS(a, b, c, d, e, f, g, h)                                              \
  SKINNY_CONSTANT(a, 0), SKINNY_CONSTANT(b, 1), SKINNY_CONSTANT(c, 2), SKINNY_CONSTANT(d, 3), \
      SKINNY_CONSTANT(e, 4), SKINNY_CONSTANT(f, 5), SKINNY_CONSTANT(g, 6), SKINNY_CONSTANT(h, 7)

static const uint32_t skinny_constants[SKINNY_ROUNDS][SKINNY_WORDS] = {
    SKINNY_CONSTANTS(0x01, 0x03, 0x07, 0x0f, 0x1f, 0x3e, 0x3d, 0x3b),
    SKINNY_CONSTANTS(0x37, 0x2f, 0x1e, 0x3c, 0x39, 0x33, 0x27, 0x0e),
    SKINNY_CONSTANTS(0x1d, 0x3a, 0x35, 0x2b, 0x16, 0x2c, 0x18, 0x30),
    SKINNY_CONSTANTS(0x21, 0x02, 0x05, 0x0b, 0x17, 0x2e, 0x1c, 0x38),
    SKINNY_CONSTANTS(0x31, 0x23, 0x06, 0x0d, 0x1b, 0x36, 0x2d, 0x1a),
};

MASKED_INLINE void skinny_swap(uint32_t* x, uint32_t* y, int step) {
  const uint32_t new_x = romulus_swapmove_x(*x, *y, step);
  *y = romulus_swapmove_y(*x, *y, step);
  *x = new_x;
}

MASKED_INLINE void skinny_regroup(masked_word* first, masked_word* second) {
  MASKED_FOR_EACH_SHARE(i) {
    skinny_swap(&first->share[i], &second->share[i], SKINNY_SWAP_NEIGHBOURS);
  }
}

// Exchanges the number of a row with that of a pair of bits in its bytes. It is its own inverse.
MASKED_INLINE void skinny_transpose(uint32_t rows[SKINNY_WORDS]) {
  int step = 1;
  MASKED_UNROLL for (int upper = 0; upper < SKINNY_WORDS; upper++) {
    MASKED_UNROLL for (int lower = upper + 1; lower < SKINNY_WORDS; lower++) {
      skinny_swap(&rows[lower], &rows[upper], step++);
    }
  }
}

// Orders the bits of each byte 0 4 2 6 1 5 3 7, or back again.
MASKED_INLINE uint32_t skinny_pair_up(uint32_t row) {
  return romulus_swapmove_x(row, 0, SKINNY_PAIR_UP_BITS);
}

MASKED_INLINE skinny_slices skinny_to_slices(uint32_t row0, uint32_t row1, uint32_t row2,
                                             uint32_t row3) {
  uint32_t rows[SKINNY_WORDS] = {row0, row1, row2, row3};
  MASKED_UNROLL for (int r = 0; r < SKINNY_WORDS; r++) rows[r] = skinny_pair_up(rows[r]);
  skinny_transpose(rows);
  return (skinny_slices){{rows[3], rows[1], rows[2], rows[0]}};
}

// Moves the half of a tweakey that a round uses to where the state's top rows are.
MASKED_INLINE uint32_t skinny_place(uint32_t slice, int phase) {
  switch (phase) {
    case 0:
      return SHARE_AND(slice, 0xf0f0f0f0u);
    case 1:
      return romulus_tkupd_0(slice, 0);
    case 2:
      return romulus_tkupd_1(slice, 0);
    case 3:
      return romulus_tkupd_1(slice, 1);
    case 4:
      return romulus_tkupd_0(slice, 1);
    case 5:
      return romulus_tkupd_0(slice, 2);
    case 6:
      return romulus_tkupd_1(slice, 2);
    default:
      return romulus_tkupd_1(slice, 3);
  }
}

// TK2 or TK3 in a round of `phase`, from that of the round before. Each value serves two rounds, so
// this runs the permutation twice and the LFSR on all cells, but only before the odd ones.
MASKED_INLINE skinny_slices skinny_update(skinny_slices tk, int lane, int phase) {
  if (phase % 2 == 0) return tk;
  MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) tk.slice[k] = romulus_permtk(tk.slice[k], 0);
  const uint32_t* x = tk.slice;
  if (lane == SKINNY_TK2) return (skinny_slices){{romulus_lfsr2(x[3], x[1]), x[0], x[1], x[2]}};
  return (skinny_slices){{x[1], x[2], x[3], romulus_lfsr3(x[0], x[2])}};
}

static __attribute__((noinline)) void skinny_set_tweak(skinny_tweakey* tweakey,
                                                       const uint32_t tk2[SKINNY_WORDS]) {
  skinny_slices tk = skinny_to_slices(tk2[0], tk2[1], tk2[2], tk2[3]);
  for (int first = 0; first < SKINNY_ROUNDS; first += SKINNY_PHASES) {
    MASKED_UNROLL for (int phase = 0; phase < SKINNY_PHASES; phase++) {
      tk = skinny_update(tk, SKINNY_TK2, phase);
      MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) {
        tweakey->rounds[first + phase].tweak.slice[k] =
            skinny_place(tk.slice[k], phase) ^ skinny_constants[first + phase][k];
      }
    }
  }
}

// The schedule is linear, so this expands each share by itself. `tk3` is laid out for masked_load.
static __attribute__((noinline)) void skinny_set_key(skinny_tweakey* tweakey, const uint32_t* tk3) {
  for (int i = 0; i < LEAKLAB_SHARES; i++, tk3 += SKINNY_WORDS) {
    skinny_slices tk = skinny_to_slices(tk3[0], tk3[1], tk3[2], tk3[3]);
    for (int first = 0; first < SKINNY_ROUNDS; first += SKINNY_PHASES) {
      MASKED_UNROLL for (int phase = 0; phase < SKINNY_PHASES; phase++) {
        tk = skinny_update(tk, SKINNY_TK3, phase);
        MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) {
          tweakey->rounds[first + phase].key[i].slice[k] = skinny_place(tk.slice[k], phase);
        }
      }
    }
  }
}

// TK1 has no LFSR, and its half that is not zero serves the even rounds.
MASKED_INLINE void skinny_expand_tk1(skinny_slices even_rounds[SKINNY_TK1_PERIOD / 2],
                                     skinny_rows tk1) {
  const skinny_slices tk = skinny_to_slices(tk1.upper, tk1.lower, 0, 0);
  MASKED_UNROLL for (int turn = 0; turn < SKINNY_TK1_PERIOD / 2; turn++) {
    MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) {
      const uint32_t slice = turn ? romulus_permtk(tk.slice[k], turn - 1) : tk.slice[k];
      even_rounds[turn].slice[k] = skinny_place(slice, 2 * turn % SKINNY_PHASES);
    }
  }
}

static __attribute__((noinline)) void skinny_encrypt(masked_word block[SKINNY_WORDS],
                                                     const skinny_tweakey* tweakey, skinny_rows tk1,
                                                     masked_randomness* randomness) {
  skinny_slices even_rounds[SKINNY_TK1_PERIOD / 2];
  skinny_expand_tk1(even_rounds, tk1);

  masked_randomness fresh = *randomness;
  masked_word s[SKINNY_WORDS];
  MASKED_UNROLL for (int w = 0; w < SKINNY_WORDS; w++) { s[w] = masked_uniform(block[w], &fresh); }
  MASKED_FOR_EACH_SHARE(i) {
    const skinny_slices share =
        skinny_to_slices(s[0].share[i], s[1].share[i], s[2].share[i], s[3].share[i]);
    MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) s[k].share[i] = share.slice[k];
  }
  for (unsigned first = 0; first < SKINNY_ROUNDS; first += SKINNY_MIXINGS) {
    const skinny_slices* counters = &even_rounds[first % SKINNY_TK1_PERIOD / 2];
    MASKED_UNROLL for (int phase = 0; phase < SKINNY_MIXINGS; phase++) {
      skinny_sbox(s, ~MASKED_EVEN_BITS, &fresh);
      MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) {
        uint32_t tweak = tweakey->rounds[first + phase].tweak.slice[k];
        if (phase % 2 == 0) tweak ^= counters[phase / 2].slice[k];
        s[k] = masked_xor_public(s[k], tweak);
      }
      MASKED_FOR_EACH_SHARE(i) {
        MASKED_UNROLL for (int k = 0; k < SKINNY_WORDS; k++) {
          const uint32_t key = tweakey->rounds[first + phase].key[i].slice[k];
          s[k].share[i] = romulus_mixcolumns(SHARE_XOR(s[k].share[i], key), phase);
        }
      }
    }
  }
  MASKED_FOR_EACH_SHARE(i) {
    uint32_t rows[SKINNY_WORDS] = {s[3].share[i], s[1].share[i], s[2].share[i], s[0].share[i]};
    skinny_transpose(rows);
    MASKED_UNROLL for (int r = 0; r < SKINNY_WORDS; r++) block[r].share[i] =
        skinny_pair_up(rows[r]);
  }
  *randomness = fresh;
}

#endif  // LEAKLAB_SKINNY_FIXSLICED_H_

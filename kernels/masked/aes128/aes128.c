// AES-128 encryption of one block (FIPS 197), bit-sliced and masked, key schedule included.
//
// The state and the round key are each four words. Byte `row` of word b holds bit b of that row's
// four columns in its low nibble, and bit b + 4 in its high nibble:
//
//   bit 8 * row + 4 * half + column of word b  =  bit b + 4 * half of the byte at (row, column)
//
// The linear layers thus work on two bit planes at once. For the S-box, the state and the key trade
// nibbles to form eight slices of 32 lanes, so one evaluation a round serves SubBytes and SubWord.

#include <stdint.h>

#include "masked.h"
#include "sbox.h"
#include "swap.h"

enum { ROUNDS = 10, BLOCK_WORDS = 4, ROW_BITS = 8, NIBBLE_BITS = 4 };

#define FOR_EACH_WORD(w) MASKED_UNROLL for (int w = 0; w < BLOCK_WORDS; w++)

// Selects the same columns, given as one bit each, in every nibble of a word.
#define COLUMNS(set) (0x11111111u * (set))
#define LOW_NIBBLES 0x0f0f0f0fu

typedef struct {
  masked_word word[BLOCK_WORDS];
} block;

// Exchanges the bits of *low under `mask` with the bits of *high under `mask << distance`.
MASKED_INLINE void swap_between(masked_word* high, masked_word* low, uint32_t mask, int distance) {
  const masked_word difference =
      masked_and_public(masked_xor(masked_shift_right(*high, distance), *low), mask);
  *low = masked_xor(*low, difference);
  *high = masked_xor(*high, masked_shift_left(difference, distance));
}

// Converts four little-endian columns to the sliced layout, or back: it is its own inverse.
MASKED_INLINE void transpose(block* x) {
  swap_between(&x->word[0], &x->word[1], 0x55555555u, 1);
  swap_between(&x->word[2], &x->word[3], 0x55555555u, 1);
  swap_between(&x->word[0], &x->word[2], 0x33333333u, 2);
  swap_between(&x->word[1], &x->word[3], 0x33333333u, 2);
}

MASKED_INLINE void load_block(block* x, const uint32_t* buffer) {
  FOR_EACH_WORD(w) { x->word[w] = masked_load(buffer, BLOCK_WORDS, w); }
  transpose(x);
}

MASKED_INLINE void store_block(uint32_t* buffer, block* x) {
  transpose(x);
  FOR_EACH_WORD(w) { masked_store(buffer, BLOCK_WORDS, w, x->word[w]); }
}

// Applies the S-box to every byte of both blocks.
MASKED_INLINE void sub_bytes(block* first, block* second, masked_randomness* randomness) {
  masked_word slice[SBOX_BITS];
  FOR_EACH_WORD(w) {
    slice[w] = first->word[w];
    slice[w + NIBBLE_BITS] = second->word[w];
    swap_between(&slice[w], &slice[w + NIBBLE_BITS], LOW_NIBBLES, NIBBLE_BITS);
  }
  sbox(slice, randomness);
  FOR_EACH_WORD(w) {
    swap_between(&slice[w], &slice[w + NIBBLE_BITS], LOW_NIBBLES, NIBBLE_BITS);
    first->word[w] = slice[w];
    second->word[w] = slice[w + NIBBLE_BITS];
  }
}

#ifdef LEAKLAB_EXT_ZBKB
// Adds to each nibble of x an entry of a linear table, whose index is below 8.
MASKED_INLINE masked_word add_looked_up(masked_word x, uint32_t table, masked_word indices) {
  MASKED_FOR_EACH_SHARE(i) {
    x.share[i] = SHARE_XOR(x.share[i], rv_xperm4(table, indices.share[i]));
  }
  return x;
}

// Exchanges the columns under `mask` with those that lie 1 or 2 further on.
MASKED_INLINE masked_word swap_columns(masked_word x, uint32_t mask, int distance) {
  const masked_word difference =
      masked_and_public(masked_xor(masked_shift_right(x, distance), x), mask);
  return add_looked_up(x, distance == 1 ? 0x00fc0030u : 0x0000fa50u, difference);
}

// Each column becomes the XOR of the columns up to it.
MASKED_INLINE masked_word sum_columns(masked_word x) {
  return add_looked_up(x, 0xa4682ce0u, masked_and_public(x, COLUMNS(0x7)));
}
#else
#define swap_columns masked_swap_within

MASKED_INLINE masked_word sum_columns(masked_word x) {
  x = masked_xor(x, masked_and_public(masked_shift_left(x, 1), COLUMNS(0xe)));
  return masked_xor(x, masked_and_public(masked_shift_left(x, 2), COLUMNS(0xc)));
}
#endif

// Row 2 swaps columns two apart. Rows 1 and 3 swap one such pair, and then neighbours.
MASKED_INLINE void shift_rows(block* state) {
  FOR_EACH_WORD(w) {
    state->word[w] = swap_columns(swap_columns(state->word[w], 0x22331100u, 2), 0x55005500u, 1);
  }
}

// Multiplies every byte by x modulo x^8 + x^4 + x^3 + x + 1.
MASKED_INLINE void xtime(block* x) {
  const masked_word bit7 =
      masked_and_public(masked_shift_right(x->word[3], NIBBLE_BITS), LOW_NIBBLES);
  const masked_word new_bit4 = masked_and_public(masked_xor(x->word[3], bit7), LOW_NIBBLES);
  x->word[3] = masked_xor(x->word[2], bit7);
  x->word[2] = x->word[1];
  x->word[1] = masked_xor(x->word[0], bit7);
  x->word[0] = masked_xor(masked_shift_left(new_bit4, NIBBLE_BITS), bit7);
}

// With pair[r] = s[r] ^ s[r + 1], row r becomes s[r + 1] ^ pair[r + 2] ^ xtime(pair[r]).
MASKED_INLINE void mix_columns(block* state) {
  block pair;
  FOR_EACH_WORD(w) {
    const masked_word next_row = masked_rotate_right(state->word[w], ROW_BITS);
    pair.word[w] = masked_xor(state->word[w], next_row);
    state->word[w] = masked_xor(next_row, masked_rotate_right(pair.word[w], 2 * ROW_BITS));
  }
  xtime(&pair);
  FOR_EACH_WORD(w) { state->word[w] = masked_xor(state->word[w], pair.word[w]); }
}

MASKED_INLINE void add_round_key(block* state, const block* round_key) {
  FOR_EACH_WORD(w) { state->word[w] = masked_xor(state->word[w], round_key->word[w]); }
}

// Steps the key schedule. `substituted` is the current round key after the S-box.
MASKED_INLINE void next_round_key(block* round_key, const block* substituted, uint32_t rcon) {
  FOR_EACH_WORD(w) {
    // Column 0 takes in RotWord(SubWord(column 3)) and the round constant's bits w and w + 4.
    const masked_word rotated = masked_rotate_right(substituted->word[w], ROW_BITS + 3);
    masked_word key = masked_xor(round_key->word[w], masked_and_public(rotated, COLUMNS(0x1)));
    key = masked_xor_public(key, (rcon >> w) & 0x11u);
    round_key->word[w] = sum_columns(key);
  }
}

MASKED_INLINE uint32_t next_rcon(uint32_t rcon) { return (rcon << 1) ^ (0x11bu & -(rcon >> 7)); }

// `key`, `plaintext` and `ciphertext` each hold share 0's 16 bytes, then share 1's, and so on.
// `randomness` holds 160 n (n - 1) words for n shares: 10 rounds of 32 AND gadgets.
void aes128(const uint32_t* key, const uint32_t* plaintext, const uint32_t* randomness,
            uint32_t* ciphertext) {
  masked_randomness fresh = {randomness};
  block round_key, state;
  load_block(&round_key, key);
  load_block(&state, plaintext);
  add_round_key(&state, &round_key);

  uint32_t rcon = 1;
  for (int round = 1; round <= ROUNDS; round++) {
    block substituted_key = round_key;
    sub_bytes(&state, &substituted_key, &fresh);
    if (!SPARES_REGISTERS) next_round_key(&round_key, &substituted_key, rcon);
    shift_rows(&state);
    if (round < ROUNDS) {
      mix_columns(&state);
    }
    if (SPARES_REGISTERS) next_round_key(&round_key, &substituted_key, rcon);
    add_round_key(&state, &round_key);
    rcon = next_rcon(rcon);
  }
  store_block(ciphertext, &state);
}

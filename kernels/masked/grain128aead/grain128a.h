// The generator of Grain-128AEADv2, masked.
//
// Both shift registers are four masked words, lowest bit first, and move 32 clocks at a time. The
// products of their taps are 19 masked_and_quick gadgets. Those are PINI, which matters because the
// operands are cut from the same words.

#ifndef LEAKLAB_GRAIN128A_H_
#define LEAKLAB_GRAIN128A_H_

#include "aead.h"

enum { GRAIN_WORDS = 4 };

typedef struct {
  masked_word lfsr[GRAIN_WORDS], nfsr[GRAIN_WORDS];
} grain_registers;

// As the specification names the taps.
#define S(bit) grain_tap(g->lfsr, bit)
#define B(bit) grain_tap(g->nfsr, bit)
#define TIMES(a, b) masked_and_quick(a, b, fresh)
#define ADD(term) sum = masked_xor(sum, term)

#ifdef LEAKLAB_EXT_GRAIN

// An instruction on words w + 1 and w, share by share: right if it is linear, or on one share.
#define TERMS(instruction, words, w, ...)                                                       \
  __extension__({                                                                               \
    masked_word terms_;                                                                         \
    MASKED_FOR_EACH_SHARE(i) {                                                                  \
      terms_.share[i] = instruction(words[(w) + 1].share[i], words[w].share[i], ##__VA_ARGS__); \
    }                                                                                           \
    terms_;                                                                                     \
  })

MASKED_INLINE masked_word grain_tap(const masked_word words[], int bit) {
  return bit % 32 ? TERMS(grain_extr, words, bit / 32, bit % 32) : words[bit / 32];
}

MASKED_INLINE masked_word grain_linear_feedback(const grain_registers* g) {
  masked_word sum = TERMS(grain_fln0, g->lfsr, 0);
  ADD(S(38)), ADD(TERMS(grain_fln2, g->lfsr, 2));
  return sum;
}

MASKED_INLINE masked_word grain_add_output_taps(masked_word sum, const grain_registers* g) {
  ADD(S(93)), ADD(TERMS(grain_hnn0, g->nfsr, 0));
  ADD(TERMS(grain_hnn1, g->nfsr, 1)), ADD(TERMS(grain_hnn2, g->nfsr, 2));
  return sum;
}

#else

MASKED_INLINE masked_word grain_tap(const masked_word words[], int bit) {
  return aead_bits_at(words, bit);
}

MASKED_INLINE masked_word grain_linear_feedback(const grain_registers* g) {
  masked_word sum = S(0);
  ADD(S(7)), ADD(S(38)), ADD(S(70)), ADD(S(81)), ADD(S(96));
  return sum;
}

MASKED_INLINE masked_word grain_add_output_taps(masked_word sum, const grain_registers* g) {
  ADD(S(93)), ADD(B(2)), ADD(B(15)), ADD(B(36)), ADD(B(45)), ADD(B(64)), ADD(B(73)), ADD(B(89));
  return sum;
}

#endif

#if defined(LEAKLAB_EXT_GRAIN) && LEAKLAB_SHARES == 1

MASKED_INLINE masked_word grain_nonlinear_feedback(const grain_registers* g,
                                                   masked_randomness* fresh) {
  masked_word sum = S(0);
  ADD(TERMS(grain_gnn0, g->nfsr, 0)), ADD(TERMS(grain_gnn1, g->nfsr, 1));
  ADD(TERMS(grain_gnn2, g->nfsr, 2));
  ADD(TIMES(B(3), B(67))), ADD(TIMES(B(27), B(59))), ADD(TIMES(B(61), B(65)));
  return sum;
}

#define S13_TIMES_S20 TERMS(grain_hln0, g->lfsr, 0)

#else

MASKED_INLINE masked_word grain_nonlinear_feedback(const grain_registers* g,
                                                   masked_randomness* fresh) {
  masked_word sum = S(0);
  ADD(B(0)), ADD(B(26)), ADD(B(56)), ADD(B(91)), ADD(B(96));
  ADD(TIMES(B(3), B(67))), ADD(TIMES(B(11), B(13))), ADD(TIMES(B(17), B(18)));
  ADD(TIMES(B(27), B(59))), ADD(TIMES(B(40), B(48))), ADD(TIMES(B(61), B(65)));
  ADD(TIMES(B(68), B(84)));
  ADD(TIMES(TIMES(B(22), B(24)), B(25)));
  ADD(TIMES(TIMES(B(70), B(78)), B(82)));
  ADD(TIMES(TIMES(TIMES(B(88), B(92)), B(93)), B(95)));
  return sum;
}

#define S13_TIMES_S20 TIMES(S(13), S(20))

#endif

MASKED_INLINE masked_word grain_pre_output(const grain_registers* g, masked_randomness* fresh) {
  const masked_word b95 = B(95);
  masked_word sum = TIMES(B(12), masked_xor(S(8), TIMES(b95, S(94))));
  ADD(TIMES(b95, S(42))), ADD(S13_TIMES_S20), ADD(TIMES(S(60), S(79)));
  return grain_add_output_taps(sum, g);
}

MASKED_INLINE void grain_shift_in(masked_word words[GRAIN_WORDS], masked_word last) {
  MASKED_UNROLL for (int w = 0; w < GRAIN_WORDS; w++) {
    words[w] = w + 1 < GRAIN_WORDS ? words[w + 1] : last;
  }
}

// 32 clocks, and their output.
static __attribute__((noinline)) void grain_advance(grain_registers* g, masked_word* output,
                                                    masked_randomness* randomness) {
  masked_randomness fresh = *randomness;
  const masked_word y = grain_pre_output(g, &fresh);
  grain_shift_in(g->nfsr, grain_nonlinear_feedback(g, &fresh));
  grain_shift_in(g->lfsr, grain_linear_feedback(g));
  *output = y;
  *randomness = fresh;
}

#endif  // LEAKLAB_GRAIN128A_H_

// X25519 of RFC 7748, in constant time.
//
// On one share it is the ladder as usually written. On two, the scalar's bits stay shared, the swap
// never joins them, both points have random coordinates, and the result comes out shared.

#include "field.h"
#include "ladder.h"
#include "masked.h"

#if LEAKLAB_SHARES == 2
#include "blinding.h"
#elif LEAKLAB_SHARES != 1
#error "X25519 is written for one or two shares"
#endif

// Bit t says whether step t swaps, which is whether bits t and t + 1 of the clamped scalar differ.
// That scalar is even, so no swap follows the last step.
static __attribute__((noinline)) void find_swaps(masked_word swaps[LIMBS], const uint32_t* scalar) {
  masked_word above = masked_public(0);
  for (int i = LIMBS; i-- > 0;) {
    masked_word limb = masked_load(scalar, LIMBS, i);
    if (i == LIMBS - 1) limb = masked_xor_public(masked_and_public(limb, (1u << 30) - 1), 1u << 30);
    if (i == 0) limb = masked_and_public(limb, ~7u);
    swaps[i] = masked_xor(masked_xor(limb, masked_shift_right(limb, 1)), above);
    above = masked_shift_left(limb, 31);
  }
}

// All buffers are word-aligned. `scalar` and `shared_secret` hold share 0's 32 bytes, then share
// 1's. Returns the first random word that it did not use.
const volatile uint32_t* x25519(const uint32_t* scalar, const uint32_t* point,
                                const uint32_t* randomness, uint32_t* shared_secret) {
  masked_randomness fresh = {randomness};
  masked_word swaps[LIMBS];
  projective pair[2];
  field u, inverse;
  find_swaps(swaps, scalar);
  FOR_EACH_LIMB(i) { u.limb[i] = i == LIMBS - 1 ? point[i] & LOW_31_BITS : point[i]; }
#if LEAKLAB_SHARES == 2
  const uint32_t kept = replace_small_order(&u);
#endif
  FOR_EACH_LIMB(i) {
    pair[0].x.limb[i] = pair[1].z.limb[i] = i == 0;
    pair[0].z.limb[i] = 0;
    pair[1].x.limb[i] = u.limb[i];
  }
#if LEAKLAB_SHARES == 2
  projective swapped[2];
  randomise(&pair[0], &fresh);
  randomise(&pair[1], &fresh);
#else
  projective* const swapped = pair;
#endif

  for (unsigned step = 255; step-- > 0;) {
    const masked_word condition = masked_shift_right(swaps[step / 32], step % 32);
    swap_points(swapped, pair, &condition, &fresh);
    ladder_step(pair, swapped, &u);
  }

  field_invert(&inverse, &pair[0].z);
#if LEAKLAB_SHARES == 2
  masked_word result[LIMBS];
  shared_quotient(result, &pair[0].x, &inverse, &fresh);
  FOR_EACH_LIMB(i) { masked_store(shared_secret, LIMBS, i, masked_and_public(result[i], kept)); }
#else
  field_multiply(&u, &pair[0].x, &inverse);
  field_reduce(&u, &u);
  FOR_EACH_LIMB(i) { shared_secret[i] = u.limb[i]; }
#endif
  return fresh.next;
}

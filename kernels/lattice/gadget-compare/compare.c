// 32 coefficients against their part of a ciphertext. The verdict stays shared.

#include <stdint.h>

#include "lattice.h"

void gadget_compare(const uint32_t* x, const uint16_t* expected, const uint32_t* randomness,
                    uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_word differs = masked_public(0);
  masked_compare(&differs, x, 32, 10, expected, &fresh);
  masked_store(z, 1, 0, masked_any(differs, &fresh));
}

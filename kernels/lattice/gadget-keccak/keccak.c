// The permutation, on a state in the standard's order of bytes.

#include "keccak.h"

#include <stdint.h>

void gadget_keccak(uint32_t* state, const uint32_t* randomness) {
  masked_randomness fresh = {randomness};
  masked_keccak_state lanes;
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    for (int w = 0; w < KECCAK_WORDS; w += 2) {
      uint32_t even = state[i * KECCAK_WORDS + w], odd = state[i * KECCAK_WORDS + w + 1];
      keccak_interleave(&even, &odd);
      lanes.share[i][w] = even;
      lanes.share[i][w + 1] = odd;
    }
  }
  masked_keccak(&lanes, &fresh);
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    keccak_read_lanes(state + i * KECCAK_WORDS, lanes.share[i], KECCAK_WORDS / 2);
  }
}

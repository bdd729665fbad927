// 32 coefficients from shares modulo q to Boolean shares.

#include <stdint.h>

#include "lattice.h"

void gadget_modq_a2b(const uint32_t* x, const uint32_t* randomness, uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_planes planes;
  masked_modq_to_planes(&planes, x, 32, &fresh);
  for (int bit = 0; bit < RESIDUE_BITS; bit++)
    masked_store(z, RESIDUE_BITS, bit, masked_plane(&planes, bit));
}

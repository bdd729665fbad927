// 32 bits of a message, as coefficients.

#include <stdint.h>

#include "lattice.h"

void gadget_decompress(const uint32_t* x, const uint32_t* randomness, const uint16_t* residues,
                       uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_residues masks = {residues};
  masked_decompress(z, 32, masked_load(x, 1, 0), &fresh, &masks);
}

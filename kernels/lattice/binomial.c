// 32 coefficients of noise, from 2 ETA shared bits each.

#include <stdint.h>

#include "lattice.h"

void gadget_binomial(const uint32_t* x, const uint32_t* randomness, const uint16_t* residues,
                     uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_residues masks = {residues};
  masked_binomial(z, 32, x, 2 * ETA, ETA, &fresh, &masks);
}

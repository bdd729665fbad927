// 32 coefficients from Boolean shares to shares modulo q. Word w of x has numbers w and w + 16.

#include <stdint.h>

#include "lattice.h"

void gadget_modq_b2a(const uint32_t* x, const uint32_t* randomness, const uint16_t* residues,
                     uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_residues masks = {residues};
  masked_planes planes;
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    for (int w = 0; w < 16; w++) planes.share[i][w] = *x++;
    share_transpose_pairs(planes.share[i]);
  }
  masked_planes_to_modq(z, 32, &planes, &fresh, &masks);
}

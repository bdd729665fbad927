// One residue in fresh shares.

#include <stdint.h>

#include "lattice.h"

void gadget_modq_refresh(const uint32_t* x, const uint16_t* residues, uint32_t* z) {
  masked_residues masks = {residues};
  masked_modq a;
  MASKED_FOR_EACH_SHARE(i) { a.share[i] = x[i]; }
  a = masked_modq_refresh(a, &masks);
  MASKED_FOR_EACH_SHARE(i) { z[i] = a.share[i]; }
}

// The product of two shared residues.

#include <stdint.h>

#include "lattice.h"

void gadget_modq_multiply(const uint32_t* x, const uint32_t* y, const uint16_t* residues,
                          uint32_t* z) {
  masked_residues masks = {residues};
  masked_modq a, b;
  MASKED_FOR_EACH_SHARE(i) { a.share[i] = x[i]; }
  MASKED_FOR_EACH_SHARE(i) { b.share[i] = y[i]; }
  const masked_modq c = masked_modq_multiply(a, b, &masks);
  MASKED_FOR_EACH_SHARE(i) { z[i] = c.share[i]; }
}

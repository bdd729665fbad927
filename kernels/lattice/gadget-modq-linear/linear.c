// One butterfly, which has each share-wise gadget modulo q.

#include <stdint.h>

#include "lattice.h"

void gadget_modq_linear(const uint32_t* x, const uint32_t* y, uint32_t* z) {
  masked_modq a, b;
  MASKED_FOR_EACH_SHARE(i) { a.share[i] = x[i]; }
  MASKED_FOR_EACH_SHARE(i) { b.share[i] = y[i]; }
  b = masked_modq_times(b, RESIDUE_FACTOR(17));
  const masked_modq sum = masked_modq_add(a, b), difference = masked_modq_subtract(a, b);
  MASKED_FOR_EACH_SHARE(i) {
    z[2 * i] = sum.share[i];
    z[2 * i + 1] = difference.share[i];
  }
}

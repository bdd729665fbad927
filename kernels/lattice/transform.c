// The NTT or its inverse, which the manifest names as TRANSFORM, on each share of a polynomial.

#include <stdint.h>

#include "lattice.h"

void gadget_transform(uint32_t* f) {
  for (int i = 0; i < LEAKLAB_SHARES; i++) TRANSFORM(f + i * NTT_COEFFICIENTS);
}

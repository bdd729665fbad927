// A shared polynomial times a public one, in the NTT's domain.

#include <stdint.h>

#include "lattice.h"

void gadget_basemul(const uint32_t* f, const uint32_t* g, uint32_t* h) {
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    share_multiply_ntts(h + i * NTT_COEFFICIENTS, f + i * NTT_COEFFICIENTS, g, 1);
  }
}

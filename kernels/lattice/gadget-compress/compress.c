// 32 coefficients compressed to 10 bits each.

#include <stdint.h>

#include "lattice.h"

enum { D = 10 };

void gadget_compress(const uint32_t* x, const uint32_t* randomness, uint32_t* z) {
  masked_randomness fresh = {randomness};
  masked_planes planes;
  masked_compress(&planes, x, 32, D, NULL, &fresh);
  for (int bit = 0; bit < D; bit++)
    masked_store(z, D, bit, masked_plane(&planes, MASKED_FRACTION_BITS + bit));
}

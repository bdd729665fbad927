// The permutation PHOTON-256, masked: photon_permute, on eight rows in a layout of its own. Four
// rows at a time pass through photon_from_nibbles on their way in, and photon_to_nibbles on their
// way out.

#ifndef LEAKLAB_PHOTON256_H_
#define LEAKLAB_PHOTON256_H_

#include "masked.h"

#if defined(LEAKLAB_EXT_ZBKB) && LEAKLAB_SHARES == 1
#include "photon256_nibbles.h"
#else
#include "photon256_planes.h"
#endif

#endif  // LEAKLAB_PHOTON256_H_

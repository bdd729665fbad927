// One function of FIPS 202, which the manifest chooses by RATE, SUFFIX and DIGEST_BYTES.

#include <stdint.h>

#include "sha3.h"

void gadget_hash(const uint8_t* message, size_t length, const uint32_t* randomness,
                 uint32_t* digest) {
  masked_randomness fresh = {randomness};
  masked_sponge sponge;
  masked_sponge_start(&sponge, RATE);
  masked_sponge_absorb(&sponge, message, length, length, &fresh);
  masked_sponge_finish(&sponge, SUFFIX);
  masked_sponge_squeeze_lanes(&sponge, digest, DIGEST_BYTES / 4, DIGEST_BYTES / 8, &fresh);
}

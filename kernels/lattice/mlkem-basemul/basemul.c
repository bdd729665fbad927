// Where a decryption first meets its key: the key times the ciphertext's u, in the NTT's domain.

#include <stdint.h>

#include "lattice.h"

enum { COEFFICIENTS = 16 };

MASKED_ROUTINE void multiply_share(uint32_t* product, const uint16_t* key, const uint32_t* u) {
  uint32_t widened[COEFFICIENTS];
  for (int j = 0; j < COEFFICIENTS; j++) widened[j] = key[j];
  share_multiply_first(product, widened, u, 1, COEFFICIENTS);
}

void mlkem_basemul(const uint16_t* key, const uint16_t* u, uint32_t* product) {
  uint32_t widened[COEFFICIENTS];
  for (int j = 0; j < COEFFICIENTS; j++) widened[j] = u[j];
  for (int i = 0; i < LEAKLAB_SHARES; i++) {
    multiply_share(product + i * COEFFICIENTS, key + i * COEFFICIENTS, widened);
  }
}

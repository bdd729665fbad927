// One row of Keccak's chi, masked. It is written as a library that knows nothing of the lab.
#pragma once

#include <stdint.h>

typedef struct {
  uint32_t share[2];
} masked_word;

// The firmware provides this.
uint32_t trng_read(void);

void masked_chi(masked_word out[5], const masked_word row[5]);

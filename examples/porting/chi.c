#include "chi.h"

// Keeps the compiler from regrouping the terms.
static inline uint32_t opaque(uint32_t word) {
  __asm__ volatile("" : "+r"(word));
  return word;
}

// a ^ (~b & c), with domain-oriented masking.
static masked_word toffoli(masked_word a, masked_word b, masked_word c) {
  const uint32_t fresh = trng_read();
  b.share[0] = ~b.share[0];
  for (int i = 0; i < 2; i++) {
    const uint32_t cross = opaque(opaque(b.share[i] & c.share[1 - i]) ^ fresh);
    a.share[i] ^= opaque(cross ^ opaque(b.share[i] & c.share[i]));
  }
  return a;
}

void masked_chi(masked_word out[5], const masked_word row[5]) {
  for (int x = 0; x < 5; x++) out[x] = toffoli(row[x], row[(x + 1) % 5], row[(x + 2) % 5]);
}

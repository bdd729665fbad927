// The library's own test. Its generator is good for nothing else.
#include "chi.h"

uint32_t trng_read(void) {
  static uint32_t state = 1;
  return state = state * 1664525 + 1013904223;
}

int main(void) {
  uint32_t row[5];
  masked_word in[5], out[5];
  for (int x = 0; x < 5; x++) {
    row[x] = trng_read();
    in[x].share[0] = trng_read();
    in[x].share[1] = in[x].share[0] ^ row[x];
  }
  masked_chi(out, in);
  int wrong = 0;
  for (int x = 0; x < 5; x++) {
    wrong +=
        (out[x].share[0] ^ out[x].share[1]) != (row[x] ^ (~row[(x + 1) % 5] & row[(x + 2) % 5]));
  }
  return wrong;
}

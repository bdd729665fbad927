// The NTT of [FIPS203], its inverse, and products in its domain. All are linear, and so work on one
// share at a time. Include lattice.h, which lists the papers, not this.

#ifndef LEAKLAB_LATTICE_NTT_H_
#define LEAKLAB_LATTICE_NTT_H_

#include "field.h"

enum { NTT_COEFFICIENTS = 256, NTT_INVERSE_OF_128 = 3303 };

// 17^BitRev7(i). Entry 0 has no use as such, and holds entry 1 divided by 128.
#define Z(zeta) RESIDUE_FACTOR(zeta)
static const uint32_t NTT_ZETAS[128] = {
    Z(1652), Z(1729), Z(2580), Z(3289), Z(2642), Z(630),  Z(1897), Z(848),  Z(1062), Z(1919),
    Z(193),  Z(797),  Z(2786), Z(3260), Z(569),  Z(1746), Z(296),  Z(2447), Z(1339), Z(1476),
    Z(3046), Z(56),   Z(2240), Z(1333), Z(1426), Z(2094), Z(535),  Z(2882), Z(2393), Z(2879),
    Z(1974), Z(821),  Z(289),  Z(331),  Z(3253), Z(1756), Z(1197), Z(2304), Z(2277), Z(2055),
    Z(650),  Z(1977), Z(2513), Z(632),  Z(2865), Z(33),   Z(1320), Z(1915), Z(2319), Z(1435),
    Z(807),  Z(452),  Z(1438), Z(2868), Z(1534), Z(2402), Z(2647), Z(2617), Z(1481), Z(648),
    Z(2474), Z(3110), Z(1227), Z(910),  Z(17),   Z(2761), Z(583),  Z(2649), Z(1637), Z(723),
    Z(2288), Z(1100), Z(1409), Z(2662), Z(3281), Z(233),  Z(756),  Z(2156), Z(3015), Z(3050),
    Z(1703), Z(1651), Z(2789), Z(1789), Z(1847), Z(952),  Z(1461), Z(2687), Z(939),  Z(2308),
    Z(2437), Z(2388), Z(733),  Z(2337), Z(268),  Z(641),  Z(1584), Z(2298), Z(2037), Z(3220),
    Z(375),  Z(2549), Z(2090), Z(1645), Z(1063), Z(319),  Z(2773), Z(757),  Z(2099), Z(561),
    Z(2466), Z(2594), Z(2804), Z(1092), Z(403),  Z(1026), Z(1143), Z(2150), Z(2775), Z(886),
    Z(1722), Z(1212), Z(1874), Z(1029), Z(2110), Z(2935), Z(885),  Z(2154)};
#undef Z

// Volatile, since a compiler that loads them ahead runs out of registers.
MASKED_INLINE uint32_t ntt_zeta(int index) { return ((const volatile uint32_t*)NTT_ZETAS)[index]; }

// Takes 2^layers coefficients, `step` apart, through that many layers in registers. `node` is the
// index of their first layer's zeta.
MASKED_INLINE void ntt_forward_layers(uint32_t* f, int step, int layers, int node) {
  uint32_t x[16];
  MASKED_UNROLL for (int j = 0; j < 1 << layers; j++) { x[j] = f[j * step]; }
  MASKED_UNROLL for (int layer = 0; layer < layers; layer++) {
    const int length = 1 << (layers - 1 - layer);
    MASKED_UNROLL for (int block = 0; block < 1 << layer; block++) {
      const uint32_t zeta = ntt_zeta((node << layer) + block);
      MASKED_UNROLL for (int j = 0; j < length; j++) {
        uint32_t *low = &x[2 * length * block + j], *high = low + length;
        const uint32_t t = residue_times(*high, zeta);
        *high = residue_subtract(*low, t, 1);
        *low = residue_add(*low, t);
      }
    }
  }
  MASKED_UNROLL for (int j = 0; j < 1 << layers; j++) { f[j * step] = x[j]; }
}

// The reverse. Coefficients double in each layer, and enter the last below bound * q. The root of
// the tree of zetas also divides by 128.
MASKED_INLINE void ntt_inverse_layers(uint32_t* f, int step, int layers, int node, uint32_t bound,
                                      int is_root) {
  uint32_t x[16];
  MASKED_UNROLL for (int j = 0; j < 1 << layers; j++) { x[j] = f[j * step]; }
  MASKED_UNROLL for (int layer = layers - 1; layer >= 0; layer--) {
    const int length = 1 << (layers - 1 - layer), is_last = is_root && layer == 0;
    MASKED_UNROLL for (int block = 0; block < 1 << layer; block++) {
      const uint32_t zeta = ntt_zeta(is_last ? 0 : ((node + 1) << layer) - 1 - block);
      MASKED_UNROLL for (int j = 0; j < length; j++) {
        uint32_t *low = &x[2 * length * block + j], *high = low + length;
        const uint32_t difference = residue_subtract(*high, *low, bound);
        *low = residue_add(*low, *high);
        *high = residue_times(difference, zeta);
        if (is_last) *low = residue_times(*low, RESIDUE_FACTOR(NTT_INVERSE_OF_128));
      }
    }
  }
  MASKED_UNROLL for (int j = 0; j < 1 << layers; j++) { f[j * step] = x[j]; }
}

MASKED_INLINE void ntt_forward(uint32_t* f) {
  for (int j = 0; j < 16; j++) ntt_forward_layers(f + j, 16, 4, 1);
  for (int j = 0; j < 32; j++) ntt_forward_layers(f + j / 2 * 16 + j % 2, 2, 3, 16 + j / 2);
}

// In place. Coefficients go in below 2 q, and come out below 9 q.
MASKED_ROUTINE void share_ntt(uint32_t f[NTT_COEFFICIENTS]) { ntt_forward(f); }

// The same for a public polynomial. As code of its own, it pays for no protection.
MASKED_ROUTINE void public_ntt(uint32_t f[NTT_COEFFICIENTS]) { ntt_forward(f); }

// In place. Coefficients go in below 2 q, and come out below q.
MASKED_ROUTINE void share_inverse_ntt(uint32_t f[NTT_COEFFICIENTS]) {
  for (int j = 0; j < 32; j++) ntt_inverse_layers(f + j / 2 * 16 + j % 2, 2, 3, 31 - j / 2, 8, 0);
  for (int j = 0; j < 16; j++) ntt_inverse_layers(f + j, 16, 4, 1, 128, 1);
}

// The first coefficients of share_multiply_ntts, in a multiple of 4.
MASKED_INLINE void share_multiply_first(uint32_t* h, const uint32_t* f, const uint32_t* g,
                                        int count, int coefficients) {
  for (int quad = 0; quad < coefficients / 4; quad++) {
    const uint32_t zeta = ntt_zeta(64 + quad);
    MASKED_UNROLL for (int pair = 0; pair < 2; pair++, f += 2, g += 2, h += 2) {
      uint32_t constant = 0, linear = 0, square = 0;
      MASKED_UNROLL for (int i = 0; i < count; i++) {
        const uint32_t f0 = f[i * NTT_COEFFICIENTS], f1 = f[i * NTT_COEFFICIENTS + 1];
        const uint32_t g0 = g[i * NTT_COEFFICIENTS], g1 = g[i * NTT_COEFFICIENTS + 1];
        constant = i ? residue_add(constant, residue_product(f0, g0)) : residue_product(f0, g0);
        linear = i ? residue_add(linear, residue_product(f0, g1)) : residue_product(f0, g1);
        linear = residue_add(linear, residue_product(f1, g0));
        square = i ? residue_add(square, residue_product(f1, g1)) : residue_product(f1, g1);
      }
      // X^2 is zeta in the first pair, and -zeta in the second.
      square = residue_times(residue_fold(square), zeta);
      h[0] = residue_fold(pair ? residue_subtract(constant, square, 1)
                               : residue_add(constant, square));
      h[1] = residue_fold(linear);
    }
  }
}

// h = the sum of `count` products f[i] g[i] in the NTT's domain, below 2 q. There may be up to 4.
// One factor must be below q, and the other below 2 q or as share_ntt leaves it.
MASKED_INLINE void share_multiply_ntts(uint32_t* h, const uint32_t* f, const uint32_t* g,
                                       int count) {
  share_multiply_first(h, f, g, count, NTT_COEFFICIENTS);
}

#endif  // LEAKLAB_LATTICE_NTT_H_

// The AES S-box as a masked circuit of 32 AND and 83 XOR or XNOR gates, from J. Boyar and
// R. Peralta, "A New Combinational Logic Minimization Technique with Applications to Cryptology",
// SEA 2010.

#ifndef LEAKLAB_AES128_SBOX_H_
#define LEAKLAB_AES128_SBOX_H_

#include "masked.h"

enum { SBOX_BITS = 8 };

// With AND-NOT, a quarter of the time would go to spills, so that build is tuned against them.
#define SPARES_REGISTERS (MASKED_HAS_BITMANIP && LEAKLAB_SHARES == 2)

// A wire that was computed long ago, and is the XOR of two that are at hand.
MASKED_INLINE masked_word again(masked_word wire, masked_word a, masked_word b) {
  return SPARES_REGISTERS ? masked_xor(a, b) : wire;
}

// Substitutes 32 bytes in place: slice[b] holds bit b of each.
//
// Wires have the paper's names, so x0 and s0 are the most significant bits. Gates are ordered to
// keep few wires live, because the shares do not all fit in registers.
MASKED_INLINE void sbox(masked_word slice[SBOX_BITS], masked_randomness* randomness) {
  const masked_word x0 = slice[7];
  const masked_word x1 = slice[6];
  const masked_word x2 = slice[5];
  const masked_word x3 = slice[4];
  const masked_word x4 = slice[3];
  const masked_word x5 = slice[2];
  const masked_word x6 = slice[1];
  const masked_word x7 = slice[0];

  const masked_word t0 = masked_xor(x1, x2);
  const masked_word y14 = masked_xor(x3, x5);
  const masked_word y13 = masked_xor(x0, x6);
  const masked_word y1 = masked_xor(t0, x7);
  const masked_word y4 = masked_xor(y1, x3);
  const masked_word y9 = masked_xor(x0, x3);
  const masked_word y12 = masked_xor(y13, y14);
  const masked_word t1 = masked_xor(x4, y12);
  const masked_word y15 = masked_xor(t1, x5);
  const masked_word y20 = masked_xor(t1, x1);
  const masked_word y10 = masked_xor(y15, t0);
  const masked_word y11 = masked_xor(y20, y9);
  const masked_word y17 = masked_xor(y10, y11);
  const masked_word y8 = masked_xor(x0, x5);
  const masked_word y16 = masked_xor(t0, y11);
  const masked_word t13 = masked_and(y14, y17, randomness);
  const masked_word y5 = masked_xor(y1, x6);
  const masked_word t12 = masked_and(y9, y11, randomness);
  const masked_word y2 = masked_xor(y1, x0);
  const masked_word y7 = masked_xor(x7, y11);
  const masked_word t8 = masked_and(y5, y1, randomness);
  const masked_word t10 = masked_and(y2, y7, randomness);
  const masked_word t14 = masked_xor(t13, t12);
  const masked_word y18 = masked_xor(x0, y16);
  const masked_word t7 = masked_and(y13, y16, randomness);
  const masked_word y21 = masked_xor(y13, y16);
  const masked_word t9 = masked_xor(t8, t7);
  const masked_word t11 = masked_xor(t10, t7);
  const masked_word t19 = masked_xor(t9, t14);
  const masked_word t15 = masked_and(y8, y10, randomness);
  const masked_word t16 = masked_xor(t15, t12);
  const masked_word t20 = masked_xor(t11, t16);
  const masked_word t24 = masked_xor(t20, y18);
  const masked_word t23 = masked_xor(t19, y21);
  const masked_word y19 = masked_xor(y10, y8);
  const masked_word y3 = masked_xor(y5, y8);
  const masked_word t5 = masked_and(y4, x7, randomness);
  const masked_word t2 = masked_and(y12, y15, randomness);
  const masked_word t6 = masked_xor(t5, t2);
  const masked_word y6 = masked_xor(y15, x7);
  const masked_word t3 = masked_and(y3, y6, randomness);
  const masked_word t4 = masked_xor(t3, t2);
  const masked_word t17 = masked_xor(t4, t14);
  const masked_word t21 = masked_xor(t17, y20);
  const masked_word t18 = masked_xor(t6, t16);
  const masked_word t22 = masked_xor(t18, y19);
  const masked_word t25 = masked_xor(t21, t22);
  const masked_word t26 = masked_and(t21, t23, randomness);
  const masked_word t30 = masked_xor(t23, t24);
  const masked_word t31 = masked_xor(t22, t26);
  const masked_word t32 = masked_and(t31, t30, randomness);
  const masked_word t33 = masked_xor(t32, t24);
  const masked_word t27 = masked_xor(t24, t26);
  const masked_word t35 = masked_xor(t27, t33);
  const masked_word t36 = masked_and(t24, t35, randomness);
  const masked_word t28 = masked_and(t25, t27, randomness);
  const masked_word t29 = masked_xor(t28, t22);
  const masked_word t38 = masked_xor(t27, t36);
  const masked_word z2 = masked_and(t33, x7, randomness);
  const masked_word t34 = masked_xor(t23, t33);
  const masked_word t37 = masked_xor(t36, t34);
  const masked_word z11 = masked_and(t33, y4, randomness);
  const masked_word t39 = masked_and(t29, t38, randomness);
  const masked_word z1 = masked_and(t37, y6, randomness);
  const masked_word t44 = masked_xor(t33, t37);
  const masked_word z9 = masked_and(t44, y12, randomness);
  const masked_word z0 = masked_and(t44, again(y15, x7, y6), randomness);
  const masked_word t42 = masked_xor(t29, t33);
  const masked_word t40 = masked_xor(t25, t39);
  const masked_word z15 = masked_and(t42, y9, randomness);
  const masked_word z10 = masked_and(t37, again(y3, y4, y12), randomness);
  const masked_word t41 = masked_xor(t40, t37);
  const masked_word t49 = masked_xor(z9, z10);
  const masked_word t47 = masked_xor(z10, z11);
  const masked_word z17 = masked_and(t41, y8, randomness);
  const masked_word t45 = masked_xor(t42, t41);
  const masked_word z8 = masked_and(t41, y10, randomness);
  const masked_word z16 = masked_and(t45, again(y14, y9, y8), randomness);
  const masked_word z6 = masked_and(t42, y11, randomness);
  const masked_word z7 = masked_and(t45, again(y17, y10, y11), randomness);
  const masked_word t52 = masked_xor(z7, z8);
  const masked_word t55 = masked_xor(z16, z17);
  const masked_word t54 = masked_xor(z6, z7);
  const masked_word z14 = masked_and(t29, y2, randomness);
  const masked_word t43 = masked_xor(t29, t40);
  const masked_word t46 = masked_xor(z15, z16);
  const masked_word z5 = masked_and(t29, y7, randomness);
  const masked_word z4 = masked_and(t40, y1, randomness);
  const masked_word z3 = masked_and(t43, again(y16, y7, y1), randomness);
  const masked_word t53 = masked_xor(z0, z3);
  const masked_word t59 = masked_xor(z3, t54);
  const masked_word z13 = masked_and(t40, y5, randomness);
  const masked_word z12 = masked_and(t43, again(y13, y2, y5), randomness);
  const masked_word t51 = masked_xor(z2, z5);
  const masked_word t48 = masked_xor(z5, z13);
  const masked_word t50 = masked_xor(z2, z12);
  const masked_word t58 = masked_xor(z4, t46);
  const masked_word t62 = masked_xor(t52, t58);
  const masked_word t63 = masked_xor(t49, t58);
  const masked_word t66 = masked_xor(z1, t63);
  const masked_word t57 = masked_xor(t50, t53);
  const masked_word s0 = masked_xor(t59, t63);
  const masked_word t61 = masked_xor(z14, t57);
  const masked_word s4 = masked_xor(t51, t66);
  const masked_word t60 = masked_xor(t46, t57);
  const masked_word t64 = masked_xor(z4, t59);
  const masked_word t65 = masked_xor(t61, t62);
  const masked_word t67 = masked_xor(t64, t65);
  const masked_word s3 = masked_xor(t53, t66);
  const masked_word t56 = masked_xor(z12, t48);
  const masked_word s7 = masked_not(masked_xor(t48, t60));
  const masked_word s6 = masked_not(masked_xor(t56, t62));
  const masked_word s5 = masked_xor(t47, t65);
  const masked_word s2 = masked_not(masked_xor(t55, t67));
  const masked_word s1 = masked_not(masked_xor(t64, s3));

  slice[7] = s0;
  slice[6] = s1;
  slice[5] = s2;
  slice[4] = s3;
  slice[3] = s4;
  slice[2] = s5;
  slice[1] = s6;
  slice[0] = s7;
}

#endif  // LEAKLAB_AES128_SBOX_H_

// AND, OR, refreshing and unmasking. Include masked.h, which lists the papers, not this.

#ifndef LEAKLAB_MASKED_LOGIC_H_
#define LEAKLAB_MASKED_LOGIC_H_

#include "word.h"

#define MASKED_AND_RANDOM_WORDS MASKED_PAIRS  // masked_and_not and masked_and_quick too
#define MASKED_OR_RANDOM_WORDS MASKED_PAIRS
#define MASKED_REFRESH_RANDOM_WORDS MASKED_PAIRS
#define MASKED_UNMASK_RANDOM_WORDS MASKED_PAIRS

// The cross term r ^ (a_i & b_j) of masked_and, as (~a_i & r) ^ (a_i & (b_j ^ r)). The bare
// product a_i & b_j depends on two share indices, so no intermediate may equal it.
MASKED_INLINE uint32_t masked_cross_term(uint32_t a_i, uint32_t b_j, uint32_t r) {
  const uint32_t blinded = SHARE_XOR(b_j, r);
  const uint32_t where_set = SHARE_AND(a_i, blinded);
  const uint32_t where_clear = SHARE_AND_NOT(r, a_i);
  return SHARE_XOR(where_clear, where_set);
}

// c = a & b, as c_i = (a_i & b_i) ^ XOR over j != i of (r_ij ^ (a_i & b_j)), with r_ij = r_ji.
//
// This is PINI1 of [CS20]. It is PINI, so a and b may be sharings that depend on each other.
// It takes n (n - 1) / 2 words from `randomness`, in the order r_01, r_02, ..., r_12, ...
//
// With AND-NOT, two shares take the short form of masked_and_not below: c_i = r ^ (a_i & b).
MASKED_INLINE masked_word masked_and(masked_word a, masked_word b, masked_randomness* randomness) {
  masked_word c;
#if MASKED_HAS_BITMANIP && LEAKLAB_SHARES == 2
  const uint32_t r = *randomness->next++;
  const uint32_t half_blinded = SHARE_XOR(b.share[0], r);
  const uint32_t blinded = SHARE_XOR(half_blinded, b.share[1]);
  MASKED_FOR_EACH_SHARE(i) {
    const uint32_t where_set = SHARE_AND(a.share[i], blinded);
    const uint32_t where_clear = SHARE_AND_NOT(r, a.share[i]);
    c.share[i] = SHARE_XOR(where_clear, where_set);
  }
#else
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_AND(a.share[i], b.share[i]); }
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_FOR_EACH_SHARE(j) {
      if (i < j) {
        const uint32_t r = *randomness->next++;
        const uint32_t z_ij = masked_cross_term(a.share[i], b.share[j], r);
        c.share[i] = SHARE_XOR(c.share[i], z_ij);
        const uint32_t z_ji = masked_cross_term(a.share[j], b.share[i], r);
        c.share[j] = SHARE_XOR(c.share[j], z_ji);
      }
    }
  }
#endif
  return c;
}

// c = ~a, in the one form that the compiler may see through: it shares and cancels complements,
// which are all that it finds between two opaque operations.
MASKED_INLINE masked_word masked_complement(masked_word a) {
  a.share[0] = ~a.share[0];
  return a;
}

// r ^ (a_i & ~b), as (a_i & blinded) ^ (a_i | r), given blinded = b ^ r.
MASKED_INLINE uint32_t masked_select(uint32_t a_i, uint32_t blinded, uint32_t r) {
  const uint32_t where_set = SHARE_AND(a_i, blinded);
  const uint32_t where_clear = SHARE_OR(a_i, r);
  return SHARE_XOR(where_clear, where_set);
}

// c = a & ~b, in fewer instructions than masked_and. PINI; takes n (n - 1) / 2 words.
//
// This is PINI1 of [CS20] with a_i | r in place of ~a_i & r, since RV32I has no AND-NOT. The two
// differ by a_i, which belongs to the same share index, so the proof carries over. The n - 1 extra
// terms a_i add up to the complement of b if n is even, and cancel if it is odd.
//
// Two shares have one cross term each, which absorbs a_i & b_i: c_i = r ^ (a_i & ~b). Every
// intermediate is then a function of a_i and one uniform word, r or b ^ r, and c_i is uniform.
MASKED_INLINE masked_word masked_and_not(masked_word a, masked_word b,
                                         masked_randomness* randomness) {
  masked_word c;
#if LEAKLAB_SHARES == 2
  const uint32_t r = *randomness->next++;
  const uint32_t half_blinded = SHARE_XOR(b.share[0], r);
  const uint32_t blinded = SHARE_XOR(half_blinded, b.share[1]);
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = masked_select(a.share[i], blinded, r); }
#elif LEAKLAB_SHARES == 1 && MASKED_HAS_BITMANIP
  (void)randomness;
  c.share[0] = SHARE_AND_NOT(a.share[0], b.share[0]);
#else
  if (LEAKLAB_SHARES % 2) {
    b = masked_complement(b);
  }
  MASKED_FOR_EACH_SHARE(i) { c.share[i] = SHARE_AND(a.share[i], b.share[i]); }
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_FOR_EACH_SHARE(j) {
      if (i < j) {
        const uint32_t r = *randomness->next++;
        const uint32_t z_ij = masked_select(a.share[i], SHARE_XOR(b.share[j], r), r);
        c.share[i] = SHARE_XOR(c.share[i], z_ij);
        const uint32_t z_ji = masked_select(a.share[j], SHARE_XOR(b.share[i], r), r);
        c.share[j] = SHARE_XOR(c.share[j], z_ji);
      }
    }
  }
#endif
  return c;
}

// c = a & b, by masked_and_not unless the core has AND-NOT. PINI; takes n (n - 1) / 2 words.
MASKED_INLINE masked_word masked_and_quick(masked_word a, masked_word b,
                                           masked_randomness* randomness) {
  if (MASKED_HAS_BITMANIP) return masked_and(a, b, randomness);
  return masked_and_not(a, masked_complement(b), randomness);
}

// c = a | b, as ~(~a & ~b). PINI; takes n (n - 1) / 2 words.
MASKED_INLINE masked_word masked_or(masked_word a, masked_word b, masked_randomness* randomness) {
  return masked_complement(masked_and_not(masked_complement(a), b, randomness));
}

// c = a, as c_i = a_i ^ XOR over j != i of r_ij, with r_ij = r_ji.
//
// This is the multiplication of [ISW03] by the constant 1. It is SNI [BBD16], and PINI too. It
// takes n (n - 1) / 2 words.
MASKED_INLINE masked_word masked_refresh(masked_word a, masked_randomness* randomness) {
  MASKED_FOR_EACH_SHARE(i) {
    MASKED_FOR_EACH_SHARE(j) {
      if (i < j) {
        const uint32_t r = *randomness->next++;
        a.share[i] = SHARE_XOR(a.share[i], r);
        a.share[j] = SHARE_XOR(a.share[j], r);
      }
    }
  }
  return a;
}

// The value of a, all 32 bits of which become public. Takes n (n - 1) / 2 words.
//
// A partial sum of a's own shares depends on several share indices, so they are refreshed first.
// Probes can then be simulated from the result and as many input shares, a notion of [BBE18] that
// the tests check up to four shares. Declassify the result, or a leakage test fires here.
MASKED_INLINE uint32_t masked_unmask(masked_word a, masked_randomness* randomness) {
  a = masked_refresh(a, randomness);
  uint32_t value = a.share[0];
  MASKED_FOR_EACH_SHARE(i) {
    if (i > 0) {
      value = SHARE_XOR(value, a.share[i]);
    }
  }
  return value;
}

#endif  // LEAKLAB_MASKED_LOGIC_H_

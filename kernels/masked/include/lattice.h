// Masking gadgets for lattice schemes: shares modulo q = 3329, for any count n = LEAKLAB_SHARES.
//
// Every gadget is PINI at order n - 1, so they compose freely with each other and with masked.h,
// which lists the papers that are missing below. No branch, division or address depends on a share
// or a mask. Masks modulo q come from a buffer that the caller fills, as with residue_draw.
//
// A buffer of shared coefficients holds share 0's, and each further share's `stride` words later.
// The conversions take 32 coefficients at a time.
//
//   [BDH21]   S. Bhasin, J.-P. D'Anvers, D. Heinz, T. Poeppelmann and M. Van Beirendonck,
//             "Attacking and Defending Masked Polynomial Comparison for Lattice-Based
//             Cryptography", TCHES 2021(3).
//   [FIPS203] NIST, "Module-Lattice-Based Key-Encapsulation Mechanism Standard", 2024.
//   [LKK19]   D. Lemire, O. Kaser and N. Kurz, "Faster Remainder by Direct Computation",
//             Software: Practice and Experience 49(6), 2019.
//   [SPOG19]  T. Schneider, C. Paglialonga, T. Oder and T. Gueneysu, "Efficiently Masking Binomial
//             Sampling at Arbitrary Orders for Lattice-Based Crypto", PKC 2019.

#ifndef LEAKLAB_LATTICE_H_
#define LEAKLAB_LATTICE_H_

#include "lattice/arithmetic.h"
#include "lattice/conversion.h"

// These would be wrong under another RESIDUE_MODULUS.
#if RESIDUE_MODULUS == 3329
#include "lattice/binomial.h"
#include "lattice/compression.h"
#include "lattice/ntt.h"
#endif

#endif  // LEAKLAB_LATTICE_H_

// Exact counting on a few polynomials in independent uniform bits and functions of the secrets.
#pragma once

#include "sim/prover/native/algebra.h"

namespace leaklab::prover {

enum Verdict : uint32_t { kUndecided, kProved, kLeak };

// A leak shows between the first trial of a group and `trial`. Under those, a single bit is 1 in
// ones[0] and in ones[1] of `cases` equally likely cases.
struct Decision {
  uint32_t verdict = kUndecided;
  uint32_t trial = 0;
  uint32_t ones[2] = {};
  uint32_t cases = 0;
};

// Between what some rows give in each case, under the two trials.
Decision leak_between(const std::vector<uint64_t>& first, const std::vector<uint64_t>& second,
                      uint32_t trial);

// A fresh bit that is in no product: cancel it from all rows but one, which then is pure noise.
void eliminate(std::vector<Polynomial>& rows, Variable fresh);

// Each variable of a rank above 0 must be uniform, and independent of the others and the secrets.
// With `by_shares`, it is also a proof if all that influences the rows lacks one share.
Decision count(const Algebra& algebra, std::vector<Polynomial>& rows, bool by_shares = false);

// Likewise. The rows' distribution is a function of these variables of rank 0 alone.
std::vector<Variable> influences_on(const Algebra& algebra, const std::vector<Polynomial>& rows);

}  // namespace leaklab::prover

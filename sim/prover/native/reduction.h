// Decides whether some bits together are independent of the secrets, from the highest rank down.
//
// Each step keeps the answer exactly. Once a single masked variable is left at the top rank, it is
// a fresh uniform bit and nothing below it needs a look. So the work seldom reaches further back
// than the last gadget.
#pragma once

#include <functional>
#include <optional>

#include "sim/prover/native/counting.h"

namespace leaklab::prover {

// The ranks whose bits were taken as fresh, and the residues that were left. Given the secrets, two
// observations that took no rank in common are independent of each other. Absent if the work did
// not reach rank 0.
using Ranks = std::optional<std::vector<uint32_t>>;

// Another method, for the rows that are left. In those, the variables from the ceiling's rank up
// are uniform, and independent of each other and of the rest.
struct Remainder {
  std::function<bool(Variable)> takes_over_at;
  std::function<Decision(const std::vector<Polynomial>& rows, uint32_t ceiling)> decide;
};

// With `taken`, it goes on to rank 0 even where a missing share would end the work. It gives up
// on what is not linear in the seeds, since that is a cipher's output.
Decision reduce(Algebra& algebra, std::vector<Polynomial> rows, uint32_t seed_ranks, Ranks* taken,
                const Remainder* remainder = nullptr);

}  // namespace leaklab::prover

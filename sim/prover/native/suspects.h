// Looks in large sets of bits for a few whose XOR seems to be a function of the secrets alone.
//
// It tries the circuit on random inputs, so what it finds is only a candidate for the rules.
#pragma once

#include "sim/prover/native/problem.h"

namespace leaklab::prover {

// Each set is some nodes. It gets one such subset, or an empty one.
std::vector<std::vector<uint32_t>> suspects_in(const std::vector<Node>& nodes,
                                               const std::vector<std::vector<uint32_t>>& sets);

}  // namespace leaklab::prover

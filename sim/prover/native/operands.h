// Finds the few stored bits that a probe on a wire is a function of.
#pragma once

#include "sim/prover/native/problem.h"
#include "sim/prover/native/supports.h"

namespace leaklab::prover {

// For each bit, its stored nodes as a set of `supports`. Empty if the bit is stored itself.
inline std::vector<Supports::Id> operands_of(const Problem& problem, const std::vector<Bit>& bits,
                                             Supports& supports) {
  // Any cut is sound, so a gate that lies deeper stands for itself.
  constexpr uint8_t kDepth = 16;
  const std::vector<Node>& nodes = problem.nodes;
  std::vector<uint8_t> levels_left(nodes.size());
  for (const Bit& bit : bits) levels_left[bit.a / 2] = levels_left[bit.b / 2] = kDepth + 1;
  const auto is_expanded = [&](size_t node) {
    return !problem.stored[node] && levels_left[node] > 1;
  };
  for (size_t node = nodes.size(); node-- > 1;) {
    if (!is_expanded(node)) continue;
    for_each_operand(nodes[node], [&](uint32_t operand) {
      levels_left[operand] = std::max<uint8_t>(levels_left[operand], levels_left[node] - 1);
    });
  }
  std::vector<Supports::Id> below(nodes.size(), Supports::kEmpty), found;
  for (uint32_t node = 1; node < nodes.size(); node++) {
    if (is_expanded(node)) {
      below[node] = supports.join(below[nodes[node].a / 2], below[nodes[node].b / 2]);
    } else if (levels_left[node]) {
      below[node] = supports.only(node);
    }
  }
  for (const auto [a, b] : bits) {
    const bool is_stored = problem.stored[a / 2] && problem.stored[b / 2];
    found.push_back(is_stored ? Supports::kEmpty : supports.join(below[a / 2], below[b / 2]));
  }
  return found;
}

}  // namespace leaklab::prover

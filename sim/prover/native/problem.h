// A circuit over secrets and uniform bits, as problem.py describes it, and what probes see of it.
#pragma once

#include "sim/native/graph.h"

namespace leaklab::prover {

constexpr uint32_t kShareNode = 4;
enum Role : uint32_t { kSecret, kSeed, kRandom, kIdealMask, kPublic, kResidue };

// Trials come in groups of so many that have the same public inputs. The first has zero secrets.
constexpr uint32_t kTrialsPerGroup = 8;

// Of an input: whether it has a value of its own, and is not random.
inline bool is_given(const Node& input) { return input.a == kSecret || input.a == kPublic; }

inline bool is_gate(const Node& node) { return node.kind == kAndNode || node.kind == kXorNode; }

template <typename Visit>
void for_each_operand(const Node& node, Visit visit) {
  if (is_gate(node) || node.kind == kShareNode) visit(node.a / 2);
  if (is_gate(node)) visit(node.b / 2);
}

// Some inputs of the role kResidue, uniform among the values for which the condition holds.
struct Draw {
  Literal condition;
  std::vector<Literal> bits;
};

// One draw; or those of a word that is shared modulo q, and its shares.
struct Mask {
  std::vector<Draw> draws;
  std::vector<std::vector<Literal>> shares;
};

struct Problem {
  std::vector<Node> nodes;
  // Inputs, and nodes that reach a flip-flop or memory. It only steers the search.
  std::vector<bool> stored;
  // For each secret or public bit, its value in each of 64 trials.
  std::vector<uint64_t> trials;
  std::vector<Mask> masks;
  // Bits that are stored together. It only steers the search.
  std::vector<std::vector<Literal>> words;
};

// What a probe sees is the XOR of two literals. An observation is some such bits together.
struct Bit {
  Literal a, b;
};

}  // namespace leaklab::prover

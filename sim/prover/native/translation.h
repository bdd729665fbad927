// One forward pass that gives each node of a circuit its variable, at a bounded cost for each.
#pragma once

#include <random>
#include <unordered_map>

#include "sim/prover/native/algebra.h"
#include "sim/prover/native/problem.h"
#include "sim/prover/native/supports.h"

namespace leaklab::prover {

class Translation {
 public:
  // Either ranking of the random bits is sound.
  Translation(Problem problem, bool by_last_use);

  size_t nodes() const { return nodes_.size(); }
  size_t translated() const { return literals_.size(); }
  void translate_next();

  bool is_stored(uint32_t node) const { return stored_[node]; }
  // By their levels, from 1.
  const std::vector<Mask>& masks() const { return masks_; }
  const std::vector<std::vector<Literal>>& words() const { return words_; }

  Algebra& algebra() { return algebra_; }
  Supports& supports() { return supports_; }
  Literal literal(Literal of_node) const { return literals_[of_node / 2] ^ (of_node & 1); }
  // Stored variables, masked or secret, of which the node is a function.
  Supports::Id support(Literal of_node) const { return support_[of_node / 2]; }
  // The ranks up to this one are the mask seeds'.
  uint32_t seed_ranks() const { return seed_ranks_; }
  // Expansions went so deep that it gave them up, as in a cipher without fresh randomness.
  bool has_lost_track() const { return has_lost_track_; }

 private:
  static constexpr size_t kFreeWork = 5'000'000;
  static constexpr size_t kWorkPerStoredNode = 300;
  // Past so many gates with no uniform bit on top, it is arithmetic on a residue and no gadget.
  static constexpr uint8_t kDeepestExpanded = 12;

  // A node's values in the 64 trials, under each of two draws of the random bits.
  using Signature = std::array<uint64_t, 2>;
  // The first and the latest nodes whose values change alike between those draws.
  using Alike = std::array<uint32_t, 3>;

  void rank_random_bits(bool by_last_use);
  void rank_masks(const std::vector<uint32_t>& used);
  Signature sign(const Node& node);
  Polynomial gate_of(uint32_t node) const;
  Literal translate_gate(uint32_t node);
  bool relate_to_twin(uint32_t node, Literal& related);

  std::vector<Node> nodes_;
  std::vector<bool> stored_;
  std::vector<uint64_t> trials_;
  std::vector<Mask> masks_;
  std::vector<std::vector<Literal>> words_;
  std::unordered_map<uint32_t, uint32_t> ranks_;  // or for residues, levels
  uint32_t seed_ranks_ = 0;
  size_t work_allowed_ = kFreeWork;
  bool has_lost_track_ = false;

  Algebra algebra_;
  Supports supports_;
  std::vector<Literal> literals_;
  std::vector<Supports::Id> support_;
  std::vector<uint8_t> depths_;
  std::vector<Signature> signatures_;
  std::unordered_map<uint64_t, Alike> alike_;
  std::mt19937_64 generator_;
};

}  // namespace leaklab::prover

// Decides observations by their ranks, singly and in pairs.
#pragma once

#include <memory>

#include "sim/prover/native/residues.h"

namespace leaklab::prover {

struct Observation {
  const Bit* first;
  const Bit* last;

  const Bit* begin() const { return first; }
  const Bit* end() const { return last; }
};

class Prover {
 public:
  Prover(Problem problem, bool by_last_use) : circuit_(std::move(problem), by_last_use) {}

  Translation& circuit() { return circuit_; }
  Decision decide(Observation seen, Ranks* taken = nullptr);

  // Takes in one more observation that is independent of the secrets, and gives the numbers of
  // the earlier ones with which it is not proved so.
  std::vector<uint32_t> pair_up(Observation seen);
  size_t pairs_tried() const { return pairs_tried_; }
  size_t bytes() {
    return circuit_.supports().bytes() + pair_bytes_ + (residues_ ? residues_->bytes() : 0);
  }

 private:
  bool is_plainly_masked(const Bit& bit, Ranks* taken);
  bool has_safe_support(Observation seen, Ranks* taken);
  bool is_safe(Supports::Set variables, Ranks* taken);

  Translation circuit_;
  std::unique_ptr<Residues> residues_;        // once they are needed
  std::vector<std::optional<bool>> is_safe_;  // for each support
  std::unordered_map<Supports::Id, Ranks> taken_;

  std::vector<std::vector<Bit>> paired_;
  std::unordered_map<uint32_t, std::vector<uint32_t>> takers_;  // of each rank
  std::vector<uint32_t> unranked_;
  size_t pair_bytes_ = 0, pairs_tried_ = 0;
};

}  // namespace leaklab::prover

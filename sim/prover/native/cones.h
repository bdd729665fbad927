// The part of the algebra that lies between some variables and the ones that they are made from.
#pragma once

#include <optional>

#include "sim/prover/native/algebra.h"

namespace leaklab::prover {

using Variables = std::vector<Variable>;

struct Cone {
  Variables leaves;
  Variables inner;  // each after its operands
};

enum class Place { kLeaf, kInner, kBarred };

class Cones {
 public:
  explicit Cones(const Algebra& algebra) : algebra_(algebra) {}

  // How many variables all searches have met.
  size_t work() const { return work_; }

  // Absent if it meets a barred variable, or is too large. No input may be called inner.
  template <typename PlaceOf>
  std::optional<Cone> below(const Variables& roots, PlaceOf place_of) {
    search_++;
    met_in_.resize(std::max(met_in_.size(), algebra_.size()));
    Cone cone;
    std::vector<std::pair<Variable, bool>> waiting;
    for (const Variable root : roots) waiting.emplace_back(root, false);
    while (!waiting.empty()) {
      const auto [variable, is_ready] = waiting.back();
      waiting.pop_back();
      if (is_ready) cone.inner.push_back(variable);
      if (variable == 0 || met_in_[variable] == search_) continue;
      met_in_[variable] = search_, work_++;
      const Place place = place_of(variable);
      if (place == Place::kBarred || cone.inner.size() + waiting.size() > kLargest) return {};
      if (place == Place::kLeaf) {
        cone.leaves.push_back(variable);
        continue;
      }
      waiting.emplace_back(variable, true);
      algebra_.for_each_operand(variable, [&](Variable own) { waiting.emplace_back(own, false); });
    }
    return cone;
  }

 private:
  static constexpr size_t kLargest = 50'000;  // several multiplications

  const Algebra& algebra_;
  std::vector<size_t> met_in_;
  size_t search_ = 0, work_ = 0;
};

}  // namespace leaklab::prover

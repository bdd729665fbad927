// Tells both engines in which cycles a public value takes the place of a declassified result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace leaklab {

struct Substitution {
  static constexpr uint32_t kKeep = ~0u, kNets = 3;

  // Its cycle has this pc and `retires` flag, after so many such since the last substitution.
  uint32_t pc, retires, skipped;
  // The RAM word that takes these bits of the real result.
  uint32_t record, recorded_bits;
  // A set of the nets of `Datapath` in core/signals.py. Each changes in the bits that the result
  // does.
  uint32_t nets;
  // For each bit: kKeep, 0, 1, or twice the number of a bit of the RAM, plus one to invert it.
  uint32_t sources[32];
};

class Substitutions {
 public:
  explicit Substitutions(std::vector<Substitution> rows) : rows_(std::move(rows)) {}

  bool any_left() const { return next_ < rows_.size(); }

  // To be asked once in each cycle.
  const Substitution* due(uint32_t pc, bool retires) {
    if (!any_left() || pc != rows_[next_].pc || retires != rows_[next_].retires) return nullptr;
    if (seen_++ < rows_[next_].skipped) return nullptr;
    seen_ = 0;
    return &rows_[next_++];
  }

 private:
  std::vector<Substitution> rows_;
  std::size_t next_ = 0, seen_ = 0;
};

}  // namespace leaklab

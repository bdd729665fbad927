// Millions of sets of numbers, each stored once and end to end. Set 0 is empty.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace leaklab::prover {

class DistinctSets {
 public:
  size_t size() const { return bounds_.size() - 1; }
  const std::vector<uint32_t>& members() const { return members_; }
  const std::vector<uint32_t>& bounds() const { return bounds_; }

  uint32_t number_of(const std::vector<uint32_t>& sorted) {
    if (sorted.empty()) return 0;
    uint32_t& known = place_of(sorted.data(), sorted.data() + sorted.size());
    if (known) return known;
    const uint32_t number = known = static_cast<uint32_t>(size());
    members_.insert(members_.end(), sorted.begin(), sorted.end());
    bounds_.push_back(static_cast<uint32_t>(members_.size()));
    if (2 * size() > table_.size()) {
      table_.assign(4 * table_.size(), 0);
      for (uint32_t set = 1; set <= number; set++) place_of(start(set), start(set + 1)) = set;
    }
    return number;
  }

 private:
  const uint32_t* start(uint32_t set) const { return members_.data() + bounds_[set]; }

  uint32_t& place_of(const uint32_t* first, const uint32_t* last) {
    uint64_t mixed = 0;
    for (const uint32_t* at = first; at != last; at++) mixed = (mixed + *at) * 0x9e3779b97f4a7c15;
    for (size_t place = mixed >> 32;; place++) {
      uint32_t& set = table_[place & (table_.size() - 1)];
      if (set == 0 || std::equal(first, last, start(set), start(set + 1))) return set;
    }
  }

  std::vector<uint32_t> members_, bounds_ = {0, 0};
  std::vector<uint32_t> table_ = std::vector<uint32_t>(1024);
};

}  // namespace leaklab::prover

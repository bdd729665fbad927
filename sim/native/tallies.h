// Splits each sample's flips into tallies, one for each probed word, and finds the equal ones.
//
// A value's bits flip when it is written, and the same bits flip again when it is cleared, stored
// or loaded. Counting them once saves most of the work in a protected build.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "sim/native/code.h"
#include "sim/native/specialiser.h"

namespace leaklab {

struct Tally {
  const std::pair<Literal, Literal>* flips;
  uint32_t count;
  uint32_t uses;

  size_t octets() const { return (count + kOctet - 1) / kOctet; }
};

class Tallies {
 public:
  Tallies(const std::vector<Node>& nodes, const std::vector<Flip>& flips,
          const std::vector<Sample>& samples, const std::vector<uint32_t>& weights)
      : nodes_(nodes) {
    distinct_flips_.reserve(flips.size());  // so that it never moves
    size_t next = 0;
    for (const Sample& sample : samples) {
      if (sample.flips_end < next || sample.flips_end > flips.size()) {
        throw std::invalid_argument("the samples are out of order");
      }
      while (next < sample.flips_end) {
        const size_t first = next,
                     limit = std::min<size_t>(sample.flips_end, first + kLongestTally);
        while (next < limit && flips[next].probe == flips[first].probe) next++;
        if (const uint32_t weight = weights.at(flips[first].probe)) {
          const uint32_t number = intern(&flips[first], next - first);
          in_order.insert(in_order.end(), weight, number);
          distinct[number].uses += weight;
        }
      }
      sample_ends.push_back(in_order.size());
    }
  }

  std::vector<Tally> distinct;
  std::vector<uint32_t> in_order;   // each sample's tallies, as numbers in `distinct`
  std::vector<size_t> sample_ends;  // where they end in `in_order`

 private:
  uint32_t intern(const Flip* flips, size_t count) {
    const size_t start = distinct_flips_.size();
    for (size_t i = 0; i < count; i++) {
      if (std::max(flips[i].before, flips[i].after) / 2 >= nodes_.size()) {
        throw std::invalid_argument("a flip has no node");
      }
      distinct_flips_.push_back(reduce_xor(nodes_, flips[i].before, flips[i].after));
    }
    const auto first = &distinct_flips_[start];
    std::sort(first, first + count);
    const std::string_view key(reinterpret_cast<const char*>(first), count * sizeof *first);
    const auto [found, is_new] = numbers_.try_emplace(key, distinct.size());
    if (is_new) {
      distinct.push_back({first, static_cast<uint32_t>(count), 0});
    } else {
      distinct_flips_.resize(start);
    }
    return found->second;
  }

  const std::vector<Node>& nodes_;
  std::vector<std::pair<Literal, Literal>> distinct_flips_;
  std::unordered_map<std::string_view, uint32_t> numbers_;
};

}  // namespace leaklab

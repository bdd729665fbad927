// Where a lowered circuit keeps its values and its code, so that both are quick to reach.
#pragma once

#include <sys/mman.h>

#include <stdexcept>
#include <vector>

#include "sim/native/code.h"
#include "sim/native/graph.h"

namespace leaklab {

// Hands out the most recently freed place first, which is the likeliest to be in cache.
class Pool {
 public:
  explicit Pool(uint32_t reserved) : size_(reserved) {}

  uint32_t size() const { return size_; }
  void give_back(uint32_t place) { free_.push_back(place); }

  uint32_t take() {
    if (free_.empty()) {
      if (size_ >= kMostPlaces) throw std::length_error("too many values are alive at once");
      return size_++;
    }
    const uint32_t place = free_.back();
    free_.pop_back();
    return place;
  }

 private:
  uint32_t size_;
  std::vector<uint32_t> free_;
};

// Each node's slot, from when it is computed to its last use. A slot may hold its node inverted.
class Slots {
 public:
  explicit Slots(const std::vector<Node>& nodes)
      : nodes_(nodes), uses_(nodes.size()), place_(nodes.size()) {}

  void will_use(Literal literal) {
    if (literal / 2 >= nodes_.size()) throw std::invalid_argument("a literal has no node");
    uses_[literal / 2]++;
  }
  // For a literal that has other uses too.
  void will_not_use(Literal literal) { uses_[literal / 2]--; }

  void count_inner_uses() {
    for (size_t number = nodes_.size(); number-- > 1;) {
      const Node& node = nodes_[number];
      if (uses_[number] == 0 || node.kind == kInputNode) continue;
      if (std::max(node.a, node.b) / 2 >= number) {
        throw std::invalid_argument("the nodes are out of order");
      }
      will_use(node.a);
      will_use(node.b);
    }
  }

  uint32_t uses(Literal literal) const { return uses_[literal / 2]; }
  uint32_t size() const { return pool_.size(); }

  // Whether the literal is the inverse of its slot. That is settled before the slot is taken.
  bool inverted(Literal literal) const { return (place_[literal / 2] ^ literal) & 1; }
  void will_hold(Literal literal) { place_[literal / 2] = literal & 1; }

  uint32_t take_for(uint32_t node) {
    const uint32_t slot = pool_.take();
    place_[node] |= 2 * slot;
    return slot;
  }

  // The literal as twice its slot plus its inversion. The last use frees the slot.
  Literal use(Literal literal) {
    const uint32_t number = literal / 2;
    if (number != 0 && --uses_[number] == 0) pool_.give_back(place_[number] / 2);
    return place_[number] ^ (literal & 1);
  }

 private:
  const std::vector<Node>& nodes_;
  std::vector<uint32_t> uses_;
  std::vector<Literal> place_;
  Pool pool_{kUnreadSlot + 1};
};

// Tens of megabytes of code are read for each block, and small pages slow that by a tenth.
inline std::vector<uint32_t> on_huge_pages(const std::vector<uint32_t>& code) {
  std::vector<uint32_t> copy;
  copy.reserve(code.size());
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t kPage = 2 << 20;
  const auto start = reinterpret_cast<uintptr_t>(copy.data());
  const uintptr_t first = (start + kPage - 1) & -kPage, end = (start + 4 * code.size()) & -kPage;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
#endif
  copy.assign(code.begin(), code.end());
  return copy;
}

}  // namespace leaklab

// Small sets of variables, each stored once, so that a whole adder or multiplier makes few.
#pragma once

#include <deque>

#include "sim/prover/native/polynomial.h"

namespace leaklab::prover {

class Supports {
 public:
  using Id = uint32_t;
  using Set = std::vector<Variable>;
  static constexpr Id kEmpty = 0;
  static constexpr Id kTooWide = 1;

  explicit Supports(size_t widest = kWidest) : widest_(widest), sets_(2), table_(1024) {}

  const Set& members(Id id) const { return sets_[id]; }
  size_t size() const { return sets_.size(); }
  size_t bytes() const { return bytes_; }

  Id only(Variable variable) { return intern(&variable, &variable + 1); }

  Id join(Id a, Id b) {
    if (a > b) std::swap(a, b);
    if (a == kEmpty || a == b) return b;
    if (a == kTooWide) return kTooWide;
    const Set &x = members(a), &y = members(b);
    std::array<Variable, 2 * kWidest> both;
    Variable* last = std::set_union(x.begin(), x.end(), y.begin(), y.end(), both.data());
    const size_t size = last - both.data();
    if (size == x.size() || size == y.size()) return size == x.size() ? a : b;
    return size <= widest_ ? intern(both.data(), last) : kTooWide;
  }

 private:
  static constexpr size_t kWidest = 256;
  static constexpr size_t kEntryBytes = 72;

  // Open addressing: there are millions of sets, and a node for each would double the time.
  struct Slot {
    uint32_t hash;
    Id id;
  };

  Id intern(const Variable* first, const Variable* last) {
    uint64_t mixed = 0;
    for (const Variable* at = first; at != last; at++) mixed = (mixed + *at) * 0x9e3779b97f4a7c15;
    const auto hash = static_cast<uint32_t>(mixed >> 32);
    size_t place = hash & (table_.size() - 1);
    for (; table_[place].id != kEmpty; place = (place + 1) & (table_.size() - 1)) {
      if (table_[place].hash != hash) continue;
      const Set& set = members(table_[place].id);
      if (std::equal(first, last, set.begin(), set.end())) return table_[place].id;
    }
    const auto id = static_cast<Id>(sets_.size());
    table_[place] = {hash, id};
    sets_.emplace_back(first, last);
    bytes_ += kEntryBytes + (last - first) * sizeof(Variable);
    if (2 * sets_.size() > table_.size()) grow();
    return id;
  }

  void grow() {
    std::vector<Slot> old(2 * table_.size());
    old.swap(table_);
    for (const Slot& slot : old) {
      if (slot.id == kEmpty) continue;
      size_t place = slot.hash & (table_.size() - 1);
      while (table_[place].id != kEmpty) place = (place + 1) & (table_.size() - 1);
      table_[place] = slot;
    }
  }

  size_t widest_;
  std::deque<Set> sets_;
  std::vector<Slot> table_;
  size_t bytes_ = 0;
};

}  // namespace leaklab::prover

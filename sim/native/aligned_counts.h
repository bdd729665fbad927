// Counts how often each probed bit rises and falls in each step of a kernel, for each class.
//
// A step is a name for a cycle that is the same in traces of different timing. Most words, such as
// the program counter, do the same in every trace, and get no counters.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "sim/native/soc.h"

namespace leaklab {

class AlignedCounts {
 public:
  struct Site {
    uint32_t step_low, step_high, word;
  };
  // For one site and class: the rises of each bit, and then the falls.
  using Edges = std::array<uint32_t, 64>;

  explicit AlignedCounts(size_t classes) : classes_(classes) {}

  // `steps` names each cycle. The changes of cycles named 0 are left out. Any thread may call it.
  void add(size_t trace_class, const uint64_t* steps, size_t cycles, const WordChange* changes,
           size_t count) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const WordChange* change = changes; change != changes + count; change++) {
      if (change->cycle >= cycles) throw std::invalid_argument("a change has no cycle");
      if (const uint64_t step = steps[change->cycle]) add(trace_class, step, *change);
    }
  }

  size_t size() const { return counts_.size(); }

  std::vector<Site> sites() const {
    std::vector<Site> found;
    for (const Counts& counts : counts_) found.push_back(counts.site);
    return found;
  }

  // Of some sites, in the order of `sites`, a row for each class.
  std::vector<Edges> edges(size_t first, size_t end) const {
    std::vector<Edges> rows;
    for (size_t number = first; number < end; number++) {
      const Counts& counts = counts_.at(number);
      for (size_t k = 0; k < classes_; k++) {
        rows.push_back(counts.others ? counts.others[k] : Edges{});
        count_edges(rows.back(), counts.before, counts.after, counts.alike[k]);
      }
    }
    return rows;
  }

 private:
  struct Counts {
    Site site;
    uint32_t before, after;             // the first change that was seen
    std::unique_ptr<uint32_t[]> alike;  // how often it came in each class
    std::unique_ptr<Edges[]> others;
  };

  static void count_edges(Edges& edges, uint32_t before, uint32_t after, uint32_t times) {
    const uint64_t both = uint64_t{before & ~after} << 32 | (after & ~before);
    for (uint64_t left = both; left; left &= left - 1) edges[__builtin_ctzll(left)] += times;
  }

  void add(size_t trace_class, uint64_t step, const WordChange& change) {
    if (trace_class >= classes_) throw std::invalid_argument("no such class");
    // Steps are hashes, so this sum is one too.
    const auto [place, is_new] = numbers_.try_emplace(step + change.word, counts_.size());
    if (is_new) {
      const Site site = {static_cast<uint32_t>(step), static_cast<uint32_t>(step >> 32),
                         change.word};
      counts_.push_back(
          {site, change.before, change.after, std::make_unique<uint32_t[]>(classes_), nullptr});
    }
    Counts& counts = counts_[place->second];
    if (counts.before == change.before && counts.after == change.after) {
      counts.alike[trace_class]++;
      return;
    }
    if (!counts.others) counts.others = std::make_unique<Edges[]>(classes_);
    count_edges(counts.others[trace_class], change.before, change.after, 1);
  }

  size_t classes_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, size_t> numbers_;
  std::vector<Counts> counts_;
};

}  // namespace leaklab

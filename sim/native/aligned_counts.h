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
    if (trace_class >= classes_) throw std::invalid_argument("no such class");
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const WordChange *first = changes, *last; first != changes + count; first = last) {
      if (first->cycle >= cycles) throw std::invalid_argument("a change has no cycle");
      for (last = first; last != changes + count && last->cycle == first->cycle;) last++;
      if (steps[first->cycle]) add_step(trace_class, steps[first->cycle], first, last);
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
        count_edges(rows.back(), counts.before, counts.after, alike_[number * classes_ + k]);
      }
    }
    return rows;
  }

 private:
  struct Counts {
    Site site;
    uint32_t before, after;  // the first change that was seen
    std::unique_ptr<Edges[]> others;
  };

  struct Entry {
    uint32_t word, number;
  };

  static void count_edges(Edges& edges, uint32_t before, uint32_t after, uint32_t times) {
    const uint64_t both = uint64_t{before & ~after} << 32 | (after & ~before);
    for (uint64_t left = both; left; left &= left - 1) edges[__builtin_ctzll(left)] += times;
  }

  void add_step(size_t trace_class, uint64_t step, const WordChange* first,
                const WordChange* last) {
    std::vector<Entry>& entries = entries_[step];
    size_t at = 0;
    for (const WordChange* change = first; change != last; change++) {
      // Words mostly come in rising order.
      if (at > 0 && entries[at - 1].word >= change->word) at = 0;
      while (at < entries.size() && entries[at].word < change->word) at++;
      if (at == entries.size() || entries[at].word != change->word) {
        entries.insert(entries.begin() + at, {change->word, static_cast<uint32_t>(size())});
        const Site site = {static_cast<uint32_t>(step), static_cast<uint32_t>(step >> 32),
                           change->word};
        counts_.push_back({site, change->before, change->after, nullptr});
        alike_.resize(alike_.size() + classes_);
      }
      const size_t number = entries[at].number;
      Counts& counts = counts_[number];
      if (counts.before == change->before && counts.after == change->after) {
        alike_[number * classes_ + trace_class]++;
      } else {
        if (!counts.others) counts.others = std::make_unique<Edges[]>(classes_);
        count_edges(counts.others[trace_class], change->before, change->after, 1);
      }
    }
  }

  size_t classes_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, std::vector<Entry>> entries_;  // of each step, by rising word
  std::vector<Counts> counts_;
  std::vector<uint32_t> alike_;  // for each site and class, how often its first change came
};

}  // namespace leaklab

// Collects what some cycles compute on planes, and gives each value a plane for as long as it
// lives.
//
// A value is a literal. Number 0 is false. Then come what each net held when the cycle began, the
// sources' new values, and the results of this cycle's choices.
#pragma once

#include <stdexcept>
#include <vector>

#include "sim/native/code.h"
#include "sim/native/graph.h"
#include "sim/timed/native/job.h"

namespace leaklab {

// `select ? second : first`, simplified. Where one value is enough, it is both, and select is
// false.
struct Term {
  Literal select, first, second;

  static Term of(Literal select, Literal first, Literal second) {
    if (select & 1) select ^= 1, std::swap(first, second);
    if (select == kFalse) return {kFalse, first, first};
    if (first / 2 == select / 2) first &= 1;
    if (second / 2 == select / 2) second = (second & 1) ^ 1;
    if (first == second) return {kFalse, first, first};
    if (is_constant(first | second)) return {kFalse, select ^ first, select ^ first};
    return {select, first, second};
  }

  bool operator==(const Term& other) const {
    return ((select ^ other.select) | (first ^ other.first) | (second ^ other.second)) == 0;
  }
};

class TimedCode {
 public:
  static constexpr uint32_t kFirstFedPlane = kOneSlot + 1;

  TimedCode(uint32_t nets, uint32_t most_fed)
      : nets_(nets),
        first_result_(nets + most_fed),
        offsets_(first_result_, kUnplaced),
        planes_(kFirstFedPlane + most_fed) {
    offsets_[0] = kZeroSlot;
    for (uint32_t i = 0; i < most_fed; i++) offsets_[nets + i] = (kFirstFedPlane + i) * kPlaneBytes;
  }

  Literal fed(uint32_t number) const { return 2 * (nets_ + number); }

  Literal make(const Term& term) {
    if (term.select == kFalse) return term.first;
    const Literal result = 2 * (first_result_ + results_++), inverted = term.first & 1;
    choices.push_back({result, term.select, term.first, term.second ^ inverted});
    return result ^ inverted;
  }

  // Keeps a net's value for the next cycle, and returns its name there. These end a cycle.
  Literal keep(uint32_t net, Literal value) {
    if (is_constant(value) || value / 2 == net) return value;
    choices.push_back({2 * net, kFalse, value, kFalse});
    return 2 * net + (value & 1);
  }

  void count(Literal before, Literal after, uint32_t gate) {
    if (before / 2 == after / 2) {
      constant_ += before ^ after;
      return;
    }
    differences.push_back({before, after ^ (before & 1)});
    owners.push_back(gate);
    // Counting soon keeps lives short, and so the planes in the cache.
    if (differences.size() - closed_differences_ == 4 * kDifferencesAtOnce)
      close_stretch(kNoRow, 0);
  }

  void end_row(uint32_t row, uint32_t weight) {
    while (differences.size() % kDifferencesAtOnce) differences.push_back({kFalse, kFalse});
    owners.resize(differences.size(), 0);
    close_stretch(row, weight);
    constant_ = 0;
  }

  // Turns the cycle's values into offsets. Going backwards, a value's first use is its last.
  void end_cycle() {
    close_stretch(kNoRow, 0);
    offsets_.resize(first_result_);
    offsets_.resize(first_result_ + results_, kUnplaced);
    Choice* choice = choices.data() + choices.size();
    Difference* difference = differences.data() + differences.size();
    const size_t first = cycle_ends.empty() ? 0 : cycle_ends.back();
    for (size_t number = stretches.size(); number-- > first;) {
      for (uint32_t left = stretches[number].differences; left; left--) {
        --difference;
        *difference = {offset_of(difference->first), second_of(difference->second)};
      }
      for (uint32_t left = stretches[number].choices; left; left--) {
        --choice;
        const uint32_t result = offset_of(choice->result);
        if (choice->result / 2 >= first_result_) free_.push_back(result);
        *choice = {result, offset_of(choice->select), offset_of(choice->first),
                   second_of(choice->second)};
      }
    }
    cycle_ends.push_back(stretches.size());
    results_ = 0;
  }

  void clear() {
    choices.clear(), differences.clear(), owners.clear(), stretches.clear(), cycle_ends.clear();
    closed_choices_ = closed_differences_ = 0;
  }

  uint32_t planes() const { return planes_; }

  std::vector<Choice> choices;
  std::vector<Difference> differences;
  std::vector<uint32_t> owners;  // the gate of each difference, or 0 for padding
  std::vector<Stretch> stretches;
  std::vector<size_t> cycle_ends;  // in `stretches`

 private:
  static constexpr uint32_t kUnplaced = UINT32_MAX;

  void close_stretch(uint32_t row, uint32_t weight) {
    stretches.push_back({static_cast<uint32_t>(choices.size() - closed_choices_),
                         static_cast<uint32_t>(differences.size() - closed_differences_), row,
                         constant_, weight});
    closed_choices_ = choices.size(), closed_differences_ = differences.size();
  }

  uint32_t offset_of(Literal value) {
    uint32_t& offset = offsets_[value / 2];
    if (offset != kUnplaced) return offset;
    if (free_.empty()) {
      if (planes_ >= kMostPlaces) throw std::length_error("too many values are alive at once");
      return offset = planes_++ * kPlaneBytes;
    }
    offset = free_.back();
    free_.pop_back();
    return offset;
  }
  uint32_t second_of(Literal value) { return offset_of(value) | (value & 1); }

  uint32_t nets_, first_result_, results_ = 0, constant_ = 0;
  size_t closed_choices_ = 0, closed_differences_ = 0;
  std::vector<uint32_t> offsets_, free_;
  uint32_t planes_;
};

}  // namespace leaklab

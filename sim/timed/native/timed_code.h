// Collects what a cycle computes on planes, and gives each value a plane for as long as it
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

struct CycleCode {
  std::vector<Choice> choices;
  std::vector<Difference> differences;
  std::vector<uint32_t> owners;  // the gate of each difference, or 0 for padding
  std::vector<Stretch> stretches;
  uint32_t planes = 0;
};

class TimedCode {
 public:
  static constexpr uint32_t kFirstFedPlane = kOneSlot + 1;

  TimedCode(uint32_t nets, uint32_t most_fed)
      : nets_(nets), first_result_(nets + most_fed), offsets_(first_result_) {
    for (uint32_t i = 1; i < first_result_; i++) {
      offsets_[i] = (kFirstFedPlane + (i + most_fed) % first_result_) * kPlaneBytes;
    }
  }

  Literal fed(uint32_t number) const { return 2 * (nets_ + number); }

  Literal make(const Term& term) {
    if (term.select == kFalse) return term.first;
    const Literal result = 2 * (first_result_ + results_++), inverted = term.first & 1;
    open_.choices.push_back({result, term.select, term.first, term.second ^ inverted});
    return result ^ inverted;
  }

  // Keeps a net's value for the next cycle, and returns its name there. These end a cycle.
  Literal keep(uint32_t net, Literal value) {
    if (is_constant(value) || value / 2 == net) return value;
    open_.choices.push_back({2 * net, kFalse, value, kFalse});
    return 2 * net + (value & 1);
  }

  void count(Literal before, Literal after, uint32_t gate) {
    if (before / 2 == after / 2) {
      constant_ += before ^ after;
      return;
    }
    open_.differences.push_back({before, after ^ (before & 1)});
    open_.owners.push_back(gate);
    // Counting soon keeps lives short, and so the planes in the cache.
    if (open_.differences.size() - closed_differences_ == 4 * kDifferencesAtOnce) close(false);
  }

  // Returns the part of the row's count that is the same in every trace.
  uint32_t end_row() {
    while (open_.differences.size() % kDifferencesAtOnce) open_.differences.push_back({0, 0});
    open_.owners.resize(open_.differences.size(), 0);
    close(true);
    return std::exchange(constant_, 0);
  }

  // Turns the values into offsets. Going backwards, a value's first use is its last.
  const CycleCode& end_cycle() {
    close(false);
    offsets_.resize(first_result_);
    offsets_.resize(first_result_ + results_, kUnplaced);
    free_.clear();
    open_.planes = kFirstFedPlane + first_result_;
    auto choice = open_.choices.rbegin();
    auto difference = open_.differences.rbegin();
    for (auto stretch = open_.stretches.rbegin(); stretch != open_.stretches.rend(); stretch++) {
      for (uint32_t left = stretch->differences; left; left--, difference++) {
        *difference = {offset_of(difference->first), second_of(difference->second)};
      }
      for (uint32_t left = stretch->choices; left; left--, choice++) {
        const uint32_t result = offset_of(choice->result);
        if (choice->result / 2 >= first_result_) free_.push_back(result);
        *choice = {result, offset_of(choice->select), offset_of(choice->first),
                   second_of(choice->second)};
      }
    }
    std::swap(open_, ended_);
    open_.choices.clear(), open_.differences.clear(), open_.owners.clear(), open_.stretches.clear();
    closed_choices_ = closed_differences_ = results_ = 0;
    return ended_;
  }

 private:
  static constexpr uint32_t kUnplaced = UINT32_MAX;

  void close(bool ends_row) {
    const uint32_t choices = open_.choices.size(), differences = open_.differences.size();
    open_.stretches.push_back({choices - std::exchange(closed_choices_, choices),
                               differences - std::exchange(closed_differences_, differences),
                               ends_row});
  }

  uint32_t offset_of(Literal value) {
    uint32_t& offset = offsets_[value / 2];
    if (offset != kUnplaced) return offset;
    if (free_.empty()) {
      if (open_.planes >= kMostPlaces) throw std::length_error("too many values are alive at once");
      return offset = open_.planes++ * kPlaneBytes;
    }
    offset = free_.back();
    free_.pop_back();
    return offset;
  }
  uint32_t second_of(Literal value) { return offset_of(value) | (value & 1); }

  uint32_t nets_, first_result_, results_ = 0, constant_ = 0;
  uint32_t closed_choices_ = 0, closed_differences_ = 0;
  std::vector<uint32_t> offsets_, free_;
  CycleCode open_, ended_;
};

}  // namespace leaklab

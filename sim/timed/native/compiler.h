// Makes the code of one cycle after another. Cycles with the same code share it, as those of a
// loop mostly do, so that a whole cipher's may be kept.
#pragma once

#include <array>
#include <memory>
#include <string_view>
#include <unordered_set>

#include "sim/timed/native/waveforms.h"

namespace leaklab {

constexpr uint32_t kAllNets = UINT32_MAX;

struct NetTap {
  uint32_t step, gate, counted, weight, row;
};

// Some consecutive steps. Each block runs all of them while its planes are in the cache.
struct TimedSteps {
  std::vector<std::shared_ptr<const CycleCode>> cycles;
  std::vector<RowEnd> rows;
  size_t differences = 0, planes = 0;
};

class TimedCompiler {
 public:
  // Step i makes the changes up to ends[i]. The taps come in the order of their steps.
  TimedCompiler(Waveforms waveforms, std::vector<Change> changes, std::vector<uint32_t> ends,
                std::vector<NetTap> taps, size_t room)
      : waveforms_(std::move(waveforms)),
        changes_(std::move(changes)),
        ends_(std::move(ends)),
        taps_(std::move(taps)),
        room_(room) {}

  bool is_done() const { return step_ == ends_.size(); }
  // Whether all the distinct code so far takes no more bytes than there is room for.
  bool fits() const { return bytes_ <= room_; }

  TimedSteps next() {
    constexpr size_t kDifferencesPerCall = 1 << 15, kStepsPerCall = 1 << 10;
    TimedSteps steps;
    while (!is_done() && steps.differences < kDifferencesPerCall &&
           steps.cycles.size() < kStepsPerCall) {
      step(steps.rows);
      const CycleCode& code = *steps.cycles.emplace_back(shared(waveforms_.end_cycle()));
      steps.differences += code.differences.size();
      steps.planes = std::max<size_t>(steps.planes, code.planes);
    }
    return steps;
  }

 private:
  using Shared = std::shared_ptr<const CycleCode>;

  template <typename Item>
  static std::string_view bytes_in(const std::vector<Item>& items) {
    return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(Item)};
  }

  static std::array<std::string_view, 4> parts_of(const Shared& code) {
    return {bytes_in(code->choices), bytes_in(code->differences), bytes_in(code->stretches),
            bytes_in(code->owners)};
  }

  struct ByContent {
    size_t operator()(const Shared& code) const {
      const std::hash<std::string_view> hash;
      return hash(bytes_in(code->choices)) + hash(bytes_in(code->differences));
    }
    bool operator()(const Shared& a, const Shared& b) const { return parts_of(a) == parts_of(b); }
  };

  Shared shared(const CycleCode& code) {
    const Shared copy = std::make_shared<const CycleCode>(code);
    if (!fits()) return copy;
    const auto [found, is_new] = distinct_.insert(copy);
    if (!is_new) return *found;
    for (const std::string_view part : parts_of(copy)) bytes_ += part.size();
    if (!fits()) distinct_.clear();
    return copy;
  }

  void step(std::vector<RowEnd>& rows) {
    TimedCode& code = waveforms_.code;
    for (uint32_t fed = 0; change_ < ends_[step_]; change_++) {
      const auto [gate, value] = changes_.at(change_);
      waveforms_.change(gate, is_constant(value) ? value : code.fed(fed++));
    }
    const auto is_due = [&] { return tap_ < taps_.size() && taps_[tap_].step == step_; };
    const auto end_row = [&] {
      rows.push_back({taps_[tap_].row, code.end_row(), taps_[tap_].weight});
      tap_++;
    };
    const bool counts =
        is_due() && taps_[tap_].gate == kAllNets && taps_[tap_].counted == kEveryTransition;
    waveforms_.propagate(is_due(), counts);
    if (counts) end_row();
    for (; is_due(); end_row()) {
      const Counted counted = static_cast<Counted>(taps_[tap_].counted);
      const uint32_t gate = taps_[tap_].gate;
      gate == kAllNets ? waveforms_.count_all(counted) : waveforms_.count(gate, counted);
    }
    step_++;
  }

  Waveforms waveforms_;
  std::vector<Change> changes_;
  std::vector<uint32_t> ends_;
  std::vector<NetTap> taps_;
  std::unordered_set<Shared, ByContent, ByContent> distinct_;
  size_t room_, bytes_ = 0, step_ = 0, change_ = 0, tap_ = 0;
};

}  // namespace leaklab

// Takes some blocks of traces through a netlist with gate delays, a few cycles at a time.
#include "sim/native/evaluator.h"
#include "sim/native/tables.h"
#include "sim/timed/native/waveforms.h"

namespace leaklab {
namespace {

// So much code is made at a time. Each block runs all of it while its planes are in the cache.
constexpr size_t kChoicesAtOnce = 1 << 15, kStepsAtOnce = 1 << 10;
constexpr uint32_t kAllNets = UINT32_MAX;

struct NetTap {
  uint32_t step, gate, counted, weight, row;
};

struct Owner {
  uint32_t row, gate;
};

uint32_t longest_step(const Column& ends) {
  uint32_t longest = 0;
  for (size_t step = 0; step < ends.size(); step++) {
    longest = std::max(longest, ends(step) - (step ? ends(step - 1) : 0));
  }
  return longest;
}

class TimedRun {
 public:
  TimedRun(const Table& gates, const Column& delays, const Column& observed, const Table& changes,
           const Column& ends, const LoweredCircuit& feeds, const Table& taps,
           Array<const uint8_t, 3> inputs, Array<uint16_t, 2> samples, size_t groups)
      : waveforms_(rows_of<Gate>(gates), words_of(delays), words_of(observed), longest_step(ends)),
        changes_(changes),
        ends_(ends),
        taps_(rows_of<NetTap>(taps)),
        inputs_(inputs),
        samples_(samples),
        groups_(groups) {
    require(changes.shape(1) == 2 && feeds.samples == ends.size(), "each step needs its changes");
    require(inputs.shape(1) >= feeds.inputs && inputs.shape(2) == kPlaneBytes, "too few inputs");
    require(samples.shape(1) == inputs.shape(0) * kBlockTraces, "each trace needs a column");
    for (const NetTap& tap : taps_) require(groups || tap.row < samples.shape(0), "too few rows");
    require(!groups || inputs.shape(0) % groups == 0, "the groups must be of one size");
    blocks_.reserve(inputs.shape(0));
    for (size_t number = 0; number < inputs.shape(0); number++) {
      Block& block = blocks_.emplace_back(Block{Evaluator(feeds), {}});
      block.feeds.start(&inputs(number, 0, 0));
    }
  }

  TimedRun(const TimedRun&) = delete;

  // Returns whether there is more to do.
  bool advance() {
    TimedCode& code = waveforms_.code;
    code.clear();
    while (step_ < ends_.size() && code.choices.size() < kChoicesAtOnce &&
           code.cycle_ends.size() < kStepsAtOnce) {
      make_step();
    }
    ones.assign(groups_ * code.differences.size(), 0);
    for (size_t number = 0; number < blocks_.size(); number++) run(number);
    return step_ < ends_.size();
  }

  // For each difference of the last advance.
  std::vector<Owner> owners() const {
    const TimedCode& code = waveforms_.code;
    std::vector<Owner> found;
    size_t first = 0, end = 0;
    for (const Stretch& stretch : code.stretches) {
      end += stretch.differences;
      if (stretch.row == kNoRow) continue;
      for (; first < end; first++) found.push_back({stretch.row, code.owners[first]});
    }
    return found;
  }

  std::vector<uint32_t> ones;  // (groups, differences)

 private:
  struct alignas(kPlaneBytes) Plane {
    Plane() {}  // pages that no value reaches stay untouched
    uint8_t bytes[kPlaneBytes];
  };

  struct Block {
    Evaluator feeds;
    std::vector<Plane> planes;
  };

  void make_step() {
    TimedCode& code = waveforms_.code;
    require(ends_(step_) <= changes_.shape(0), "the changes end early");
    for (uint32_t fed = 0; change_ < ends_(step_); change_++) {
      const Literal value = changes_(change_, 1);
      waveforms_.change(changes_(change_, 0), is_constant(value) ? value : code.fed(fed++));
    }
    const auto is_due = [&] { return tap_ < taps_.size() && taps_[tap_].step == step_; };
    const auto end_row = [&] { code.end_row(taps_[tap_].row, taps_[tap_].weight), tap_++; };
    const bool counts =
        is_due() && taps_[tap_].gate == kAllNets && taps_[tap_].counted == kEveryTransition;
    waveforms_.propagate(is_due(), counts);
    if (counts) end_row();
    for (; is_due(); end_row()) {
      const Counted counted = static_cast<Counted>(taps_[tap_].counted);
      const uint32_t gate = taps_[tap_].gate;
      gate == kAllNets ? waveforms_.count_all(counted) : waveforms_.count(gate, counted);
    }
    waveforms_.end_cycle();
    step_++;
  }

  void run(size_t number) {
    const TimedCode& code = waveforms_.code;
    auto& [feeds, planes] = blocks_[number];
    planes.resize(code.planes());
    std::memset(planes[kZeroSlot].bytes, 0, kPlaneBytes);
    std::memset(planes[kOneSlot].bytes, 0xff, kPlaneBytes);
    const size_t group = number * groups_ / blocks_.size();
    TimedJob job = {code.stretches.data(),
                    code.choices.data(),
                    code.differences.data(),
                    reinterpret_cast<uint8_t*>(planes.data()),
                    samples_.data() + number * kBlockTraces,
                    samples_.shape(1),
                    groups_ ? ones.data() + group * code.differences.size() : nullptr,
                    false};
    for (const size_t end : code.cycle_ends) {
      feeds.feed(job.planes + TimedCode::kFirstFedPlane * kPlaneBytes);
      vector_path().count_transitions(job, code.stretches.data() + end - job.stretch);
    }
    if (job.has_overflowed) throw std::overflow_error("a sample does not fit 16 bits");
  }

  Waveforms waveforms_;
  Table changes_;
  Column ends_;
  std::vector<NetTap> taps_;
  Array<const uint8_t, 3> inputs_;
  Array<uint16_t, 2> samples_;
  size_t groups_;
  std::vector<Block> blocks_;
  size_t step_ = 0, change_ = 0, tap_ = 0;
};

}  // namespace

void bind_timed(nb::module_& module) {
  using namespace nb::literals;

  module.def("lower_feeds", [](const Table& nodes, const Column& literals, const Column& ends) {
    return lower_feeds(rows_of<Node>(nodes), words_of(literals), words_of(ends));
  });

  nb::class_<TimedRun>(module, "TimedRun")
      .def(nb::init<const Table&, const Column&, const Column&, const Table&, const Column&,
                    const LoweredCircuit&, const Table&, Array<const uint8_t, 3>,
                    Array<uint16_t, 2>, size_t>(),
           "gates"_a, "delays"_a, "observed"_a, "changes"_a, "ends"_a, "feeds"_a, "taps"_a,
           "inputs"_a, "samples"_a.noconvert(), "groups"_a = 0, nb::keep_alive<1, 7>())
      .def("advance", &TimedRun::advance, ReleaseGil())
      .def("owners", [](const TimedRun& self) { return table_of(self.owners()); })
      .def("ones", [](const TimedRun& self) { return table_of(self.ones); });
}

}  // namespace leaklab

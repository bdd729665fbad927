#include "sim/native/evaluator.h"
#include "sim/native/tables.h"
#include "sim/timed/native/compiler.h"

namespace leaklab {
namespace {

// Some blocks of traces on their way through a compiler's steps.
class TimedRun {
 public:
  TimedRun(const LoweredCircuit& feeds, Array<const uint8_t, 3> inputs)
      : inputs_(inputs), steps_left_(feeds.samples) {
    require(inputs.shape(1) >= feeds.inputs && inputs.shape(2) == kPlaneBytes, "too few inputs");
    for (size_t number = 0; number < inputs.shape(0); number++) {
      blocks_.emplace_back(Block{Evaluator(feeds), {}}).feeds.start(&inputs(number, 0, 0));
    }
  }
  TimedRun(const TimedRun&) = delete;

  void add(const TimedSteps& steps, Array<uint16_t, 2> samples) {
    require(samples.shape(1) == blocks_.size() * kBlockTraces, "each trace needs a column");
    for (const RowEnd& end : steps.rows) require(end.row < samples.shape(0), "too few rows");
    run(steps, [&](size_t block, TimedJob& job) {
      job.samples = samples.data() + block * kBlockTraces;
      job.sample_stride = samples.shape(1);
    });
  }

  void count(const TimedSteps& steps, Array<uint32_t, 2> ones) {
    const size_t groups = ones.shape(0);
    require(groups && blocks_.size() % groups == 0, "the groups must be of one size");
    require(ones.shape(1) == steps.differences, "each difference needs a counter");
    run(steps, [&](size_t block, TimedJob& job) {
      job.ones = ones.data() + block * groups / blocks_.size() * steps.differences;
    });
  }

 private:
  struct alignas(kPlaneBytes) Plane {
    Plane() {}  // pages that no value reaches stay untouched
    uint8_t bytes[kPlaneBytes];
  };

  struct Block {
    Evaluator feeds;
    std::vector<Plane> planes;
  };

  template <typename Aim>
  void run(const TimedSteps& steps, Aim aim) {
    require(steps.cycles.size() <= steps_left_, "the feeds end early");
    steps_left_ -= steps.cycles.size();
    for (size_t number = 0; number < blocks_.size(); number++) {
      auto& [feeds, planes] = blocks_[number];
      if (planes.size() < steps.planes) planes.resize(2 * steps.planes);
      std::memset(planes.at(kZeroSlot).bytes, 0, kPlaneBytes);
      std::memset(planes.at(kOneSlot).bytes, 0xff, kPlaneBytes);
      TimedJob job = {};
      job.planes = reinterpret_cast<uint8_t*>(planes.data());
      job.row = steps.rows.data();
      aim(number, job);
      for (const auto& code : steps.cycles) {
        feeds.feed(job.planes + TimedCode::kFirstFedPlane * kPlaneBytes);
        vector_path().count_transitions({code->stretches.data(), code->stretches.size(),
                                         code->choices.data(), code->differences.data()},
                                        job);
      }
      if (job.has_overflowed) throw std::overflow_error("a sample does not fit 16 bits");
    }
  }

  Array<const uint8_t, 3> inputs_;
  size_t steps_left_;
  std::vector<Block> blocks_;
};

void construct_compiler(TimedCompiler* self, const Table& gates, const Column& delays,
                        const Column& observed, const Table& changes, const Column& ends,
                        const Table& taps, size_t room) {
  uint32_t most_fed = 0;
  for (size_t step = 0; step < ends.size(); step++) {
    most_fed = std::max(most_fed, ends(step) - (step ? ends(step - 1) : 0));
  }
  Waveforms waveforms(rows_of<Gate>(gates), words_of(delays), words_of(observed), most_fed);
  new (self) TimedCompiler(std::move(waveforms), rows_of<Change>(changes), words_of(ends),
                           rows_of<NetTap>(taps), room);
}

auto owners_of(const TimedSteps& steps) {
  std::vector<std::array<uint32_t, 2>> owners;
  const RowEnd* end = steps.rows.data();
  for (const auto& code : steps.cycles) {
    const uint32_t* gate = code->owners.data();
    for (const Stretch& stretch : code->stretches) {
      for (uint32_t left = stretch.differences; left; left--) owners.push_back({end->row, *gate++});
      end += stretch.ends_row;
    }
  }
  return table_of(owners);
}

}  // namespace

void bind_timed(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<TimedSteps>(module, "TimedSteps")
      .def("owners", &owners_of)
      .def_ro("bits", &TimedSteps::differences)
      .def_prop_ro("cycles", [](const TimedSteps& self) { return self.cycles.size(); });

  nb::class_<TimedCompiler>(module, "TimedCompiler")
      .def("__init__", &construct_compiler)
      .def("is_done", &TimedCompiler::is_done)
      .def("fits", &TimedCompiler::fits)
      .def("next", &TimedCompiler::next, ReleaseGil());

  nb::class_<TimedRun>(module, "TimedRun")
      .def(nb::init<const LoweredCircuit&, Array<const uint8_t, 3>>(), nb::keep_alive<1, 2>())
      .def("add", &TimedRun::add, "steps"_a, "samples"_a.noconvert(), ReleaseGil())
      .def("count", &TimedRun::count, "steps"_a, "ones"_a.noconvert(), ReleaseGil());
}

}  // namespace leaklab

// Runs segments' code from Python.
#include "native/bindings.h"
#include "sim/native/store.h"
#include "sim/native/tables.h"

namespace leaklab {
namespace {

using Constants = Array<const uint16_t, 1>;

Evaluator started(Store& store, const LoweredCircuit& code, const Column& sources,
                  const Column& targets, const uint16_t* constants, size_t constant_count,
                  size_t largest) {
  require(sources.size() >= code.inputs && targets.size() == code.outputs &&
              constant_count == code.samples,
          "the segment does not fit its code");
  Evaluator evaluator(code);
  evaluator.start(store.gather(sources.data(), sources.size()), constants, largest);
  return evaluator;
}

void stream(Store& store, const LoweredCircuit& code, const Column& sources, const Column& targets,
            const Constants& constants, size_t largest, RowSink& sink, const Table& picks) {
  require(picks.shape(1) == 2, "a pick is a sample and a column");
  Evaluator evaluator =
      started(store, code, sources, targets, constants.data(), constants.size(), largest);
  const Pick* first = reinterpret_cast<const Pick*>(picks.data());
  const Pick* last = first + picks.shape(0);
  bool is_all = first != last && picks.shape(0) == code.samples;
  for (const Pick* pick = first; pick != last; pick++) {
    require(pick->sample < code.samples && (pick == first || pick->sample >= pick[-1].sample),
            "the picks are out of order");
    is_all &= pick->sample == pick - first && pick->column == first->column + pick->sample;
  }
  is_all ? evaluator.stream(sink, first->column) : evaluator.stream(sink, first, last);
  store.finish(evaluator, targets.data(), targets.size());
}

void count(Store& store, const LoweredCircuit& code, const Column& sources, const Column& targets,
           Array<uint64_t, 1> counters) {
  require(counters.size() == code.counters, "each bit needs a counter");
  Evaluator evaluator = started(store, code, sources, targets, nullptr, 0, 0);
  store.finish(evaluator, targets.data(), targets.size(), counters.data());
}

void read_planes(Store& store, const Column& sources, Array<uint8_t, 2> planes) {
  require(planes.size() == sources.size() * kPlaneBytes, "each source needs a plane");
  std::memcpy(planes.data(), store.gather(sources.data(), sources.size()), planes.size());
}

// Keeps the samples of some lanes of a block, as (samples, traces).
class LaneSink : public RowSink {
 public:
  using Samples = nb::ndarray<nb::ndim<2>, nb::c_contig, nb::device::cpu>;

  LaneSink(Samples samples, size_t first_lane) : samples_(samples), first_(first_lane) {
    require(samples.itemsize() <= 2, "the samples must have 8 or 16 bits");
  }

  void expect(size_t blocks, size_t samples) const override {
    require(first_ + samples_.shape(1) <= blocks * kBlockTraces, "a trace has no samples");
    require(samples <= samples_.shape(0), "a sample has no row");
  }

  void start_block(size_t block) override { start_ = block * kBlockTraces; }

  void add(const Rows& rows) override {
    if (samples_.itemsize() == 1) {
      rows.wide ? copy<uint16_t, uint8_t>(rows) : copy<uint8_t, uint8_t>(rows);
    } else {
      rows.wide ? copy<uint16_t, uint16_t>(rows) : copy<uint8_t, uint16_t>(rows);
    }
  }

 private:
  template <typename From, typename To>
  void copy(const Rows& rows) {
    const size_t traces = samples_.shape(1), first = std::max(first_, start_);
    const size_t end = std::min(first_ + traces, start_ + kBlockTraces);
    for (size_t r = 0; first < end && r < rows.count; r++) {
      std::copy_n(static_cast<const From*>(rows.data) + r * rows.stride + first - start_,
                  end - first,
                  static_cast<To*>(samples_.data()) + (rows.first + r) * traces + first - first_);
    }
  }

  Samples samples_;
  size_t first_, start_ = 0;
};

}  // namespace

void bind_segments(nb::module_& module) {
  using namespace nb::literals;

  module.attr("FIRST_CARRIED") = kFirstCarried;

  nb::class_<LaneSink, RowSink>(module, "LaneSink")
      .def(nb::init<LaneSink::Samples, size_t>(), "samples"_a.noconvert(), "first_lane"_a);

  nb::class_<Store>(module, "Store")
      .def(
          "__init__",
          [](Store* self, size_t planes, Array<const uint8_t, 2> inputs) {
            require(inputs.shape(1) == kPlaneBytes, "the inputs must be planes");
            new (self) Store(planes, inputs.data(), inputs.shape(0));
          },
          "planes"_a, "inputs"_a.noconvert(), nb::keep_alive<1, 3>())
      .def("stream", &stream, ReleaseGil())
      .def("count", &count, "code"_a, "sources"_a, "targets"_a, "counters"_a.noconvert(),
           ReleaseGil())
      .def("read", &read_planes, "sources"_a, "planes"_a.noconvert());

  module.def("lower_counts", [](const Table& nodes, const Table& bits, const Column& outputs) {
    return lower_counts(rows_of<Node>(nodes), rows_of<LiteralPair>(bits), words_of(outputs));
  });
}

}  // namespace leaklab

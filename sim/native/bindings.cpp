#include "native/bindings.h"

#include <nanobind/stl/tuple.h>

#include "sim/native/aligned_counts.h"
#include "sim/native/cuts.h"
#include "sim/native/evaluator.h"
#include "sim/native/symbolic_soc.h"
#include "sim/native/tables.h"

namespace leaklab {
namespace {

void construct_specialiser(Specialiser* self, const Table& gates, const Table& flip_flops,
                           const Column& probes, const Column& weights, uint32_t measure) {
  require(weights.shape(0) > 1, "each probe needs a weight");
  new (self) Specialiser({rows_of<Gate>(gates), rows_of<FlipFlop>(flip_flops), words_of(probes)},
                         words_of(weights), static_cast<Measure>(measure));
}

void drive(Specialiser& self, const Column& port, const Column& values) {
  require(port.shape(0) == values.shape(0), "each bit of the port needs a value");
  self.drive(words_of(port), values.data());
  self.settle();
}

void construct_soc(SymbolicSoc* self, Specialiser& core, const nb::dict& ports, const Column& image,
                   const Column& input_offsets, const nb::bytes& example, const Table& generator,
                   const Table& substitutions) {
  const auto port = [&](const char* name) { return words_of(nb::cast<Column>(ports[name])); };
  SocPorts found = {port("fetch_index_o"), port("fetch_word_i"), port("ram_wdata_o"),
                    port("ram_rdata_i"),   port("pc_o"),         port("status_o"),
                    port("computed_o"),    port("forcing_i"),    port("forced_i")};
  new (self) SymbolicSoc(core, std::move(found), words_of(image), words_of(input_offsets),
                         bytes_of(example), rows_of<Generator>(generator).at(0),
                         rows_of<Substitution>(substitutions));
}

auto tables_of(const Segment& segment) {
  return std::make_tuple(
      table_of(segment.nodes), table_of(segment.flips), table_of(segment.sample_ends),
      table_of(segment.outputs), table_of(segment.constants), table_of(segment.bounds),
      table_of(segment.probes), table_of(segment.sources), table_of(segment.targets));
}

using Planes = Array<const uint8_t, 3>;

void require_planes(const LoweredCircuit& circuit, const Planes& inputs,
                    const Array<uint8_t, 3>& outputs) {
  require(inputs.shape(1) >= circuit.inputs && inputs.shape(2) == kPlaneBytes, "too few inputs");
  require(outputs.shape(0) == inputs.shape(0) && outputs.shape(2) == kPlaneBytes &&
              (outputs.shape(1) == circuit.outputs || outputs.shape(1) == 0),
          "the outputs have the wrong shape");
}

// Calls `take_samples` for each block, and then computes its outputs if there is room for them.
template <typename TakeSamples>
void run_blocks(const LoweredCircuit& circuit, const Planes& inputs, Array<uint8_t, 3>& outputs,
                TakeSamples take_samples) {
  require_planes(circuit, inputs, outputs);
  Evaluator evaluator(circuit);
  for (size_t block = 0; block < inputs.shape(0); block++) {
    evaluator.start(inputs.data() + block * inputs.shape(1) * kPlaneBytes);
    take_samples(evaluator, block);
    if (outputs.shape(1)) evaluator.finish(&outputs(block, 0, 0));
  }
}

template <typename Sample>
void evaluate(const LoweredCircuit& circuit, Planes inputs, Array<Sample, 2> samples,
              Array<uint8_t, 3> outputs) {
  require(samples.shape(0) == circuit.samples && samples.shape(1) == inputs.shape(0) * kBlockTraces,
          "the samples have the wrong shape");
  require(sizeof(Sample) > 1 || circuit.largest_sample <= UINT8_MAX, "the samples need 16 bits");
  constexpr RowForm kForm = sizeof(Sample) > 1 ? RowForm::kShorts : RowForm::kBytes;
  run_blocks(circuit, inputs, outputs, [&](Evaluator& evaluator, size_t block) {
    evaluator.write(samples.data() + block * kBlockTraces, kForm, samples.shape(1),
                    circuit.samples);
  });
}

void stream(const LoweredCircuit& circuit, Planes inputs, RowSink& sink,
            Array<uint8_t, 3> outputs) {
  sink.expect(inputs.shape(0), circuit.samples);
  run_blocks(circuit, inputs, outputs, [&](Evaluator& evaluator, size_t block) {
    sink.start_block(block);
    evaluator.stream(sink);
  });
}

void count_bits(const LoweredCircuit& circuit, Planes inputs, Array<uint64_t, 1> counters) {
  require(inputs.shape(1) >= circuit.inputs && inputs.shape(2) == kPlaneBytes, "too few inputs");
  require(counters.size() == circuit.counters, "each bit needs a counter");
  require(circuit.samples == 0 && circuit.outputs == 0, "the code must only count");
  Evaluator evaluator(circuit);
  for (size_t block = 0; block < inputs.shape(0); block++) {
    evaluator.start(inputs.data() + block * inputs.shape(1) * kPlaneBytes);
    evaluator.finish(nullptr, counters.data());
  }
}

// Each step of the feeds is the bits of one value, of at most 16.
void count_values(const LoweredCircuit& feeds, Planes inputs, Array<uint32_t, 2> counts) {
  require(inputs.shape(1) >= feeds.inputs && inputs.shape(2) == kPlaneBytes, "too few inputs");
  const size_t bits = feeds.outputs / std::max<size_t>(feeds.samples, 1);
  require(bits <= 16 && feeds.most_fed == bits, "the values must be of one size");
  require(counts.shape(0) == feeds.samples && counts.shape(1) == 1u << bits, "too few counters");
  Evaluator evaluator(feeds);
  uint8_t planes[2 * kBlockTraces] = {}, low[kBlockTraces], high[kBlockTraces] = {};
  for (size_t block = 0; block < inputs.shape(0); block++) {
    evaluator.start(&inputs(block, 0, 0));
    for (size_t step = 0; step < feeds.samples; step++) {
      evaluator.feed(planes);
      vector_path().transpose(planes, low);
      if (bits > 8) vector_path().transpose(planes + kBlockTraces, high);
      uint32_t* const row = &counts(step, 0);
      for (size_t trace = 0; trace < kBlockTraces; trace++) row[low[trace] | high[trace] << 8]++;
    }
  }
}

void add_trace(AlignedCounts& self, size_t trace_class, Array<const uint64_t, 1> steps,
               const Table& changes) {
  require(changes.shape(1) * sizeof(uint32_t) == sizeof(WordChange), "a change has four words");
  self.add(trace_class, steps.data(), steps.size(),
           reinterpret_cast<const WordChange*>(changes.data()), changes.shape(0));
}

}  // namespace

void bind_sim(nb::module_& module) {
  using namespace nb::literals;

  nb::dict status;
  for (const Field& field : kStatusFields) {
    status[field.name] = nb::make_tuple(field.lowest, field.bits);
  }
  module.attr("STATUS_FIELDS") = status;

  nb::class_<Specialiser>(module, "Specialiser")
      .def("__init__", &construct_specialiser)
      .def("input", [](Specialiser& self, uint32_t number) { return self.graph().input(number); })
      .def("drive", &drive)
      .def("read", [](Specialiser& self,
                      const Column& port) { return table_of(self.read(words_of(port))); })
      .def("set_recording", &Specialiser::set_recording)
      .def("clock_edge", [](Specialiser& self) { self.clock_edge(); })
      .def("learn_steps",
           [](Specialiser& self, const Column& data, const Column& words, size_t first_cycle) {
             self.learn_steps(words_of(data), words_of(words), first_cycle);
           })
      .def("show_held_in",
           [](Specialiser& self, const Column& samples) { self.show_held_in(words_of(samples)); })
      .def("both",
           [](Specialiser& self, Literal a, Literal b) { return self.graph().make_and(a, b); })
      .def("assume", &Specialiser::assume)
      .def("excerpt",
           [](Specialiser& self, Literal literal) {
             const Excerpt found = excerpt_of(self.graph().nodes(), literal);
             return std::make_tuple(table_of(found.nodes), table_of(found.inputs));
           })
      .def("observe", &Specialiser::observe)
      .def("keep_history", &Specialiser::keep_history)
      .def("history", [](Specialiser& self) { return table_of(self.history()); })
      .def("size", &Specialiser::size)
      .def("nodes", [](Specialiser& self) { return table_of(self.graph().nodes()); })
      .def("flips", [](Specialiser& self) { return table_of(self.flips()); })
      .def("samples", [](Specialiser& self) { return table_of(self.samples()); });

  nb::enum_<SymbolicSoc::State>(module, "State")
      .value("RUNNING", SymbolicSoc::kRunning)
      .value("HALTED", SymbolicSoc::kHalted)
      .value("DATA_DEPENDENT", SymbolicSoc::kDataDependent)
      .value("NEEDS_RANDOMNESS", SymbolicSoc::kNeedsRandomness)
      .value("SEGMENT_ENDS", SymbolicSoc::kSegmentEnds);

  nb::class_<SymbolicSoc>(module, "SymbolicSoc")
      .def("__init__", &construct_soc, nb::keep_alive<1, 2>())
      .def("advance", &SymbolicSoc::advance, ReleaseGil())
      .def("supply", &SymbolicSoc::supply)
      .def("set_example",
           [](SymbolicSoc& self, const nb::bytes& example) { self.set_example(bytes_of(example)); })
      .def("cut",
           [](SymbolicSoc& self, const Column& seeds, size_t usual_cycles) {
             return tables_of(self.cut(words_of(seeds), usual_cycles));
           })
      .def("prologue", [](SymbolicSoc& self) { return tables_of(self.segmenter().prologue()); })
      .def("planes", [](SymbolicSoc& self) { return self.segmenter().planes(); })
      .def("sources_of",
           [](SymbolicSoc& self, const Column& offsets) {
             return table_of(self.sources_of(words_of(offsets)));
           })
      .def("condition", &SymbolicSoc::condition)
      .def("cycles", &SymbolicSoc::cycles)
      .def("retired", &SymbolicSoc::retired)
      .def("pc", &SymbolicSoc::pc)
      .def("read_bytes",
           [](SymbolicSoc& self, const Column& offsets) {
             return table_of(self.read_bytes(words_of(offsets)));
           })
      .def("possible_accesses",
           [](SymbolicSoc& self) { return table_of(self.possible_accesses()); })
      .def("varying_reads", [](SymbolicSoc& self) { return table_of(self.varying_reads()); })
      .def("timeline", [](SymbolicSoc& self) { return table_of(self.timeline()); });

  module.def("lower_feeds", [](const Table& nodes, const Column& literals, const Column& ends) {
    return lower_feeds(rows_of<Node>(nodes), words_of(literals), words_of(ends));
  });
  module.def("count_values", &count_values, "feeds"_a, "inputs"_a, "counts"_a.noconvert(),
             ReleaseGil());

  nb::class_<AlignedCounts>(module, "AlignedCounts")
      .def(nb::init<size_t>())
      .def("add", &add_trace, ReleaseGil())
      .def("size", &AlignedCounts::size)
      .def("sites", [](AlignedCounts& self) { return table_of(self.sites()); })
      .def("edges", [](AlignedCounts& self, size_t first, size_t end) {
        return table_of(self.edges(first, end));
      });

  nb::class_<LoweredCircuit>(module, "LoweredCircuit")
      .def("__init__",
           [](LoweredCircuit* self, const Table& nodes, const Table& flips, const Table& samples,
              const Column& outputs, const Column& weights) {
             new (self) LoweredCircuit(lower(rows_of<Node>(nodes), rows_of<Flip>(flips),
                                             rows_of<Sample>(samples), words_of(outputs),
                                             words_of(weights)));
           })
      .def("__getstate__",
           [](const LoweredCircuit& self) {
             return std::make_tuple(table_of(self.code), self.slots, self.tallies, self.inputs,
                                    self.samples, self.outputs, self.sample_code,
                                    self.largest_sample, self.most_flips, self.counters);
           })
      .def("__setstate__",
           [](LoweredCircuit* self, const std::tuple<Table, size_t, size_t, size_t, size_t, size_t,
                                                     size_t, uint32_t, size_t, size_t>& state) {
             const auto& [code, slots, tallies, inputs, samples, outputs, sample_code, largest,
                          most_flips, counters] = state;
             new (self) LoweredCircuit{rows_of<uint32_t>(code),
                                       {},
                                       slots,
                                       tallies,
                                       inputs,
                                       samples,
                                       outputs,
                                       sample_code,
                                       largest,
                                       most_flips,
                                       counters};
           })
      .def_ro("samples", &LoweredCircuit::samples)
      .def_ro("outputs", &LoweredCircuit::outputs)
      .def_ro("counters", &LoweredCircuit::counters)
      .def_ro("accesses", &LoweredCircuit::accesses)
      .def_ro("sample_code", &LoweredCircuit::sample_code)
      .def_prop_ro("length", [](const LoweredCircuit& self) { return self.code.size(); })
      .def("sample_inputs", [](const LoweredCircuit& self) { return table_of(self.sample_inputs); })
      .def("stream", &stream, "inputs"_a, "sink"_a, "outputs"_a.noconvert(), ReleaseGil())
      .def("count", &count_bits, "inputs"_a, "counters"_a.noconvert(), ReleaseGil())
      .def_ro("largest_sample", &LoweredCircuit::largest_sample)
      .def("evaluate", &evaluate<uint8_t>, "inputs"_a, "samples"_a.noconvert(),
           "outputs"_a.noconvert(), ReleaseGil())
      .def("evaluate", &evaluate<uint16_t>, "inputs"_a, "samples"_a.noconvert(),
           "outputs"_a.noconvert(), ReleaseGil());
}

}  // namespace leaklab

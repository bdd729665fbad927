#include "native/bindings.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "sim/native/tables.h"
#include "sim/prover/native/operands.h"
#include "sim/prover/native/prover.h"
#include "sim/prover/native/suspects.h"
#include "sim/prover/native/sweep.h"
#include "sim/prover/native/walk.h"

namespace leaklab {
namespace {

using namespace prover;
using Trials = Array<const uint64_t, 1>;
using Literals = std::vector<Literal>;
using Masks =
    std::vector<std::pair<std::vector<std::pair<Literal, Literals>>, std::vector<Literals>>>;

// Each call does about this much, so that Python sees limits and Ctrl-C. It is no length of time,
// so that a limit is met at the same place on every machine.
constexpr size_t kNodesPerTurn = 1 << 15, kBitsPerTurn = 1 << 12, kPairsPerTurn = 1 << 14;
constexpr size_t kNetsPerTurn = 1 << 20;

std::vector<Node> nodes_of(const Table& table, const Trials& trials) {
  require(table.shape(1) == 3 && table.shape(0) > 0, "a node has three words");
  const Node* nodes = reinterpret_cast<const Node*>(table.data());
  require(nodes[0].kind == kConstantNode, "node 0 is the constant");
  for (size_t i = 1; i < table.shape(0); i++) {
    const auto [kind, a, b] = nodes[i];
    const bool valid =
        kind == kInputNode   ? a <= kResidue && (!is_given(nodes[i]) || b < trials.size())
        : kind == kShareNode ? a / 2 < i
                             : (kind == kAndNode || kind == kXorNode) && std::max(a, b) / 2 < i;
    require(valid, "a node is unknown or out of order");
  }
  return {nodes, nodes + table.shape(0)};
}

Problem problem_of(const Table& table, const Column& stored, const Trials& trials) {
  Problem problem = {nodes_of(table, trials),
                     std::vector<bool>(table.shape(0)),
                     {trials.data(), trials.data() + trials.size()},
                     {},
                     {}};
  const std::vector<Node>& nodes = problem.nodes;
  for (size_t i = 0; i < stored.size(); i++) problem.stored.at(stored.data()[i] / 2) = true;
  for (size_t i = 0; i < table.shape(0); i++) {
    if (!is_gate(nodes[i])) problem.stored[i] = true;
    if (nodes[i].kind == kShareNode) problem.stored[nodes[i].a / 2] = true;
  }
  return problem;
}

void construct_prover(Prover* self, const Table& nodes, const Column& stored, const Trials& trials,
                      const Masks& masks, const Column& word_bits, const Column& word_bounds,
                      bool by_last_use) {
  Problem problem = problem_of(nodes, stored, trials);
  const auto known = [&](const Literals& bits) {
    for (const Literal bit : bits) require(bit / 2 < problem.nodes.size(), "no such node");
    return bits;
  };
  for (const auto& [draws, shares] : masks) {
    Mask& mask = problem.masks.emplace_back();
    for (const auto& [condition, bits] : draws)
      mask.draws.push_back({known({condition})[0], known(bits)});
    for (const Literals& share : shares) mask.shares.push_back(known(share));
  }
  for (size_t word = 1; word < word_bounds.size(); word++) {
    const uint32_t start = word_bounds(word - 1), stop = word_bounds(word);
    require(start <= stop && stop <= word_bits.size(), "a word is out of bounds");
    problem.words.push_back(known({word_bits.data() + start, word_bits.data() + stop}));
  }
  new (self) Prover(std::move(problem), by_last_use);
}

size_t translate(Prover& self) {
  Translation& circuit = self.circuit();
  const size_t end = std::min(circuit.nodes(), circuit.translated() + kNodesPerTurn);
  while (circuit.translated() < end) circuit.translate_next();
  return circuit.translated();
}

Observation observation(size_t nodes, const Table& bits, const Column& bounds, size_t number) {
  require(bits.shape(1) == 2 && number + 1 < bounds.size(), "no such observation");
  const uint32_t start = bounds.data()[number], stop = bounds.data()[number + 1];
  require(start <= stop && stop <= bits.shape(0), "an observation is out of bounds");
  const Bit* all = reinterpret_cast<const Bit*>(bits.data());
  const Observation seen = {all + start, all + stop};
  for (const Bit& bit : seen) {
    require(std::max(bit.a, bit.b) / 2 < nodes, "no such node");
  }
  return seen;
}

Decision* decisions_in(const Array<uint32_t, 2>& table, size_t count) {
  require(table.shape(0) == count && table.shape(1) * sizeof(uint32_t) == sizeof(Decision),
          "the decisions have the wrong shape");
  return reinterpret_cast<Decision*>(table.data());
}

size_t decide(Prover& self, const Table& bits, const Column& bounds, const Column& chosen,
              Array<uint32_t, 2> decisions) {
  Decision* out = decisions_in(decisions, chosen.size());
  size_t done = 0;
  for (size_t spent = 0; done < chosen.size() && spent < kBitsPerTurn; done++) {
    const Observation seen =
        observation(self.circuit().translated(), bits, bounds, chosen.data()[done]);
    out[done] = self.decide(seen);
    spent += 1 + (seen.last - seen.first);
  }
  return done;
}

std::vector<std::vector<uint32_t>> pair_up(Prover& self, const Table& bits, const Column& bounds,
                                           const Column& chosen) {
  std::vector<std::vector<uint32_t>> unproved;
  const size_t end = self.pairs_tried() + kPairsPerTurn;
  while (unproved.size() < chosen.size() && self.pairs_tried() < end) {
    unproved.push_back(self.pair_up(
        observation(self.circuit().translated(), bits, bounds, chosen.data()[unproved.size()])));
  }
  return unproved;
}

void construct_walk(Walk* self, const Table& nodes, const Column& stored, const Trials& trials,
                    const Table& bits, const Column& bounds, const Column& chosen) {
  std::vector<std::vector<Bit>> observations;
  for (size_t i = 0; i < chosen.size(); i++) {
    const Observation seen = observation(nodes.shape(0), bits, bounds, chosen.data()[i]);
    observations.emplace_back(seen.first, seen.last);
  }
  new (self) Walk(problem_of(nodes, stored, trials), std::move(observations));
}

size_t advance(Walk& self, Array<uint32_t, 2> decisions) {
  Decision* out = decisions_in(decisions, self.observations());
  for (size_t steps = 0; steps < kBitsPerTurn && self.decided() < self.observations(); steps++) {
    if (const auto decision = self.step()) out[self.decided() - 1] = *decision;
  }
  return self.decided();
}

// Gives the distinct sets one after another, each ended by a zero. `places` gets the number of each
// bit's set, from 1, or 0 if it has none.
std::vector<uint32_t> operand_sets(const Table& nodes, const Column& stored, const Trials& trials,
                                   const Table& bits, Array<uint32_t, 1> places) {
  constexpr size_t kMostOperands = 24;
  require(bits.shape(1) == 2 && places.size() == bits.shape(0), "the bits have the wrong shape");
  const Bit* first = reinterpret_cast<const Bit*>(bits.data());
  const std::vector<Bit> seen(first, first + bits.shape(0));
  for (const Bit& bit : seen) require(std::max(bit.a, bit.b) / 2 < nodes.shape(0), "no such node");
  Supports supports(kMostOperands);
  const auto ids = operands_of(problem_of(nodes, stored, trials), seen, supports);
  std::vector<uint32_t> numbers(supports.size()), members;
  for (uint32_t i = 0, count = 0; i < ids.size(); i++) {
    if (const auto& set = supports.members(ids[i]); !set.empty() && !numbers[ids[i]]) {
      numbers[ids[i]] = ++count;
      members.insert(members.end(), set.begin(), set.end());
      members.push_back(0);
    }
    places.data()[i] = numbers[ids[i]];
  }
  return members;
}

std::vector<std::vector<uint32_t>> suspects(const Table& nodes, const Trials& trials,
                                            const Table& bits, const Column& bounds,
                                            const Column& chosen) {
  std::vector<std::vector<uint32_t>> sets(chosen.size());
  for (size_t i = 0; i < sets.size(); i++) {
    for (const Bit& bit : observation(nodes.shape(0), bits, bounds, chosen.data()[i])) {
      sets[i].push_back(bit.a / 2);
    }
  }
  return suspects_in(nodes_of(nodes, trials), sets);
}

void construct_sweep(Sweep* self, const Table& cells, const Column& roots, const Column& ones) {
  new (self) Sweep(rows_of<Cell>(cells), words_of(roots), words_of(ones));
}

void advance_sweep(Sweep& self, const Table& history, const Array<const uint8_t, 1>& watches) {
  require(history.shape(1) == 2, "a change has two words");
  const size_t end = self.work() + kNetsPerTurn;
  while (self.cycles() < watches.size() && self.work() < end) {
    self.step(reinterpret_cast<const Change*>(history.data()), history.shape(0),
              static_cast<Watch>(watches(self.cycles())));
  }
}

}  // namespace

void bind_prover(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Prover>(module, "Prover")
      .def("__init__", &construct_prover)
      .def("has_lost_track", [](Prover& self) { return self.circuit().has_lost_track(); })
      .def("bytes", &Prover::bytes)
      .def("pairs_tried", &Prover::pairs_tried)
      .def("translate", &translate, ReleaseGil())
      .def("decide", &decide, "bits"_a, "bounds"_a, "chosen"_a, "decisions"_a.noconvert(),
           ReleaseGil())
      .def("pair_up", &pair_up, ReleaseGil());

  module.def("operand_sets", &operand_sets, "nodes"_a, "stored"_a, "trials"_a, "bits"_a,
             "places"_a.noconvert(), ReleaseGil());

  module.def("suspects_in", &suspects, ReleaseGil());

  nb::class_<Sweep>(module, "Sweep")
      .def("__init__", &construct_sweep)
      .def("advance", &advance_sweep, ReleaseGil())
      .def("cycles", &Sweep::cycles)
      .def("members", [](Sweep& self) { return self.sets().members().size(); })
      .def("count", [](Sweep& self) { return self.reaches().size(); })
      .def("tables",
           [](Sweep& self) {
             return std::make_tuple(table_of(self.sets().members()), table_of(self.sets().bounds()),
                                    table_of(self.reaches()));
           })
      .def("meeting", [](Sweep& self, uint32_t net, const Column& values) {
        const auto [first, origins] = self.meeting(net, words_of(values));
        return std::make_tuple(first, table_of(origins));
      });

  nb::class_<Walk>(module, "Walk")
      .def("__init__", &construct_walk)
      .def("advance", &advance, "decisions"_a.noconvert(), ReleaseGil());
}

}  // namespace leaklab

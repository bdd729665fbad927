// Runs a program on the SoC's netlist with its inputs as symbols. What depends on them is left as
// a circuit, with the flips that each cycle adds to the trace.
#pragma once

#include <vector>

#include "sim/native/graph.h"
#include "sim/native/ram.h"
#include "sim/native/soc.h"

namespace leaklab {

// A netlist's gate. Its operands are literals over gates, which are numbered like nodes.
enum GateKind : uint32_t { kSourceGate, kAndGate, kXorGate, kMuxGate };
struct Gate {
  uint32_t kind;
  Literal a, b, select;  // a multiplexer gives b if select is true
};

struct FlipFlop {
  uint32_t gate;
  Literal data, enable;
  uint32_t initial;
};

using Port = std::vector<Literal>;

struct Netlist {
  std::vector<Gate> gates;
  std::vector<FlipFlop> flip_flops;
  Port fetch_index, fetch_word, ram_wdata, ram_rdata, pc, status, probes;
};

struct Flip {
  Literal before, after;
  uint32_t probe;
};

struct Sample {
  uint32_t flips_end;  // its flips start where the previous sample's end
  uint32_t constant;   // flips that happen whatever the inputs
};

class Specialiser {
 public:
  enum State { kRunning, kHalted, kDataDependent };

  // Where an address depends on the inputs, the timeline has the one that `example` leads to.
  // With `counts_values`, what a probe holds in a cycle is recorded as a flip from zero.
  Specialiser(Netlist netlist, const std::vector<uint32_t>& image,
              const std::vector<uint32_t>& input_offsets, std::vector<uint32_t> weights,
              std::vector<uint8_t> example, bool counts_values);
  Specialiser(const Specialiser&) = delete;

  State advance(size_t cycles);
  std::vector<Literal> read_probes();
  std::vector<Literal> read_bytes(const std::vector<uint32_t>& offsets);

  const Graph& graph() const { return graph_; }
  const std::vector<Cycle>& timeline() const { return timeline_; }
  const std::vector<Cycle>& possible_accesses() const { return possible_accesses_; }
  // For each read whose address depends on data: its pc, and the 32 literals of the status word.
  const std::vector<uint32_t>& varying_reads() const { return varying_reads_; }
  const std::vector<Flip>& flips() const { return flips_; }
  const std::vector<Sample>& samples() const { return samples_; }

 private:
  struct Net {
    uint32_t valid_until;  // the last epoch in which `value` holds
    Literal value;
  };

  // Flip-flops with one enable, so that an idle register costs one look.
  struct Bank {
    Literal enable;
    std::vector<FlipFlop> flip_flops;
  };

  struct ProbedBit {
    Literal net;
    Literal value;
    uint32_t probe;
  };

  Literal value_of(Literal net) {
    const Net& known = nets_[net / 2];
    return (known.valid_until >= epoch_ ? known.value : compute(net / 2)) ^ (net & 1);
  }
  Literal compute(uint32_t gate);
  bool read_constant(const Port& port, uint32_t& value);
  void drive(const Port& port, const Word& word);
  std::vector<Literal> read_port(const Port& port);
  bool bound_access(Cycle& cycle);
  uint32_t in_example(const std::vector<Literal>& bits);
  void write_word(const Cycle& cycle);
  void write_somewhere();
  void count_flip(Literal before, Literal after, uint32_t probe);
  void clock_edge();
  State step();

  Netlist netlist_;
  std::vector<uint32_t> weights_;
  bool counts_values_;
  std::vector<Net> nets_;
  std::vector<Bank> banks_;
  std::vector<ProbedBit> probed_;
  std::vector<std::pair<uint32_t, Literal>> updates_;
  uint32_t epoch_ = 1;

  Graph graph_;
  Ram ram_;
  std::vector<Literal> status_;
  Address address_;  // it has places only in a cycle whose address depends on data
  std::vector<uint8_t> example_, example_values_;

  std::vector<Cycle> timeline_, possible_accesses_;
  std::vector<uint32_t> varying_reads_;
  std::vector<Flip> flips_;
  std::vector<Sample> samples_;
  bool recording_ = false;
  uint32_t constant_flips_ = 0;
};

}  // namespace leaklab

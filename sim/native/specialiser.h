// Runs a program on the SoC's netlist with its inputs as symbols. What depends on them is left as
// a circuit, with the flips that each cycle adds to the trace.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "sim/native/graph.h"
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

  // Byte i of the inputs is at RAM offset input_offsets[i], and its bits are inputs 8 * i and up.
  Specialiser(Netlist netlist, const std::vector<uint32_t>& image,
              const std::vector<uint32_t>& input_offsets, std::vector<uint32_t> weights);

  State advance(size_t cycles);
  std::vector<Literal> read_probes();
  std::vector<Literal> read_bytes(const std::vector<uint32_t>& offsets);

  const Graph& graph() const { return graph_; }
  const std::vector<Cycle>& timeline() const { return timeline_; }
  const std::vector<Flip>& flips() const { return flips_; }
  const std::vector<Sample>& samples() const { return samples_; }

 private:
  using Word = std::array<Literal, 32>;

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
  Word read_word(uint32_t index);
  void write_word(const Cycle& cycle);
  void count_flip(Literal before, Literal after, uint32_t probe);
  void clock_edge();
  State step();

  Netlist netlist_;
  std::vector<uint32_t> weights_;
  std::vector<Net> nets_;
  std::vector<Bank> banks_;
  std::vector<ProbedBit> probed_;
  std::vector<std::pair<uint32_t, Literal>> updates_;
  uint32_t epoch_ = 1;

  std::vector<uint32_t> image_;
  std::unordered_map<uint32_t, uint32_t> input_at_;  // RAM offset to input byte
  std::unordered_map<uint32_t, Word> touched_;

  Graph graph_;
  std::vector<Cycle> timeline_;
  std::vector<Flip> flips_;
  std::vector<Sample> samples_;
  bool recording_ = false;
  uint32_t constant_flips_ = 0;
};

}  // namespace leaklab

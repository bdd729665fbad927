// Steps a netlist whose inputs are symbols. What depends on them is left as a circuit, with the
// flips that each cycle adds to the trace. Whatever surrounds the netlist drives its ports.
#pragma once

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
  Port probes;
};

struct Flip {
  Literal before, after;
  uint32_t probe;
};

struct Sample {
  uint32_t flips_end;  // its flips start where the previous sample's end
  uint32_t constant;   // flips that happen whatever the inputs
};

// From this cycle on, a flip-flop or an input port holds this. Gate 0 ends a cycle's changes.
struct Change {
  uint32_t gate;
  Literal value;
};

class Specialiser {
 public:
  Specialiser(Netlist netlist, std::vector<uint32_t> weights, Measure measure);
  Specialiser(const Specialiser&) = delete;

  Literal value_of(Literal net) {
    const Net& known = nets_[net / 2];
    return (known.valid_until >= epoch_ ? known.value : compute(net / 2)) ^ (net & 1);
  }
  std::vector<Literal> read(const Port& port);
  // Gates that were read since the last edge keep their values until `settle`.
  void drive(const Port& port, const Literal* values);
  void settle() { epoch_++; }
  void clock_edge();
  // From now on the circuit holds only for inputs that make this true.
  void assume(Literal literal);

  void set_recording(bool recording) { recording_ = recording; }
  // Adds one bit's change to this cycle's sample. A value is recorded as a flip from zero.
  void record(Literal before, Literal after, uint32_t probe);
  // Ends the cycle's sample, with what the probes show.
  void observe();

  // To be called before the first cycle.
  void keep_history();
  // What the sources held at each clock edge so far, and then what they hold now.
  std::vector<Change> history() const;

  Graph& graph() { return graph_; }
  const std::vector<Flip>& flips() const { return flips_; }
  const std::vector<Sample>& samples() const { return samples_; }
  // A change takes about an eighth of what a node or a flip comes to cost.
  size_t size() const { return graph_.nodes().size() + flips_.size() + history_.size() / 8; }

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

  Literal compute(uint32_t gate);
  void note_changes(std::vector<Change>& held, std::vector<Change>& history) const;
  Literal as_assumed(Literal literal) const {
    const bool is_known = literal / 2 < assumed_.size() && assumed_[literal / 2] != kNotAssumed;
    return is_known ? assumed_[literal / 2] ^ (literal & 1) : literal;
  }

  Netlist netlist_;
  std::vector<uint32_t> weights_;
  Measure measure_;
  std::vector<Net> nets_;
  std::vector<Bank> banks_;
  std::vector<ProbedBit> probed_;
  std::vector<std::pair<uint32_t, Literal>> updates_;
  uint32_t epoch_ = 1;
  static constexpr uint8_t kNotAssumed = 2;
  std::vector<uint8_t> assumed_;  // by node

  Graph graph_;
  std::vector<Flip> flips_;
  std::vector<Sample> samples_;
  std::vector<Change> held_, history_;  // the first has a row for each source
  bool recording_ = false;
  uint32_t constant_flips_ = 0;
};

}  // namespace leaklab

// Steps a netlist whose inputs are symbols. What depends on them is left as a circuit, with the
// flips that each cycle adds to the trace. Whatever surrounds the netlist drives its ports.
#pragma once

#include <vector>

#include "sim/native/graph.h"
#include "sim/native/soc.h"
#include "sim/native/steps.h"

namespace leaklab {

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
  // `site` is where the program is; see `Steps`.
  void clock_edge(uint64_t site = 0);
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

  // A port that is read in every cycle. To be called before the first.
  Port as_output(const Port& port);
  // Every flip-flop may be control but these. Those of one of the `words` go together.
  void learn_steps(const Port& data, const Port& words, size_t first_cycle);
  // In these samples, each probe also shows what it held before. They are sorted.
  void show_held_in(std::vector<uint32_t> samples) { openings_ = std::move(samples); }

  // Each value that the next cycle starts from. After they are parked, a new segment starts.
  std::vector<Literal*> held();
  void start_segment();

  uint32_t weight(uint32_t probe) const { return weights_[probe]; }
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

  struct ProbedBit {
    Literal net;
    Literal value;
    uint32_t probe;
  };

  static constexpr uint32_t kForever = ~0u, kNotProbed = ~0u;

  Literal compute(uint32_t gate);
  void hold(uint32_t flip_flop, Literal value);
  void look_at(ProbedBit& bit);
  void note_changes(std::vector<Change>& held, std::vector<Change>& history) const;
  Literal as_assumed(Literal literal) const {
    const bool is_known = literal / 2 < assumed_.size() && assumed_[literal / 2] != kNotAssumed;
    return is_known ? assumed_[literal / 2] ^ (literal & 1) : literal;
  }

  Steps steps_;
  const Step* step_;
  std::vector<uint32_t> flip_flops_, sources_;  // their gates
  std::vector<uint32_t> weights_;
  Measure measure_;
  std::vector<Net> nets_;
  std::vector<ProbedBit> probed_;
  // A probed flip-flop is looked at only if it has changed, and any other net always.
  std::vector<uint32_t> probed_as_;  // by gate
  std::vector<uint64_t> always_looked_at_, to_look_at_;
  std::vector<std::pair<uint32_t, Literal>> updates_;
  uint32_t epoch_ = 1;
  static constexpr uint8_t kNotAssumed = 2;
  std::vector<uint8_t> assumed_;  // by node

  Graph graph_;
  std::vector<Flip> flips_;
  std::vector<Sample> samples_;
  std::vector<Change> held_, history_;  // the first has a row for each source
  bool recording_ = false;
  uint32_t constant_flips_ = 0, earlier_samples_ = 0;
  std::vector<uint32_t> openings_;
};

}  // namespace leaklab

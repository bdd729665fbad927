// Specialises the netlist once to each step of a program, however often a loop repeats that step.
//
// A step is a state of the control flip-flops, such as the fetch queue and the instruction. With
// those as constants, a few hundred gates are left between the others. Any choice of control
// flip-flops gives the same values, so a wrong one costs only time, and is mended as it shows.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/native/netlist.h"

namespace leaklab {

struct Update {
  uint32_t gate;
  Literal data;

  bool operator<(const Update& other) const {
    return std::pair(gate, data) < std::pair(other.gate, other.data);
  }
};

// Flip-flops with one enable, so that an idle register costs one look.
struct Bank {
  Literal enable;
  const std::vector<Update>* updates;
};

// A junction gate stands for `junctions[a]`. Each net that many gates read gets one, so that all
// steps share what lies behind it, such as the adder.
struct Step {
  std::vector<Literal> junctions;
  std::vector<Bank> banks;
};

class Steps {
 public:
  Steps(std::vector<Gate> gates, const std::vector<FlipFlop>& flip_flops);

  // The netlist's own, and after them those of the steps.
  std::vector<Gate>& gates() { return gates_; }
  size_t own_gates() const { return junction_of_.size(); }
  // The same net, which is quicker to read in a step. To be called before the first cycle.
  Literal as_output(Literal net);
  const Step& whole_netlist() const { return whole_; }

  // Each word is some flip-flops' gates, and may be control.
  void set_candidates(std::vector<std::vector<uint32_t>> words, size_t first_cycle) {
    words_ = std::move(words), first_cycle_ = first_cycle;
  }
  void note(uint32_t gate, Literal value) {
    if (place_of_[gate] != kNoPlace) state_[place_of_[gate]] = is_constant(value) ? value : 2;
  }
  // `site` is the same whenever the program comes by, and `value_of` gives what a flip-flop holds.
  template <typename ValueOf>
  const Step& choose(uint64_t site, ValueOf value_of) {
    if (words_.empty() || ++cycles_ < first_cycle_) return whole_;
    if (is_stale_ || known_.size() > kMostStates) {
      forget();
      for (const auto& word : words_) {
        for (const uint32_t gate : word) note(gate, value_of(gate));
      }
    }
    return recall(site);
  }

 private:
  static constexpr uint32_t kNoPlace = ~0u;
  static constexpr Literal kUnknown = ~0u;
  static constexpr size_t kMostStates = 1 << 17;

  struct Known {
    uint32_t visits = 0;
    Step step;
  };

  struct GateHash {
    size_t operator()(const Gate& gate) const;
    bool operator()(const Gate& x, const Gate& y) const;
  };

  void forget();
  const Step& recall(uint64_t site);
  void blame(const std::string& usual);
  Step specialised();
  Literal residue(Literal net);
  Literal fold(const Gate& gate);
  Literal intern(const Gate& gate);
  Literal new_junction();

  std::vector<Gate> gates_;
  Step whole_;
  std::vector<uint32_t> readers_;     // of each net
  std::vector<Literal> junction_of_;  // each net's gate, or 0
  uint32_t junction_count_ = 0;
  std::unordered_map<Gate, Literal, GateHash, GateHash> interned_;
  std::set<std::vector<Update>> update_lists_;

  std::vector<std::vector<uint32_t>> words_;
  std::vector<size_t> blames_;
  std::vector<uint32_t> place_of_;  // in the state, by gate
  std::string state_;               // of each control flip-flop: 0, 1, or 2 for a symbol
  std::unordered_map<std::string, Known> known_;
  std::unordered_map<uint64_t, std::string> last_at_;
  size_t cycles_ = 0, first_cycle_ = 0;
  bool is_stale_ = true;  // the state is not of today's words

  // Of the step that is being made.
  std::vector<Literal> residues_, junctions_;
};

}  // namespace leaklab

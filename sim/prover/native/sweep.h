// Follows what can reach each net of a netlist under any gate delays, cycle by cycle.
//
// A net is steady if it rests at a constant for the whole cycle: a source that held the same
// constant before, or a cell whose steady inputs decide it. An input of a cell is live if the cell
// still depends on it once the steady ones are fixed. A net can show the old and the new values of
// all sources that reach it through live inputs.
//
// Only nets whose inputs change are looked at. A net's set is reported only if it has grown since
// the last cycle and is within no other of this cycle, so every set is within one that is reported.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "sim/native/specialiser.h"
#include "sim/prover/native/distinct_sets.h"

namespace leaklab::prover {

constexpr uint32_t kCellInputs = 6;

// Input i is bit i of the truth table's index. A cell with no inputs is a source, or if its table
// is 1, a net that is never steady.
struct Cell {
  uint32_t arity;
  std::array<uint32_t, kCellInputs> inputs;
  uint32_t table_low, table_high;
};

enum Watch : uint8_t { kUnwatched, kSourcesWatched, kNetsWatched };

struct Reach {
  uint32_t cycle, net, set;
};

// A value that a source holds from cycle `since` on, or held until this cycle.
struct Origin {
  uint32_t source;
  Literal value;
  uint32_t is_old, since;
};

class Sweep {
 public:
  // Cells are numbered like the gates of the history. `ones` are the sources that start as true.
  Sweep(const std::vector<Cell>& cells, const std::vector<uint32_t>& roots,
        const std::vector<uint32_t>& ones);

  // Takes the next cycle of the history.
  void step(const Change* history, size_t size, Watch watch);
  // The first net on the way to this one that shows all these values, and their sources.
  std::pair<uint32_t, std::vector<Origin>> meeting(uint32_t net,
                                                   const std::vector<Literal>& values) const;

  uint32_t cycles() const { return cycle_; }
  size_t work() const { return work_; }
  const DistinctSets& sets() const { return sets_; }
  const std::vector<Reach>& reaches() const { return reaches_; }

 private:
  enum Level : uint8_t { kLow, kHigh, kUnsteady };

  // Nets are in topological order. Each mask has a bit for each input.
  struct Net {
    uint32_t rules = 0;   // where its function's are in rules_; 0 for a source
    uint16_t levels = 0;  // two bits for each input
    uint8_t live = 0, carrying = 0, grown = 0;
    uint8_t level = kLow;
    bool carries = false;  // something that depends on the inputs reaches it
  };
  struct Source {
    Literal before = kFalse, now = kFalse;
    uint32_t before_since = 0, since = 0;
  };

  uint32_t rules_for(const Cell& cell);
  void wake(uint32_t net) { awake_[net / 64] |= uint64_t{1} << net % 64; }
  void settle();
  void update(uint32_t net);
  template <typename Visit>
  void for_each_carrier(uint32_t net, Visit visit) const;
  void report(Watch watch);
  void gather(uint32_t net);
  void report_widest(const std::vector<uint32_t>& ends);

  std::vector<Net> nets_;
  std::vector<Source> sources_;  // by net
  std::vector<std::array<uint32_t, kCellInputs>> inputs_;
  std::vector<uint32_t> gate_of_, net_of_;
  std::vector<uint32_t> readers_, readers_start_;  // each is 8 * net + input
  // For each function and levels of its inputs: the live inputs, and above them its own level.
  std::vector<uint8_t> rules_;
  std::unordered_map<uint64_t, std::array<uint32_t, kCellInputs + 1>> rules_of_;

  std::vector<uint64_t> awake_;
  std::vector<uint32_t> changed_, grown_;
  uint32_t cycle_ = 0;
  Watch last_watch_ = kUnwatched;
  size_t next_change_ = 0, work_ = 0;

  // Scratch for one cycle. A mark is the number of the last cycle in which it applied.
  std::vector<uint32_t> passed_on_, gathered_, row_of_, cone_;
  std::vector<Literal> values_;
  std::vector<uint64_t> rows_;

  DistinctSets sets_;
  std::vector<Reach> reaches_;
};

}  // namespace leaklab::prover

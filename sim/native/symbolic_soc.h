// What surrounds a processor's netlist in the specialiser: the RAM, with a program and its inputs.
#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "sim/native/ram.h"
#include "sim/native/segments.h"
#include "sim/native/specialiser.h"
#include "sim/native/substitutions.h"

namespace leaklab {

struct SocPorts {
  Port fetch_index, fetch_word, ram_wdata, ram_rdata, pc, status;
  Port computed, forcing, forced;
};

class SymbolicSoc {
 public:
  enum State { kRunning, kHalted, kDataDependent, kNeedsRandomness, kSegmentEnds };

  // Where an address depends on the inputs, the timeline has the one that `example` leads to.
  SymbolicSoc(Specialiser& core, SocPorts ports, const std::vector<uint32_t>& image,
              const std::vector<uint32_t>& input_offsets, std::vector<uint8_t> example,
              Generator generator, std::vector<Substitution> substitutions)
      : core_(core),
        graph_(core.graph()),
        ports_(std::move(ports)),
        ram_(graph_, image, input_offsets),
        generator_(generator),
        example_(std::move(example)),
        substitutions_(std::move(substitutions)),
        segmenter_(core) {
    for (Port* port : {&ports_.fetch_index, &ports_.ram_wdata, &ports_.pc, &ports_.status}) {
      *port = core.as_output(*port);
    }
  }

  State advance(size_t cycles);
  // The generator's next byte, which is the next input byte too. If symbolic, it is an example.
  void supply(uint8_t byte, bool is_symbolic);
  void set_example(std::vector<uint8_t> example);
  // What the next cycle's timing depends on. It is constant if only an address is in the way.
  Literal condition();
  std::vector<Literal> read_bytes(const std::vector<uint32_t>& offsets);

  // Ends a segment. From the first call on, `advance` says when the next should end.
  Segment cut(const Port& seeds, size_t usual_cycles);
  // After the last cut: where each bit of these bytes is, as `Segmenter::source_of` says.
  std::vector<uint32_t> sources_of(const std::vector<uint32_t>& offsets);
  const Segmenter& segmenter() const { return segmenter_; }

  size_t cycles() const { return timeline_.size(); }
  size_t retired() const { return retired_; }
  uint32_t pc() const { return timeline_.back().pc; }
  const std::vector<Cycle>& timeline() const { return timeline_; }
  // Each once, however often a loop repeats its look-up.
  const std::vector<Cycle>& possible_accesses() const { return possible_accesses_; }
  // For each read whose address depends on data: its pc, and the 32 literals of the status word.
  const std::vector<uint32_t>& varying_reads() const { return varying_reads_; }

 private:
  bool read_constant(const Port& port, uint32_t& value);
  bool bound_access(Cycle& cycle);
  uint32_t in_example(const std::vector<Literal>& bits);
  void write_word(const Cycle& cycle);
  void write_somewhere();
  Word read_word(const Cycle& cycle);
  void substitute();
  void force(uint32_t nets);
  State step();

  Specialiser& core_;
  Graph& graph_;
  SocPorts ports_;
  Ram ram_;
  Generator generator_;
  std::vector<Literal> fresh_;
  std::vector<Literal> status_;
  Address address_;  // it has places only in a cycle whose address depends on data
  std::vector<uint8_t> example_, example_values_;

  Substitutions substitutions_;
  Segmenter segmenter_;
  std::optional<Rhythm> rhythm_;
  size_t retired_ = 0;

  bool is_stopped_ = false, may_substitute_ = false, is_forcing_ = false;
  std::vector<Cycle> timeline_, possible_accesses_;
  std::unordered_set<uint64_t> seen_accesses_;
  std::vector<uint32_t> varying_reads_;
};

}  // namespace leaklab

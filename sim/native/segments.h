// Cuts a long circuit into segments, so that none of it need stay in memory.
//
// What the flip-flops and the RAM hold at a cut goes into planes of a store, which are the inputs
// of later segments. Each segment is numbered by itself alone, so that repeated work gives equal
// tables. Only the masks of a masked bus outlast a cut as nodes: they must cancel, or a pointer
// that is saved under one would no longer be a constant.
#pragma once

#include <functional>
#include <queue>
#include <unordered_map>
#include <vector>

#include "sim/native/specialiser.h"

namespace leaklab {

struct Segment {
  // What is equal where work repeats. Inputs and probes are numbered as they first appear.
  std::vector<Node> nodes;
  std::vector<Flip> flips;
  std::vector<uint32_t> sample_ends;
  std::vector<Literal> outputs;

  std::vector<uint32_t> constants;  // of the samples
  std::vector<uint32_t> bounds;     // as if all their flips could happen at once
  std::vector<uint32_t> probes;     // the model's number for each
  std::vector<uint32_t> sources;    // for each input, the kernel's input or a carried one
  std::vector<uint32_t> targets;    // for each output, its plane of the store
};

// Says where to cut: at jumps, and first of all at rare ones, so that cuts fall into step with the
// loops that they have just entered.
class Rhythm {
 public:
  Rhythm(size_t usual_cycles, size_t cycle) : usual_cycles_(usual_cycles), last_cut_(cycle) {}

  bool is_due(uint32_t pc, size_t cycle, size_t size);

 private:
  size_t usual_cycles_, last_cut_;
  std::unordered_map<uint64_t, size_t> last_taken_;
  uint32_t pc_ = 0;
};

class Segmenter {
 public:
  explicit Segmenter(Specialiser& core) : core_(core), graph_(core.graph()) {}

  // Parks all that the core and the `words` hold. `released` is what those words held when they
  // were last parked. `example` has each node's value in one trace.
  Segment cut(const std::vector<Literal>& seeds, std::vector<Literal*> words,
              const std::vector<Literal>& released, const std::vector<uint8_t>& example);
  // It computes the masks, and is to run before all others.
  Segment prologue() const;

  // Twice an input's number, plus one to invert it. Plane 0 of the store is zero.
  uint32_t source_of(Literal parked);
  size_t planes() const { return holders_.size(); }
  uint8_t in_example(uint32_t plane) const { return example_[plane]; }

 private:
  enum Mark : uint8_t { kLasts = 1, kLive = 2, kOutput = 4, kInverted = 8 };

  void mark_lasting(const std::vector<Literal>& seeds);
  void mark_live(const std::vector<Literal*>& held);
  Literal in_segment(Literal literal, Segment& segment);
  void copy_flips(Segment& segment);
  void hold(Literal parked, int change);
  uint32_t new_plane();

  Specialiser& core_;
  Graph& graph_;
  std::vector<uint32_t> holders_ = {1};  // of each plane
  std::vector<uint8_t> example_ = {0};
  std::priority_queue<uint32_t, std::vector<uint32_t>, std::greater<>> free_;
  std::vector<Literal> held_by_core_;
  std::unordered_map<uint32_t, uint32_t> plane_of_lasting_;

  // Of the segment that is being cut, by node from the first that did not last before.
  uint32_t first_ = 1;
  std::vector<uint8_t> marks_;
  std::vector<uint32_t> numbers_;  // in the segment, or among the lasting nodes
  std::vector<Node> lasting_;
  std::unordered_map<uint32_t, uint32_t> lasting_inputs_;
};

}  // namespace leaklab

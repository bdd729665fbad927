// The code of a cycle under gate delays, and what it needs to run on one block of traces.
//
// Operands are byte offsets of planes. An operand called `second` is inverted if its lowest bit is
// set. The first plane is all zeros, and the next all ones.
#pragma once

#include <cstddef>
#include <cstdint>

namespace leaklab {

// Every gate is a multiplexer, so that running them takes no branch.
struct Choice {
  uint32_t result, select, first, second;
};

struct Difference {
  uint32_t first, second;
};

constexpr uint32_t kDifferencesAtOnce = 16;

// Some choices, and then some differences to count.
struct Stretch {
  uint32_t choices, differences;  // the latter is a multiple of kDifferencesAtOnce
  uint32_t ends_row;              // the count so far goes to the job's next row
};

struct RowEnd {
  uint32_t row, constant, weight;
};

struct CycleView {
  const Stretch* stretches;
  size_t count;
  const Choice* choices;
  const Difference* differences;
};

// A cycle moves `row` or `ones` on.
struct TimedJob {
  uint8_t* planes;
  const RowEnd* row;
  uint16_t* samples;
  size_t sample_stride;
  uint32_t* ones;  // without samples, each difference is counted on its own, over all traces
  bool has_overflowed;
};

}  // namespace leaklab

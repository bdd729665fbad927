// The code of some cycles under gate delays, and what it needs to run on one block of traces.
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
constexpr uint32_t kNoRow = UINT32_MAX;

// Some choices, then some differences to count. If it has a row, the count so far goes there.
struct Stretch {
  uint32_t choices, differences;  // the latter is a multiple of kDifferencesAtOnce
  uint32_t row, constant, weight;
};

struct TimedJob {
  const Stretch* stretch;
  const Choice* choice;
  const Difference* difference;
  uint8_t* planes;
  uint16_t* samples;
  size_t sample_stride;
  uint32_t* ones;  // if given, each difference is counted on its own, over all traces
  bool has_overflowed;
};

}  // namespace leaklab

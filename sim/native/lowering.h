// Turns a circuit into code for the evaluator: drops what no sample or output needs, groups like
// operations into runs, and reuses slots as soon as they are dead, to stay in cache.
#pragma once

#include "sim/native/specialiser.h"

namespace leaklab {

struct LiteralPair {
  Literal a, b;
};

struct LoweredCircuit {
  std::vector<uint32_t> code;
  std::vector<uint32_t> sample_inputs;  // the inputs that are read before the last sample
  size_t slots = 0;
  size_t tallies = 0;
  size_t inputs = 0;  // one more than the highest input that it reads
  size_t samples = 0;
  size_t outputs = 0;
  size_t sample_code = 0;       // the length of the code up to the last sample
  uint32_t largest_sample = 0;  // a bound: as if every flip of a sample could happen at once
  size_t most_flips = 0;        // likewise, without the constants
  size_t counters = 0;
  size_t accesses = 0;  // of planes, in one block; they bound its speed
  size_t most_fed = 0;  // by one step of `lower_feeds`
};

LoweredCircuit lower(const std::vector<Node>& nodes, const std::vector<Flip>& flips,
                     const std::vector<Sample>& samples, const std::vector<Literal>& outputs,
                     const std::vector<uint32_t>& weights);

// Code that gives these literals as outputs, a few at a time. An empty sample ends each step.
LoweredCircuit lower_feeds(const std::vector<Node>& nodes, const std::vector<Literal>& literals,
                           const std::vector<uint32_t>& ends);

// Code that counts the traces in which each pair's literals differ, or else for all traces
// those in which they agree. The pairs come in the order of their newer nodes.
LoweredCircuit lower_counts(const std::vector<Node>& nodes, const std::vector<LiteralPair>& pairs,
                            const std::vector<Literal>& outputs = {});

}  // namespace leaklab

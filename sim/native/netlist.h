// A design's gates and flip-flops.
#pragma once

#include <vector>

#include "sim/native/graph.h"

namespace leaklab {

// A netlist's gate. Its operands are literals over gates, which are numbered like nodes. Only
// steps.h makes junctions.
enum GateKind : uint32_t { kSourceGate, kAndGate, kXorGate, kMuxGate, kJunctionGate };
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

}  // namespace leaklab

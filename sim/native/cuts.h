// Bounds the values that some symbolic bits can take together, such as a table's addresses.
//
// Going back from the bits, newest node first, undoes the additions that made the address and
// arrives at the index: the narrowest cut through their cone. Every value of the cut is then tried.
// Its nodes may depend on each other, so the result may hold values that never occur.
#pragma once

#include <vector>

#include "sim/native/graph.h"

namespace leaklab {

struct Possibilities {
  std::vector<uint32_t> values;    // sorted; none if every cut is too wide
  std::vector<Literal> are_false;  // what turned out to be constant on the way
};

Possibilities possibilities_of(const std::vector<Node>& nodes, const std::vector<Literal>& bits);

// The circuit of one literal alone, whose node is the last. Its inputs are numbered anew in the
// order of their numbers, which `inputs` has.
struct Excerpt {
  std::vector<Node> nodes;
  std::vector<uint32_t> inputs;
};

Excerpt excerpt_of(const std::vector<Node>& nodes, Literal literal);

}  // namespace leaklab

// Evaluates a cone for every combination of the values of a few words.
#pragma once

#include <functional>

#include "sim/prover/native/cones.h"

namespace leaklab::prover {

constexpr size_t kWidestWord = 64;
// The most bits of which all values are listed.
constexpr size_t kWidestListed = 16;

// Where they stand for a distribution, each entry is equally likely, and some may repeat.
using Values = std::vector<uint64_t>;

struct Word {
  std::vector<Literal> bits;
  const Values* values = nullptr;  // none if they are too many
};

std::vector<Polynomial> rows_of(const std::vector<Literal>& bits);

class Enumeration {
 public:
  // Each leaf takes its value from the first of the words that has it, and one must.
  Enumeration(const Algebra& algebra, const Cone& cone, const std::vector<Word>& words,
              const std::vector<Polynomial>& outputs);

  // In operations on 64 bits, for one visit and for all.
  double cost_of_one() const;
  double cost() const;
  // Enumerations with one shape have one result.
  std::vector<uint64_t> shape() const;

  // For each combination of the other words, visits the outputs for all values of the first.
  // False if a visit was.
  bool run(const std::function<bool(const Values&)>& visit) const;

 private:
  struct Feed {
    const Values* values;
    std::vector<std::pair<uint32_t, Literal>> slots;  // for some of its bits
  };

  uint32_t first_gate_;
  std::vector<Node> gates_;
  std::vector<Feed> feeds_;
  std::vector<Literal> outputs_;
};

}  // namespace leaklab::prover

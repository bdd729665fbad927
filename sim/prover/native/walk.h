// Walks forward through a circuit with each live node as a small polynomial in a moving basis: bits
// that are uniform, and independent of each other and of the secrets.
//
// If a new node is v XOR a function of the rest, it can take v's place, since that permutes the
// bits. So the basis follows the cipher's state. Unlike the ranks of reduction.h, this needs no
// fresh randomness, but it loses track of values that are long out of use.
#pragma once

#include <optional>
#include <unordered_map>

#include "sim/prover/native/counting.h"
#include "sim/prover/native/problem.h"

namespace leaklab::prover {

class Walk {
 public:
  // The observations come in the order of their newest nodes.
  Walk(Problem problem, std::vector<std::vector<Bit>> observations);

  size_t decided() const { return decided_; }
  size_t observations() const { return observations_.size(); }
  // Takes one step, which may decide the next observation.
  std::optional<Decision> step();

 private:
  // Absent once it has grown too large.
  using Value = std::optional<Polynomial>;

  struct Member {
    uint32_t needed_until;
    std::vector<uint32_t> users;  // at least the live nodes that mention it
  };

  bool in_basis(Variable variable) const { return algebra_.facts(variable).rank != 0; }
  Value value_of(Literal literal) const;
  Value evaluate(uint32_t node);
  void name_secret_part(Polynomial& sum);
  std::vector<Variable> plain_members(const Polynomial& sum) const;
  void enter_basis(uint32_t node);
  void note_use(uint32_t node, const Polynomial& sum);
  void release(uint32_t node);
  Decision decide(const std::vector<Bit>& seen) const;

  Problem problem_;
  std::vector<std::vector<Bit>> observations_;
  std::vector<uint32_t> computed_with_until_;  // by the kernel, as opposed to its idle units
  std::vector<uint32_t> readers_;              // the gates and observations still to come
  uint32_t next_node_ = 1;
  size_t decided_ = 0;

  Algebra algebra_;
  std::unordered_map<uint32_t, Polynomial> live_;
  std::unordered_map<Variable, Member> members_;
};

}  // namespace leaklab::prover

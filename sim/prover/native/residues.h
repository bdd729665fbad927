// The rules for masks that are not uniform bit by bit, such as residues modulo q.
//
// To the other rules such a mask is as good as known. Here, where all that depends on the highest
// mask is made from one masked word, that word is noise, and only what else it is made from is
// left.
#pragma once

#include "sim/prover/native/masked_words.h"
#include "sim/prover/native/reduction.h"

namespace leaklab::prover {

class Residues {
 public:
  // The translation must be complete, and no reduction under way.
  explicit Residues(Translation& circuit);

  // Whether these together are independent of the secrets.
  bool are_safe(const Variables& variables);
  // For the rows that a reduction leaves.
  Decision decide(const std::vector<Polynomial>& rows, uint32_t ceiling);
  Remainder remainder();
  size_t bytes() const { return atoms_.bytes() + atoms_of_.size() * sizeof(Supports::Id); }

 private:
  Supports::Id atoms_of(Variable variable);
  std::optional<Variables> atoms_of(const Variables& variables);
  bool are_safe_atoms(Variables atoms);
  bool drop_masked_words(Variables& atoms);
  Variables causes_of(const std::vector<Polynomial>& rows, uint32_t ceiling) const;
  Decision find_leak(const std::vector<Polynomial>& rows, uint32_t ceiling);

  Translation& circuit_;
  Algebra& algebra_;
  MaskedWords words_;
  Cones cones_;
  Supports atoms_;
  std::vector<Supports::Id> atoms_of_;
  std::unordered_map<Supports::Id, bool> is_safe_;
  double counting_work_ = 0;
};

}  // namespace leaklab::prover

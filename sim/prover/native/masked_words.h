// Finds the words that a mask hides, where that mask is not uniform bit by bit.
//
// The masks have levels from 1, and a variable depends on none above its `level`. A word is masked
// if it is independent of all that does not depend on the mask of its level: the secrets, the
// uniform bits and the lower masks together. The mask itself is such a word. So is y + r modulo q,
// and nothing here knows about sums: a word that is made from a masked one and some lower bits is
// masked if enumeration shows one distribution for every value that those bits can have.
#pragma once

#include <map>
#include <set>

#include "sim/prover/native/enumeration.h"
#include "sim/prover/native/translation.h"

namespace leaklab::prover {

class MaskedWords {
 public:
  explicit MaskedWords(Translation& circuit);

  // The oldest first. The first is the mask's own bits.
  const std::vector<Word>& of_level(uint32_t level) const { return masked_[level]; }
  bool is_in_word(Variable variable) const { return word_of_.count(variable) != 0; }
  // Whether it is better taken as it is than as a function of others.
  bool is_atom(Variable variable) const;

  // The cone of the roots, if its leaves are bits of that word and atoms of lower levels.
  std::optional<Cone> beside(const Word& masked, uint32_t level, const Variables& roots);
  // Words that have all these variables, the longest list of values first: the masks' draws, or
  // any whose values are known. The rest make one word with all values. Absent if those are many.
  std::optional<std::vector<Word>> words_with(const Variables& variables, bool of_draws);

 private:
  using Literals = std::vector<Literal>;
  using Shape = std::vector<uint64_t>;

  Literals translated(const Literals& of_nodes) const;
  const Values* keep(Values values) { return &*lists_.insert(std::move(values)).first; }
  const Values* all_values(size_t bits);
  void know(Word word);
  void add_mask(const Mask& mask, uint32_t level);
  const Values* values_of(const Draw& draw);
  void try_word(const Variables& bits, uint32_t level);
  const Values* reachable(const Variables& bits);
  const Values* one_distribution(const Enumeration& enumeration);
  template <typename Find>
  const Values* remembered(const Enumeration& enumeration, uint64_t question, Find find);

  template <typename IsLeaf>
  std::optional<Cone> beside(const Word& masked, uint32_t level, const Variables& roots,
                             IsLeaf is_leaf);

  Translation& circuit_;
  const Algebra& algebra_;
  Cones cones_;
  std::vector<bool> stored_;
  std::vector<std::vector<Word>> masked_;

  std::vector<Word> known_;
  std::unordered_map<Variable, size_t> word_of_, draw_of_;
  std::set<Values> lists_;
  std::array<const Values*, kWidestListed + 1> all_values_ = {};
  // Each coefficient of a polynomial meets the same gates.
  std::map<Shape, const Values*> answers_;
  double work_ = 0;
};

}  // namespace leaklab::prover

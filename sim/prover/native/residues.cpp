#include "sim/prover/native/residues.h"

#include <numeric>

namespace leaklab::prover {
namespace {

constexpr int kMostRounds = 64;
// With public inputs of all zeros, all ones, and at random.
constexpr uint32_t kTrials = 3 * kTrialsPerGroup;
constexpr double kCostliestCount = 2e7, kMostCounting = 3e9, kCostOfSearching = 200;

Variables below_ceiling(const Algebra& algebra, const std::vector<Polynomial>& rows,
                        uint32_t ceiling) {
  Variables variables;
  for (const Polynomial& row : rows) {
    for_each_variable(row, [&](Variable variable, const Monomial&) {
      if (algebra.facts(variable).rank < ceiling) variables.push_back(variable);
    });
  }
  keep_distinct(variables);
  return variables;
}

}  // namespace

Residues::Residues(Translation& circuit)
    : circuit_(circuit), algebra_(circuit.algebra()), words_(circuit), cones_(algebra_) {
  atoms_of_ = {Supports::kEmpty};
  for (Variable next = 1; next < algebra_.size(); next++) atoms_of_.push_back(atoms_of(next));
}

Supports::Id Residues::atoms_of(Variable variable) {
  if (variable < atoms_of_.size()) return atoms_of_[variable];
  if (words_.is_atom(variable)) return atoms_.only(variable);
  Supports::Id all = Supports::kEmpty;
  algebra_.for_each_operand(variable, [&](Variable own) { all = atoms_.join(all, atoms_of(own)); });
  return all;
}

std::optional<Variables> Residues::atoms_of(const Variables& variables) {
  Variables all;
  for (const Variable variable : variables) {
    const Supports::Id own = atoms_of(variable);
    if (own == Supports::kTooWide) return {};
    all.insert(all.end(), atoms_.members(own).begin(), atoms_.members(own).end());
  }
  keep_distinct(all);
  return all;
}

bool Residues::are_safe(const Variables& variables) {
  if (variables.size() > 2) {
    const auto atoms = atoms_of(variables);
    return atoms && are_safe_atoms(*atoms);
  }
  Supports::Id all = Supports::kEmpty;
  for (const Variable variable : variables) all = atoms_.join(all, atoms_of(variable));
  if (all == Supports::kTooWide) return false;
  if (!is_safe_.count(all)) is_safe_.emplace(all, are_safe_atoms(atoms_.members(all)));
  return is_safe_.at(all);
}

// Uniform bits and masked words take turns, as each kind of mask may hide the other.
bool Residues::are_safe_atoms(Variables atoms) {
  for (int round = 0; round < kMostRounds; round++) {
    std::vector<Polynomial> rows;
    for (const Variable atom : atoms) rows.push_back({{atom}});
    std::optional<Variables> left;
    Remainder rest = remainder();
    rest.decide = [&](const std::vector<Polynomial>& stuck, uint32_t ceiling) {
      left = atoms_of(causes_of(stuck, ceiling));
      return Decision{};
    };
    const Decision found = reduce(algebra_, std::move(rows), circuit_.seed_ranks(), nullptr, &rest);
    if (found.verdict == kProved) return true;
    if (!left || !(drop_masked_words(*left) || *left != atoms)) return false;
    atoms = std::move(*left);
  }
  return false;
}

// From the highest level down, until a uniform bit hides something there. False if nothing changed.
bool Residues::drop_masked_words(Variables& atoms) {
  const auto level_of = [&](Variable atom) { return algebra_.facts(atom).level; };
  for (bool changed = false;; changed = true) {
    uint32_t level = 0;
    for (const Variable atom : atoms) level = std::max(level, level_of(atom));
    const auto is_lower = [&](Variable atom) { return level_of(atom) < level; };
    const auto first = std::partition(atoms.begin(), atoms.end(), is_lower);
    const Variables highest(first, atoms.end());
    const auto is_masked = [&](Variable atom) { return algebra_.facts(atom).masked; };
    if (level == 0 || (changed && std::any_of(first, atoms.end(), is_masked))) return changed;

    std::optional<Cone> cone;
    const std::vector<Word>& masked = words_.of_level(level);
    for (auto word = masked.rbegin(); word != masked.rend() && !cone; ++word) {
      cone = words_.beside(*word, level, highest);
    }
    if (!cone) return changed;
    atoms.erase(first, atoms.end());
    std::copy_if(cone->leaves.begin(), cone->leaves.end(), std::back_inserter(atoms), is_lower);
    keep_distinct(atoms);
  }
}

// The rows are safe if these are.
Variables Residues::causes_of(const std::vector<Polynomial>& rows, uint32_t ceiling) const {
  const bool is_counted = algebra_.top_of(rows.data(), rows.size(), ceiling).rank == 0;
  return is_counted ? influences_on(algebra_, rows) : below_ceiling(algebra_, rows, ceiling);
}

// Counts over all masks and uniform bits, for the secrets of some trials.
Decision Residues::find_leak(const std::vector<Polynomial>& rows, uint32_t ceiling) {
  if (rows.size() > kWidestWord || counting_work_ > kMostCounting) return {};
  Variables random, given;
  std::set<uint32_t> levels;
  const size_t searched = cones_.work();
  const auto cone = cones_.below(below_ceiling(algebra_, rows, kNoCeiling), [&](Variable one) {
    const Facts& facts = algebra_.facts(one);
    if (facts.rank < ceiling && !algebra_.is_input(one)) return Place::kInner;
    (facts.rank == 0 && facts.level == 0 ? given : random).push_back(one);
    if (facts.rank == 0) levels.insert(facts.level);
    return random.size() > kWidestWord || levels.size() > kWidestListed ? Place::kBarred
                                                                        : Place::kLeaf;
  });
  counting_work_ += kCostOfSearching * (cones_.work() - searched);
  auto words = cone ? words_.words_with(random, true) : std::nullopt;
  if (!words) return {};
  std::vector<Values> held(given.size(), Values(1));
  for (size_t i = 0; i < given.size(); i++) words->push_back({{2 * given[i]}, &held[i]});
  const Enumeration enumeration(algebra_, *cone, *words, rows);
  if (enumeration.cost() > kCostliestCount) return {};

  Values first, found;
  for (uint32_t trial = 0; trial < kTrials; trial++) {
    for (size_t i = 0; i < given.size(); i++) held[i][0] = algebra_.trials(given[i]) >> trial & 1;
    counting_work_ += enumeration.cost();
    found.clear();
    enumeration.run([&](const Values& some) {
      found.insert(found.end(), some.begin(), some.end());
      return true;
    });
    const auto zeros = std::partition(found.begin(), found.end(), [](auto one) { return !one; });
    if (rows.size() > 1) std::sort(zeros, found.end());
    if (trial % kTrialsPerGroup == 0) first = found;
    if (found != first) return leak_between(first, found, trial);
  }
  return {};
}

Decision Residues::decide(const std::vector<Polynomial>& rows, uint32_t ceiling) {
  if (are_safe(causes_of(rows, ceiling))) return {kProved};
  return find_leak(rows, ceiling);
}

Remainder Residues::remainder() {
  return {[this](Variable variable) { return words_.is_in_word(variable); },
          [this](const auto& rows, uint32_t ceiling) { return decide(rows, ceiling); }};
}

}  // namespace leaklab::prover

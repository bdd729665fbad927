#include "sim/prover/native/counting.h"

#include <map>
#include <numeric>
#include <unordered_map>

#include "sim/prover/native/problem.h"

namespace leaklab::prover {
namespace {

constexpr size_t kMaxUniformBits = 12;
constexpr size_t kMaxEnumeratedBits = 18, kMaxComparedBits = 14;
constexpr int kSecretExpansions = 16;
constexpr size_t kWordBits = 64;

using Rows = std::vector<const Polynomial*>;

// A radix sort, since counting spends most of its time here.
void sort_numbers(std::vector<uint64_t>& values, size_t bits) {
  if (values.size() < 64) return std::sort(values.begin(), values.end());
  std::vector<uint64_t> sorted(values.size());
  for (size_t shift = 0; shift < bits; shift += 8, values.swap(sorted)) {
    std::array<uint32_t, 256> places = {};
    for (const uint64_t value : values) places[value >> shift & 255]++;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0u);
    for (const uint64_t value : values) sorted[places[value >> shift & 255]++] = value;
  }
}

// Rows with their variables numbered, and each term as two sets of those numbers.
class Table {
 public:
  Table(const Algebra& algebra, const Rows& rows) : rows_(rows.size()) {
    if (rows.size() > kWordBits) return;
    for (size_t row = 0; row < rows.size(); row++) {
      for (const Monomial& monomial : *rows[row]) {
        Term term = {uint64_t{1} << row, 0, 0};
        for (const Variable variable : monomial) {
          if (variable == 0) break;
          const bool is_secret = algebra.facts(variable).rank == 0;
          std::vector<Variable>& known = is_secret ? secrets : uniform;
          const size_t at = std::find(known.begin(), known.end(), variable) - known.begin();
          if (at == (is_secret ? kWordBits : kMaxUniformBits)) return;
          if (at == known.size()) known.push_back(variable);
          (is_secret ? term.secrets : term.uniform) |= uint64_t{1} << at;
        }
        terms_.push_back(term);
      }
    }
    fits = true;
  }

  // What the rows give in each case, sorted. The Moebius transform turns terms into values.
  std::vector<uint64_t> distribution(uint64_t secret_values) const {
    std::vector<uint64_t> values(size_t{1} << uniform.size());
    for (const Term& term : terms_) {
      if ((term.secrets & ~secret_values) == 0) values[term.uniform] ^= term.row;
    }
    for (size_t bit = 1; bit < values.size(); bit *= 2) {
      for (size_t start = 0; start < values.size(); start += 2 * bit) {
        for (size_t i = start; i < start + bit; i++) values[i + bit] ^= values[i];
      }
    }
    sort_numbers(values, rows_);
    return values;
  }

  bool fits = false;
  std::vector<Variable> secrets, uniform;

 private:
  struct Term {
    uint64_t row, secrets, uniform;
  };
  size_t rows_;
  std::vector<Term> terms_;
};

uint32_t nonzero(const std::vector<uint64_t>& values) {
  return static_cast<uint32_t>(values.size() - std::count(values.begin(), values.end(), 0));
}

// Functions of the secrets may be related, so only values that they really take show a leak,
// and only all their combinations make a proof.
Decision count_together(const Algebra& algebra, const Rows& rows) {
  if (std::all_of(rows.begin(), rows.end(), [&](const Polynomial* row) {
        return algebra.is_public(algebra.top_of(row, 1, 1).shares);
      })) {
    return {kProved};
  }
  const Table table(algebra, rows);
  if (!table.fits) return {};

  const auto values_in = [&](uint32_t trial) {
    uint64_t values = 0;
    for (size_t i = 0; i < table.secrets.size(); i++) {
      values |= (algebra.trials(table.secrets[i]) >> trial & 1) << i;
    }
    return values;
  };
  std::vector<uint64_t> tried, first;  // all that were tried give `first`
  // The trials give no value to a residue.
  const bool has_trials = std::all_of(table.secrets.begin(), table.secrets.end(),
                                      [&](Variable one) { return algebra.facts(one).level == 0; });
  for (uint32_t trial = 0; has_trials && trial < kWordBits; trial++) {
    const uint64_t values = values_in(trial);
    if (std::find(tried.begin(), tried.end(), values) != tried.end()) continue;
    std::vector<uint64_t> found = table.distribution(values);
    if (found != first) {
      if (trial % kTrialsPerGroup) return leak_between(first, found, trial);
      tried.clear();
      first = std::move(found);
    }
    tried.push_back(values);
  }

  if (table.secrets.size() + table.uniform.size() > kMaxEnumeratedBits) return {};
  uint64_t publics = 0;
  for (size_t i = 0; i < table.secrets.size(); i++) {
    publics |= uint64_t{algebra.is_public(algebra.facts(table.secrets[i]).shares)} << i;
  }
  const uint64_t secrets = ((uint64_t{1} << table.secrets.size()) - 1) & ~publics;
  // Each loop goes through the subsets of its bits.
  for (uint64_t known = publics;; known = (known - 1) & publics) {
    const std::vector<uint64_t> at_zero = table.distribution(known);
    for (uint64_t hidden = secrets; hidden; hidden = (hidden - 1) & secrets) {
      if (table.distribution(known | hidden) != at_zero) return {};
    }
    if (known == 0) return {kProved};
  }
}

// For any one value of the secrets, rows that share no uniform bit are independent.
std::vector<Rows> independent_groups(const Algebra& algebra, const std::vector<Polynomial>& rows) {
  std::vector<size_t> parent(rows.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](size_t row) {
    while (parent[row] != row) row = parent[row] = parent[parent[row]];
    return row;
  };
  std::unordered_map<Variable, size_t> first_row;
  for (size_t row = 0; rows.size() > 1 && row < rows.size(); row++) {
    for_each_variable(rows[row], [&](Variable variable, const Monomial&) {
      if (algebra.facts(variable).rank == 0) return;
      const size_t earlier = root(first_row.try_emplace(variable, row).first->second);
      parent[root(row)] = earlier;
    });
  }
  std::vector<Rows> groups(rows.size());
  for (size_t row = 0; row < rows.size(); row++) groups[root(row)].push_back(&rows[row]);
  return groups;
}

Decision count_once(const Algebra& algebra, const std::vector<Polynomial>& rows) {
  Decision all = {kProved};
  for (const Rows& group : independent_groups(algebra, rows)) {
    const Decision together = count_together(algebra, group);
    if (together.verdict == kLeak) return together;
    if (together.verdict == kProved) continue;
    all = {};
    for (size_t row = 0; group.size() > 1 && row < group.size(); row++) {
      const Decision alone = count_together(algebra, {group[row]});
      if (alone.verdict == kLeak) return alone;
    }
  }
  return all;
}

}  // namespace

Decision leak_between(const std::vector<uint64_t>& first, const std::vector<uint64_t>& second,
                      uint32_t trial) {
  return {kLeak, trial, {nonzero(first), nonzero(second)}, static_cast<uint32_t>(first.size())};
}

void eliminate(std::vector<Polynomial>& rows, Variable fresh) {
  const auto has_it = [&](const Polynomial& row) {
    return std::binary_search(row.begin(), row.end(), Monomial{fresh});
  };
  Polynomial* shortest = nullptr;
  for (Polynomial& row : rows) {
    if (has_it(row) && (!shortest || row.size() < shortest->size())) shortest = &row;
  }
  Polynomial noise;
  noise.swap(*shortest);
  for (Polynomial& row : rows) {
    if (has_it(row)) add_to(row, noise);
  }
}

std::vector<Variable> influences_on(const Algebra& algebra, const std::vector<Polynomial>& rows) {
  std::vector<Variable> found;
  for (const Rows& group : independent_groups(algebra, rows)) {
    const Table table(algebra, group);
    if (!table.fits || table.secrets.size() + table.uniform.size() > kMaxComparedBits) {
      for (const Polynomial* row : group) {
        for_each_variable(*row, [&](Variable variable, const Monomial&) {
          if (algebra.facts(variable).rank == 0) found.push_back(variable);
        });
      }
      continue;
    }
    std::map<std::vector<uint64_t>, size_t> numbers;
    std::vector<size_t> kinds;
    for (uint64_t values = 0; values >> table.secrets.size() == 0; values++) {
      kinds.push_back(
          numbers.try_emplace(table.distribution(values), numbers.size()).first->second);
    }
    for (size_t place = 0; place < table.secrets.size(); place++) {
      bool matters = false;
      for (size_t values = 0; values < kinds.size(); values++) {
        matters |= kinds[values] != kinds[values ^ size_t{1} << place];
      }
      if (matters) found.push_back(table.secrets[place]);
    }
  }
  keep_distinct(found);
  return found;
}

// Functions of the secrets that must be taken as unrelated may cancel once expanded.
Decision count(const Algebra& algebra, std::vector<Polynomial>& rows, bool by_shares) {
  for (int step = 0;; step++) {
    const Decision decision = count_once(algebra, rows);
    if (decision.verdict != kUndecided || step == kSecretExpansions) return decision;
    if (by_shares) {
      uint32_t shares = 0;
      for (const Variable one : influences_on(algebra, rows)) shares |= algebra.facts(one).shares;
      if (shares != kAllShares) return {kProved};
    }
    Variable newest = 0;
    for (const Polynomial& row : rows) {
      for_each_variable(row, [&](Variable variable, const Monomial&) {
        if (algebra.facts(variable).rank == 0 && !algebra.is_input(variable)) {
          newest = std::max(newest, variable);
        }
      });
    }
    if (newest == 0 || !substitute_in_all(rows, newest, algebra.definition(newest))) return {};
  }
}

}  // namespace leaklab::prover

#include "sim/prover/native/reduction.h"

namespace leaklab::prover {
namespace {

constexpr size_t kStepsPerRow = 100, kMostResidues = 128;

using Rows = std::vector<Polynomial>;

void drop_constants(Rows& rows) {
  const auto constant = [](const Polynomial& row) { return is_constant(row); };
  rows.erase(std::remove_if(rows.begin(), rows.end(), constant), rows.end());
}

// Two variables with one mask differ by something of a lower rank. Giving that a name keeps
// products small. Lower masks may cancel too, but a product is not multiplied out for that.
Polynomial in_terms_of_other(Algebra& algebra, const Top& top) {
  Polynomial difference = sum_of(2 * top.newest, 2 * top.other);
  for (int step = 0;; step++) {
    const Top left = algebra.top_of(&difference, 1);
    const bool is_lower = left.rank < top.rank;
    if (left.rank == 0 || left.other == 0 || (is_lower && left.in_product) ||
        step == kMaxExpansions ||
        !substitute(difference, left.newest, algebra.definition(left.newest))) {
      return is_lower ? sum_of(2 * top.other, algebra.name(difference))
                      : algebra.definition(top.newest);
    }
  }
}

// Each residue that the rows may depend on counts as a rank, from the other end of the numbers.
Ranks with_residues(const Algebra& algebra, const Rows& rows, std::vector<uint32_t> ranks) {
  bool are_many = false;
  for (const Polynomial& row : rows) {
    for_each_variable(row, [&](Variable variable, const Monomial&) {
      const Facts& facts = algebra.facts(variable);
      if (facts.rank != 0 || facts.level == 0) return;
      are_many |= facts.level - facts.lowest_level >= kMostResidues;
      for (uint32_t level = facts.lowest_level; level <= facts.level && !are_many; level++) {
        ranks.push_back(kNoCeiling - level);
      }
    });
  }
  keep_distinct(ranks);
  return are_many ? Ranks{} : std::move(ranks);
}

Decision descend(Algebra& algebra, Rows& rows, uint32_t seed_ranks, Ranks* taken,
                 const Remainder* remainder) {
  std::vector<uint32_t> ranks;
  uint32_t ceiling = kNoCeiling;  // each variable from this rank up is a fresh bit
  for (size_t steps = kStepsPerRow * (rows.size() + 1); steps > 0; steps--) {
    drop_constants(rows);
    const Top top = algebra.top_of(rows.data(), rows.size(), ceiling);
    if (!taken && top.shares != kAllShares) return {kProved};
    if (top.rank == 0) {
      if (taken) *taken = with_residues(algebra, rows, std::move(ranks));
      if (!remainder || top.level == 0) return count(algebra, rows);
      Rows expanded = rows;
      if (const Decision found = count(algebra, expanded, true); found.verdict) return found;
      break;
    }
    if (top.unmasked != 0) {
      if (top.rank <= seed_ranks || (remainder && remainder->takes_over_at(top.unmasked))) break;
      if (!substitute_in_all(rows, top.unmasked, algebra.definition(top.unmasked))) break;
    } else if (top.other != 0) {
      if (!substitute_in_all(rows, top.newest, in_terms_of_other(algebra, top))) break;
    } else {
      if (!top.in_product) eliminate(rows, top.newest);
      ceiling = top.rank;
      if (taken) ranks.push_back(top.rank);
    }
  }
  return remainder ? remainder->decide(rows, ceiling) : Decision{};
}

}  // namespace

Decision reduce(Algebra& algebra, Rows rows, uint32_t seed_ranks, Ranks* taken,
                const Remainder* remainder) {
  const size_t variables = algebra.size();
  if (taken) taken->reset();
  const Decision decision = descend(algebra, rows, seed_ranks, taken, remainder);
  algebra.forget_from(variables);
  return decision;
}

}  // namespace leaklab::prover

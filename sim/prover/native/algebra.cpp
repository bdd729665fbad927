#include "sim/prover/native/algebra.h"

namespace leaklab::prover {

Literal Algebra::make_and(Literal a, Literal b) {
  if (a > b) std::swap(a, b);
  if (a == kFalse || a == (b ^ 1)) return kFalse;
  if (a == kTrue || a == b) return b;
  const Facts &x = facts(a / 2), &y = facts(b / 2);
  const Facts both = {std::max(x.rank, y.rank), x.shares | y.shares, false,
                      std::max(x.level, y.level), std::min(x.lowest_level, y.lowest_level)};
  return add({both, kAnd, a, b, trials_of(a) & trials_of(b)});
}

Literal Algebra::make_xor(Literal a, Literal b) {
  if (a > b) std::swap(a, b);
  if (a / 2 == b / 2 || a / 2 == 0) return a ^ b;
  const Facts &x = facts(a / 2), &y = facts(b / 2);
  const Facts& higher = x.rank > y.rank ? x : y;
  const Facts both = {higher.rank, x.shares | y.shares, x.rank != y.rank && higher.masked,
                      std::max(x.level, y.level), std::min(x.lowest_level, y.lowest_level)};
  return add({both, kXor, a, b, trials_of(a) ^ trials_of(b)});
}

Literal Algebra::name(const Polynomial& sum) {
  const Literal inverted = !sum.empty() && sum[0][0] == 0;
  if (sum.size() == inverted) return inverted;
  if (sum.size() == inverted + 1 && sum.back()[1] == 0) return 2 * sum.back()[0] + inverted;

  uint64_t values = 0;
  for (const Monomial& term : sum) {
    uint64_t product = ~uint64_t{0};
    for (const Variable variable : term) product &= variable ? trials(variable) : product;
    values ^= product;
  }
  const Top top = top_of(&sum, 1);
  sums_.push_back(sum);
  const Facts known = {top.rank, top.shares, top.is_one_mask() && !top.in_product, top.level,
                       top.lowest_level};
  return add({known, kSum, static_cast<Literal>(sums_.size() - 1), 0, values});
}

void Algebra::forget_from(size_t size) {
  for (; entries_.size() > size; entries_.pop_back()) {
    if (entries_.back().kind == kSum) sums_.pop_back();
  }
}

Polynomial Algebra::definition(Variable variable) const {
  const Entry& entry = entries_[variable];
  if (entry.kind == kSum) return sums_[entry.a];
  if (entry.kind == kInput) return sum_of(2 * variable, kFalse);
  return entry.kind == kAnd ? product_of(entry.a, entry.b) : sum_of(entry.a, entry.b);
}

Top Algebra::top_of(const Polynomial* rows, size_t count, uint32_t ceiling) const {
  Top top;
  for (size_t row = 0; row < count; row++) {
    for_each_variable(rows[row], [&](Variable variable, const Monomial& term) {
      const Facts& known = facts(variable);
      if (known.rank >= ceiling) return;
      top.shares |= known.shares;
      top.level = std::max(top.level, known.level);
      top.lowest_level = std::min(top.lowest_level, known.lowest_level);
      if (known.rank < top.rank) return;
      if (known.rank > top.rank)
        top = {known.rank, 0, 0, 0, false, top.shares, top.level, top.lowest_level};
      if (variable != top.newest) top.other = std::max(top.other, std::min(top.newest, variable));
      top.newest = std::max(top.newest, variable);
      if (!known.masked) top.unmasked = std::max(top.unmasked, variable);
      top.in_product |= term[1] != 0;
    });
  }
  return top;
}

Top Algebra::settle_top(Polynomial& sum) {
  for (int step = 0;; step++) {
    work_ += sum.size();
    const Top top = top_of(&sum, 1);
    if (top.rank == 0 || top.other == 0 || step == kMaxExpansions) return top;
    if (!substitute(sum, top.newest, definition(top.newest))) return top;
  }
}

bool Algebra::cancel_masks(Polynomial& sum) {
  uint32_t ceiling = kNoCeiling;
  for (int step = 0; step < kMaxExpansions; step++) {
    work_ += sum.size();
    const Top top = top_of(&sum, 1, ceiling);
    if (top.rank == 0) return top_of(&sum, 1).rank == 0;
    if (!top.is_one_mask()) {
      if (!substitute(sum, top.newest, definition(top.newest))) break;
    } else if (top.in_product) {
      ceiling = top.rank;  // it still goes, if its factors cancel
    } else {
      break;
    }
  }
  return false;
}

}  // namespace leaklab::prover

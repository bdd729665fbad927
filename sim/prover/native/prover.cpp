#include "sim/prover/native/prover.h"

#include <numeric>

namespace leaklab::prover {
namespace {

// The polynomial of a function of more bits, such as a late carry, is too large to be worth a try.
constexpr size_t kWidestExpanded = 24;
constexpr size_t kPairedBytes = 96;

}  // namespace

bool Prover::is_plainly_masked(const Bit& bit, Ranks* taken) {
  const Facts& a = circuit_.algebra().facts(circuit_.literal(bit.a) / 2);
  const Facts& b = circuit_.algebra().facts(circuit_.literal(bit.b) / 2);
  const Facts& higher = a.rank > b.rank ? a : b;
  if (a.rank == b.rank || !higher.masked) return false;
  if (taken) *taken = std::vector{higher.rank};
  return true;
}

bool Prover::is_safe(Supports::Set variables, Ranks* taken) {
  Algebra& algebra = circuit_.algebra();
  const auto rank = [&](Variable variable) { return algebra.facts(variable).rank; };
  if (!taken) {
    // Mostly each has a mask of its own, and then there is nothing to expand.
    std::sort(variables.begin(), variables.end(),
              [&](auto a, auto b) { return rank(a) < rank(b); });
    while (!variables.empty() && algebra.facts(variables.back()).masked &&
           (variables.size() == 1 || rank(variables.end()[-2]) < rank(variables.back()))) {
      variables.pop_back();
    }
    if (variables.empty()) return true;
  }
  std::vector<Polynomial> rows;
  for (const Variable variable : variables) rows.push_back({{variable}});
  return reduce(algebra, std::move(rows), circuit_.seed_ranks(), taken).verdict == kProved;
}

// Any function of safe bits is safe. The thousands of nets in an adder or a multiplier have few
// supports between them, so each is decided once.
bool Prover::has_safe_support(Observation seen, Ranks* taken) {
  Supports& supports = circuit_.supports();
  if (seen.last - seen.first == 1) {
    const auto id = supports.join(circuit_.support(seen.first->a), circuit_.support(seen.first->b));
    if (id == Supports::kTooWide) return false;
    is_safe_.resize(supports.size());
    std::optional<bool>& known = is_safe_[id];
    if (!known || (taken && *known && !taken_.count(id))) {
      known = is_safe(supports.members(id), taken ? &taken_[id] : nullptr);
    }
    if (taken && *known) *taken = taken_[id];
    return *known;
  }
  std::vector<Supports::Id> ids;
  for (const Bit& bit : seen)
    ids.insert(ids.end(), {circuit_.support(bit.a), circuit_.support(bit.b)});
  keep_distinct(ids);
  Supports::Set all;
  for (const Supports::Id id : ids) {
    if (id == Supports::kTooWide) return false;
    all.insert(all.end(), supports.members(id).begin(), supports.members(id).end());
  }
  keep_distinct(all);
  return is_safe(all, taken);
}

Decision Prover::decide(Observation seen, Ranks* taken) {
  if (seen.last - seen.first == 1 && is_plainly_masked(*seen.first, taken)) return {kProved};

  uint32_t shares = 0, level = 0;
  Variables variables;
  size_t widest = 0;
  for (const Bit& bit : seen) {
    for (const Literal one : {bit.a, bit.b}) {
      const Facts& facts =
          circuit_.algebra().facts(variables.emplace_back(circuit_.literal(one) / 2));
      shares |= facts.shares, level = std::max(level, facts.level);
      const Supports::Id id = circuit_.support(one);
      widest = std::max(
          widest, id == Supports::kTooWide ? SIZE_MAX : circuit_.supports().members(id).size());
    }
  }
  if (!taken && shares != kAllShares) return {kProved};
  if (widest > 1 && has_safe_support(seen, taken)) return {kProved};
  if (taken) taken->reset();
  // A masked word is no bit that could be taken.
  const bool has_residues = level != 0 && !taken;
  if (has_residues && !residues_) residues_ = std::make_unique<Residues>(circuit_);
  if (has_residues && residues_->are_safe(variables)) return {kProved};
  if (widest > kWidestExpanded && !has_residues) return {};

  std::vector<Polynomial> rows;
  for (const Bit& bit : seen) {
    rows.push_back(sum_of(circuit_.literal(bit.a), circuit_.literal(bit.b)));
  }
  if (widest > kWidestExpanded) return residues_->decide(rows, kNoCeiling);
  const Remainder remainder = has_residues ? residues_->remainder() : Remainder{};
  return reduce(circuit_.algebra(), std::move(rows), circuit_.seed_ranks(), taken,
                has_residues ? &remainder : nullptr);
}

std::vector<uint32_t> Prover::pair_up(Observation seen) {
  const uint32_t number = static_cast<uint32_t>(paired_.size());
  Ranks taken;
  // One that is safe only since it lacks a given share has no random bits to show for that share.
  const bool is_proved = decide(seen, &taken).verdict == kProved;
  if (!is_proved && circuit_.algebra().has_given_shares()) taken.reset();

  std::vector<uint32_t> partners = unranked_;
  if (taken) {
    for (const uint32_t rank : *taken) {
      std::vector<uint32_t>& takers = takers_[rank];
      partners.insert(partners.end(), takers.begin(), takers.end());
      takers.push_back(number);
      pair_bytes_ += 2 * sizeof number;
    }
    keep_distinct(partners);
  } else {
    partners.resize(number);
    std::iota(partners.begin(), partners.end(), 0);
    unranked_.push_back(number);
  }

  pairs_tried_ += 1 + partners.size();
  std::vector<uint32_t> unproved;
  std::vector<Bit> both;
  for (const uint32_t partner : partners) {
    both.assign(seen.first, seen.last);
    both.insert(both.end(), paired_[partner].begin(), paired_[partner].end());
    if (decide({both.data(), both.data() + both.size()}).verdict != kProved) {
      unproved.push_back(partner);
    }
  }
  paired_.emplace_back(seen.first, seen.last);
  pair_bytes_ += kPairedBytes + paired_.back().size() * sizeof(Bit);
  return unproved;
}

}  // namespace leaklab::prover

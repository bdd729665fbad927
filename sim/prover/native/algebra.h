// Named functions of the secrets and the random bits, and what is known of each.
//
// The random bits are ranked from 1. Every proof rests on four facts about a variable:
//   rank     it depends on no random bit of a higher rank; at rank 0, on no random bit at all
//   masked   it is the random bit of its rank, XOR a function of lower ranks
//   shares   it depends on no input share whose index is missing here
//   level    it depends on no residue, which is a mask that is not uniform bit by bit, of a higher
//            level. Residues are given like secrets, at rank 0
// So masked variables of different ranks are uniform, and independent of all that ranks lower.
#pragma once

#include <limits>
#include <optional>

#include "sim/prover/native/polynomial.h"

namespace leaklab::prover {

constexpr uint32_t kAllShares = std::numeric_limits<uint32_t>::max();
constexpr uint32_t kNoCeiling = std::numeric_limits<uint32_t>::max();
// Every search is bounded, so that the whole costs no more than a constant for each node.
constexpr int kMaxExpansions = 200;

struct Facts {
  uint32_t rank;
  uint32_t shares;
  bool masked;
  uint32_t level = 0;
  uint32_t lowest_level = kNoCeiling;  // likewise
};

// The variables of the highest rank in some polynomials, among those below a ceiling.
struct Top {
  uint32_t rank = 0;
  Variable newest = 0;
  Variable other = 0;     // the next newest
  Variable unmasked = 0;  // the newest that is not masked
  bool in_product = false;
  uint32_t shares = 0, level = 0,
           lowest_level = kNoCeiling;  // of all the variables below the ceiling

  bool is_one_mask() const { return rank != 0 && other == 0 && unmasked == 0; }
};

class Algebra {
 public:
  Algebra() : entries_(1, Entry{{0, 0, false}, kInput, 0, 0, 0}) {}

  size_t size() const { return entries_.size(); }
  const Facts& facts(Variable variable) const { return entries_[variable].facts; }
  bool is_input(Variable variable) const { return entries_[variable].kind == kInput; }
  // At rank 0 and level 0: bit i is its value for the secrets of trial i.
  uint64_t trials(Variable variable) const { return entries_[variable].trials; }

  // A public input is no share of anything, so what stands on those alone lacks a share.
  Literal given(uint64_t trials, bool is_secret) {
    return add({{0, is_secret ? kAllShares : 0, false}, kInput, 0, 0, trials});
  }
  Literal random(uint32_t rank, uint32_t shares) {
    return add({{rank, shares, true}, kInput, 0, 0, 0});
  }
  Literal residue(uint32_t level, uint32_t shares) {
    has_shared_residues_ |= shares != 0;
    return add({{0, shares, false, level, level}, kInput, 0, 0, 0});
  }
  Literal make_and(Literal a, Literal b);
  Literal make_xor(Literal a, Literal b);
  Literal name(const Polynomial& sum);

  // What depends only on one set of shares, and only on another, depends only on those in both.
  void limit_shares(Literal literal, uint32_t shares) {
    Facts& known = entries_[literal / 2].facts;
    has_given_shares_ |= known.rank == 0 && known.level == 0 && is_input(literal / 2) &&
                         (known.shares & ~shares) != 0;
    known.shares &= shares;
  }
  // At rank 0, what lacks a share is a function of public inputs alone. But where shares are given
  // like secrets, as those modulo q or of an unknown encoding are, two such functions may hold all
  // shares between them.
  bool is_public(uint32_t shares) const {
    return has_given_shares_ || has_shared_residues_ ? shares == 0 : shares != kAllShares;
  }
  // Other than residues.
  bool has_given_shares() const { return has_given_shares_; }
  // Drops the variables named since size() was `size`.
  void forget_from(size_t size);

  // In older variables of no higher rank. Not for an input.
  Polynomial definition(Variable variable) const;
  // The same, if it is one gate.
  std::optional<Node> gate(Variable variable) const {
    const Entry& entry = entries_[variable];
    if (entry.kind != kAnd && entry.kind != kXor) return {};
    return Node{entry.kind == kAnd ? kAndNode : kXorNode, entry.a, entry.b};
  }
  template <typename Visit>
  void for_each_operand(Variable variable, Visit visit) const {
    const Entry& entry = entries_[variable];
    if (entry.kind == kAnd || entry.kind == kXor) visit(entry.a / 2), visit(entry.b / 2);
    if (entry.kind != kSum) return;
    for_each_variable(sums_[entry.a], [&](Variable own, const Monomial&) { visit(own); });
  }
  Top top_of(const Polynomial* rows, size_t count, uint32_t ceiling = kNoCeiling) const;
  // Expands the newest variables of the top rank until one is left, so that masks cancel.
  Top settle_top(Polynomial& sum);
  // Expands until only secrets are left. False if that fails.
  bool cancel_masks(Polynomial& sum);
  // How many terms those two have gone through.
  size_t work() const { return work_; }

 private:
  enum Kind : uint32_t { kInput, kAnd, kXor, kSum };
  struct Entry {
    Facts facts;
    Kind kind;
    Literal a, b;  // a sum's `a` is its place in sums_
    uint64_t trials;
  };

  Literal add(const Entry& entry) {
    entries_.push_back(entry);
    return 2 * static_cast<Literal>(entries_.size() - 1);
  }
  uint64_t trials_of(Literal literal) const { return trials(literal / 2) ^ -uint64_t{literal & 1}; }

  std::vector<Entry> entries_;
  std::vector<Polynomial> sums_;
  size_t work_ = 0;
  bool has_given_shares_ = false, has_shared_residues_ = false;
};

}  // namespace leaklab::prover

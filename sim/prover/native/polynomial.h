// Polynomials over GF(2) in variables that are bits, so that x x = x and x + x = 0.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "sim/native/graph.h"

namespace leaklab::prover {

// Numbered from 1. A literal is twice a variable, plus one if it is inverted.
using Variable = uint32_t;

constexpr size_t kMaxDegree = 6;
constexpr size_t kMaxTerms = 256;

// Its variables in falling order, then zeros. All zeros is the constant 1.
using Monomial = std::array<Variable, kMaxDegree>;
// Sorted, with no term twice.
using Polynomial = std::vector<Monomial>;

template <typename T>
void keep_distinct(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

using leaklab::is_constant;

inline bool is_constant(const Polynomial& sum) {
  return sum.empty() || (sum.size() == 1 && sum[0][0] == 0);
}

inline bool contains(const Monomial& term, Variable variable) {
  bool found = false;
  for (const Variable own : term) found |= own == variable;
  return found;
}

template <typename Test>
bool has_any(const Monomial& term, Test test) {
  return std::any_of(term.begin(), std::find(term.begin(), term.end(), 0), test);
}

template <typename Visit>
void for_each_variable(const Polynomial& sum, Visit visit) {
  for (const Monomial& term : sum) {
    for (size_t i = 0; i < kMaxDegree && term[i] != 0; i++) visit(term[i], term);
  }
}

inline void cancel_pairs(Polynomial& sum) {
  std::sort(sum.begin(), sum.end());
  size_t kept = 0;
  for (size_t i = 0; i < sum.size(); i++) {
    if (kept > 0 && !(sum[kept - 1] < sum[i])) {
      kept--;
    } else {
      sum[kept++] = sum[i];
    }
  }
  sum.resize(kept);
}

inline void add_to(Polynomial& sum, const Polynomial& other) {
  sum.insert(sum.end(), other.begin(), other.end());
  cancel_pairs(sum);
}

inline Polynomial sum_of(Literal a, Literal b) {
  Polynomial sum;
  sum.reserve(3);
  if ((a ^ b) & 1) sum.push_back({});
  if (a / 2 == b / 2) return sum;
  if (std::min(a, b) / 2 != 0) sum.push_back({std::min(a, b) / 2});
  sum.push_back({std::max(a, b) / 2});
  return sum;
}

// a b, leaving `without` out of a. False if the degree is too high.
inline bool multiply(const Monomial& a, Variable without, const Monomial& b, Monomial& product) {
  product = {};
  for (size_t i = 0, j = 0, size = 0;;) {
    if (i < kMaxDegree && without != 0 && a[i] == without) i++;
    const Variable from_a = i < kMaxDegree ? a[i] : 0, from_b = j < kMaxDegree ? b[j] : 0;
    const Variable next = std::max(from_a, from_b);
    if (next == 0) return true;
    if (size == kMaxDegree) return false;
    product[size++] = next;
    i += from_a == next, j += from_b == next;
  }
}

// False, with nothing changed, if the result would be too large.
inline bool multiply_by(Polynomial& sum, const Polynomial& other) {
  if (sum.size() * other.size() > kMaxTerms) return false;
  Polynomial product;
  for (const Monomial& left : sum) {
    for (const Monomial& right : other) {
      if (!multiply(left, 0, right, product.emplace_back())) return false;
    }
  }
  cancel_pairs(product);
  sum = std::move(product);
  return true;
}

// Likewise.
inline bool substitute(Polynomial& sum, Variable variable, const Polynomial& value) {
  const auto has_it = [&](const Monomial& term) { return contains(term, variable); };
  const size_t uses = std::count_if(sum.begin(), sum.end(), has_it);
  if (uses == 0) return true;
  const size_t terms = sum.size() - uses + uses * value.size();
  if (terms > kMaxTerms) return false;
  Polynomial result;
  result.reserve(terms);
  for (const Monomial& term : sum) {
    if (!has_it(term)) {
      result.push_back(term);
      continue;
    }
    for (const Monomial& factor : value) {
      if (!multiply(term, variable, factor, result.emplace_back())) return false;
    }
  }
  cancel_pairs(result);
  sum = std::move(result);
  return true;
}

inline bool substitute_in_all(std::vector<Polynomial>& rows, Variable variable,
                              const Polynomial& value) {
  return std::all_of(rows.begin(), rows.end(),
                     [&](Polynomial& row) { return substitute(row, variable, value); });
}

inline Polynomial product_of(Literal a, Literal b) {
  Polynomial sum = sum_of(a, kFalse);
  multiply_by(sum, sum_of(b, kFalse));
  return sum;
}

}  // namespace leaklab::prover

#include "sim/prover/native/walk.h"

#include <iterator>

namespace leaklab::prover {
namespace {

uint32_t newest_node(const std::vector<Bit>& seen) {
  uint32_t newest = 0;
  for (const Bit& bit : seen) newest = std::max({newest, bit.a / 2, bit.b / 2});
  return newest;
}

}  // namespace

Walk::Walk(Problem problem, std::vector<std::vector<Bit>> observations)
    : problem_(std::move(problem)),
      observations_(std::move(observations)),
      computed_with_until_(problem_.nodes.size()),
      readers_(problem_.nodes.size()) {
  for (const std::vector<Bit>& seen : observations_) {
    for (const Bit& bit : seen) readers_[bit.a / 2]++, readers_[bit.b / 2]++;
  }
  for (uint32_t node = static_cast<uint32_t>(problem_.nodes.size()); node-- > 1;) {
    const bool by_kernel = problem_.stored[node] || computed_with_until_[node] != 0;
    if (!by_kernel && readers_[node] == 0) continue;
    for_each_operand(problem_.nodes[node], [&](uint32_t operand) {
      readers_[operand]++;
      if (by_kernel && computed_with_until_[operand] == 0) computed_with_until_[operand] = node;
    });
  }
}

Walk::Value Walk::value_of(Literal literal) const {
  if (literal / 2 == 0) return sum_of(literal, kFalse);
  const auto found = live_.find(literal / 2);
  if (found == live_.end()) return {};
  Polynomial sum = found->second;
  if (literal & 1) add_to(sum, sum_of(kTrue, kFalse));
  return sum;
}

Walk::Value Walk::evaluate(uint32_t number) {
  const Node& node = problem_.nodes[number];
  if (node.kind == kShareNode) return value_of(node.a);
  if (node.kind == kInputNode) {
    if (node.a == kSeed) return {};  // its masks are far too dense
    if (node.a == kResidue) return sum_of(algebra_.residue(1, node.b ? kAllShares : 0), kFalse);
    if (is_given(node)) {
      return sum_of(algebra_.given(problem_.trials[node.b], node.a == kSecret), kFalse);
    }
    const Literal member = algebra_.random(1, kAllShares);
    members_[member / 2] = {};
    return sum_of(member, kFalse);
  }
  Value sum = value_of(node.a);
  const Value other = value_of(node.b);
  if (!sum || !other) return {};
  if (node.kind == kXorNode) {
    add_to(*sum, *other);
  } else if (!multiply_by(*sum, *other)) {
    return {};
  }
  name_secret_part(*sum);
  return sum->size() <= kMaxTerms ? sum : Value{};
}

// The constant stays apart, so that an inverted node keeps its name.
void Walk::name_secret_part(Polynomial& sum) {
  const auto first = std::stable_partition(sum.begin(), sum.end(), [&](const Monomial& term) {
    return term[0] == 0 || has_any(term, [&](Variable one) { return in_basis(one); });
  });
  const Literal name = algebra_.name({first, sum.end()});
  sum.erase(first, sum.end());
  add_to(sum, sum_of(name, kFalse));
}

// Those that are a term by themselves, and in no other.
std::vector<Variable> Walk::plain_members(const Polynomial& sum) const {
  std::vector<Variable> alone, in_products, plain;
  for_each_variable(sum, [&](Variable variable, const Monomial& term) {
    if (in_basis(variable)) (term[1] == 0 ? alone : in_products).push_back(variable);
  });
  std::sort(in_products.begin(), in_products.end());
  std::set_difference(alone.begin(), alone.end(), in_products.begin(), in_products.end(),
                      std::back_inserter(plain));
  return plain;
}

// The basis keeps the nodes that are needed longest, so a live node seldom mentions a dead one.
void Walk::enter_basis(uint32_t node) {
  const Polynomial& sum = live_.at(node);
  const std::vector<Variable> plain = plain_members(sum);
  if (plain.empty()) return;
  const Variable leaving = *std::min_element(plain.begin(), plain.end(), [&](auto a, auto b) {
    return members_.at(a).needed_until < members_.at(b).needed_until;
  });
  Member& member = members_.at(leaving);
  if (member.needed_until >= computed_with_until_[node]) return;
  member.needed_until = computed_with_until_[node];

  // With n = v + g, the old v is n + g, and n takes over the variable. Terms of the secrets alone
  // can stay out of g, which leaves their names as they are everywhere.
  Polynomial old;
  std::copy_if(sum.begin(), sum.end(), std::back_inserter(old), [&](const Monomial& term) {
    return has_any(term, [&](Variable one) { return in_basis(one); });
  });
  if (old.size() == 1) return;
  std::vector<uint32_t> users = std::move(member.users);
  member.users.clear();
  keep_distinct(users);
  for (const uint32_t user : users) {
    const auto found = live_.find(user);
    if (found == live_.end()) continue;
    if (substitute(found->second, leaving, old)) {
      note_use(user, found->second);
    } else {
      live_.erase(found);
    }
  }
}

void Walk::note_use(uint32_t node, const Polynomial& sum) {
  for_each_variable(sum, [&](Variable variable, const Monomial&) {
    if (!in_basis(variable)) return;
    std::vector<uint32_t>& users = members_.at(variable).users;
    if (!users.empty() && users.back() == node) return;
    if (users.size() >= 16 && users.size() == users.capacity()) {
      const auto is_dead = [&](uint32_t user) { return live_.count(user) == 0; };
      users.erase(std::remove_if(users.begin(), users.end(), is_dead), users.end());
      keep_distinct(users);
      users.reserve(2 * users.size());
    }
    users.push_back(node);
  });
}

void Walk::release(uint32_t node) {
  if (--readers_[node] == 0) live_.erase(node);
}

Decision Walk::decide(const std::vector<Bit>& seen) const {
  std::vector<Polynomial> rows;
  for (const Bit& bit : seen) {
    Value sum = value_of(bit.a);
    const Value other = value_of(bit.b);
    if (!sum || !other) return {};
    add_to(*sum, *other);
    rows.push_back(std::move(*sum));
  }
  for (bool dropped = true; dropped;) {
    dropped = false;
    std::vector<Variable> in_products;
    for (const Polynomial& row : rows) {
      for_each_variable(row, [&](Variable variable, const Monomial& term) {
        if (term[1] != 0) in_products.push_back(variable);
      });
    }
    keep_distinct(in_products);
    for (size_t row = 0; row < rows.size(); row++) {
      for (const Variable fresh : plain_members(rows[row])) {
        if (std::binary_search(in_products.begin(), in_products.end(), fresh)) continue;
        eliminate(rows, fresh);
        dropped = true;
        break;
      }
    }
  }
  return count(algebra_, rows);
}

std::optional<Decision> Walk::step() {
  const std::vector<Bit>& seen = observations_[decided_];
  if (newest_node(seen) < next_node_) {
    const Decision decision = decide(seen);
    for (const Bit& bit : seen) release(bit.a / 2), release(bit.b / 2);
    decided_++;
    return decision;
  }
  const uint32_t node = next_node_++;
  if (readers_[node] == 0 && !problem_.stored[node]) return {};
  Value sum = readers_[node] != 0 ? evaluate(node) : Value{};
  for_each_operand(problem_.nodes[node], [&](uint32_t operand) { release(operand); });
  if (sum) {
    note_use(node, live_[node] = std::move(*sum));
    if (problem_.stored[node]) enter_basis(node);
  }
  return {};
}

}  // namespace leaklab::prover

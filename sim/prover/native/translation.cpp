#include "sim/prover/native/translation.h"

#include <tuple>

namespace leaklab::prover {

Translation::Translation(Problem problem, bool by_last_use)
    : nodes_(std::move(problem.nodes)),
      stored_(std::move(problem.stored)),
      trials_(std::move(problem.trials)),
      masks_(std::move(problem.masks)),
      words_(std::move(problem.words)),
      depths_(nodes_.size()) {
  rank_random_bits(by_last_use);
  literals_.reserve(nodes_.size());
  support_.reserve(nodes_.size());
  signatures_.reserve(nodes_.size());
}

// A gadget's fresh bit must outrank its operands, so bits rank by when the kernel computes with
// them. The host's sharing and the work of idle units do not count.
void Translation::rank_random_bits(bool by_last_use) {
  constexpr uint32_t kNever = 0;
  std::vector<uint32_t> used(nodes_.size(), kNever);
  std::vector<bool> needed = stored_, by_host(nodes_.size());
  std::vector<std::tuple<uint32_t, uint32_t, uint32_t>> order;
  for (uint32_t number = static_cast<uint32_t>(nodes_.size()); number-- > 0;) {
    const Node& node = nodes_[number];
    if (node.kind == kInputNode && !is_given(node) && node.a != kResidue) {
      order.emplace_back(node.a, by_last_use && by_host[number] ? kNever : used[number], number);
    }
    if (!needed[number]) continue;
    const bool shares = node.kind == kShareNode || by_host[number];
    const uint32_t when = shares ? used[number] : number;
    for_each_operand(node, [&](uint32_t operand) {
      needed[operand] = true;
      if (shares) by_host[operand] = true;
      if (used[operand] == kNever || (!by_last_use && when != kNever && when < used[operand])) {
        used[operand] = when;
      }
    });
  }
  std::sort(order.begin(), order.end());
  uint32_t rank = 0;
  for (const auto& [role, when, number] : order) {
    ranks_[number] = ++rank;
    if (role == kSeed) seed_ranks_ = rank;
  }
  rank_masks(used);
}

// Likewise, above the host's sharings.
void Translation::rank_masks(const std::vector<uint32_t>& used) {
  const auto when = [&](const Mask& mask) {
    uint32_t latest = 0;
    for (const Literal bit : mask.draws.at(0).bits) latest = std::max(latest, used[bit / 2]);
    return mask.shares.empty() ? latest : 0;
  };
  std::stable_sort(masks_.begin(), masks_.end(),
                   [&](const Mask& a, const Mask& b) { return when(a) < when(b); });
  for (uint32_t level = 1; level <= masks_.size(); level++) {
    for (const Draw& draw : masks_[level - 1].draws) {
      for (const Literal bit : draw.bits) ranks_[bit / 2] = level;
    }
  }
}

Translation::Signature Translation::sign(const Node& node) {
  Signature signature = {};
  for (size_t i = 0; i < signature.size(); i++) {
    const auto of = [&](Literal one) { return signatures_[one / 2][i] ^ -uint64_t{one & 1}; };
    if (node.kind == kInputNode && node.a == kResidue && i > 0) {
      signature[i] = signature[0];
    } else if (node.kind == kInputNode) {
      signature[i] = is_given(node) ? trials_[node.b] : generator_();
    } else if (node.kind == kShareNode) {
      signature[i] = of(node.a);
    } else if (is_gate(node)) {
      signature[i] = node.kind == kAndNode ? of(node.a) & of(node.b) : of(node.a) ^ of(node.b);
    }
  }
  return signature;
}

Polynomial Translation::gate_of(uint32_t number) const {
  const Node& node = nodes_[number];
  if (!is_gate(node)) return sum_of(literals_[number], kFalse);
  return (node.kind == kAndNode ? product_of : sum_of)(literal(node.a), literal(node.b));
}

// Two shares of one value differ by a function of the secrets alone. Writing the later as the
// earlier XOR that function spares every later question the whole history of both. Signatures
// only suggest the twin: the algebra must confirm it.
bool Translation::relate_to_twin(uint32_t number, Literal& related) {
  const auto [first, second] = signatures_[number];
  const auto [place, is_new] = alike_.try_emplace(first ^ second, Alike{number, number, number});
  if (is_new || !is_gate(nodes_[number])) return false;
  Alike& twins = place->second;
  for (size_t i = 0; i < twins.size(); i++) {
    if (i > 0 && twins[i] == twins[0]) break;
    Polynomial difference = gate_of(number);
    add_to(difference, gate_of(twins[i]));
    if (algebra_.cancel_masks(difference)) {
      related = algebra_.make_xor(literals_[twins[i]], algebra_.name(difference));
      return true;
    }
  }
  twins = {twins[0], number, twins[1]};
  return false;
}

Literal Translation::translate_gate(uint32_t number) {
  const Node& node = nodes_[number];
  const Literal a = literal(node.a), b = literal(node.b);
  const Facts x = algebra_.facts(a / 2), y = algebra_.facts(b / 2);
  const bool is_arithmetic = (x.level || y.level) && depths_[number] > kDeepestExpanded;
  if (stored_[number] && !has_lost_track() && !is_arithmetic) {
    if (Literal related; relate_to_twin(number, related)) return related;
    // Where both operands have one top bit, it may cancel, or come out as a plain mask.
    if (x.rank == y.rank && !(node.kind == kAndNode && x.masked && y.masked)) {
      Polynomial sum = gate_of(number);
      const Top top = algebra_.settle_top(sum);
      if (top.rank < x.rank || (top.is_one_mask() && !top.in_product)) return algebra_.name(sum);
    }
  }
  return node.kind == kAndNode ? algebra_.make_and(a, b) : algebra_.make_xor(a, b);
}

void Translation::translate_next() {
  const uint32_t number = static_cast<uint32_t>(literals_.size());
  const Node& node = nodes_[number];
  signatures_.push_back(sign(node));

  Literal result = kFalse;
  if (is_gate(node)) {
    const uint8_t below = std::max(depths_[node.a / 2], depths_[node.b / 2]);
    depths_[number] = std::min(below, kDeepestExpanded) + 1;
    result = translate_gate(number);
    const auto shares = [&](Literal one) { return algebra_.facts(literal(one) / 2).shares; };
    algebra_.limit_shares(result, shares(node.a) | shares(node.b));
  } else if (node.kind == kShareNode) {
    result = literal(node.a);
    algebra_.limit_shares(result, node.b);
  } else {
    if (node.kind == kInputNode && node.a == kResidue) {
      result = algebra_.residue(ranks_.at(number), node.b);
    } else if (node.kind == kInputNode) {
      result = is_given(node) ? algebra_.given(trials_[node.b], node.a == kSecret)
                              : algebra_.random(ranks_.at(number), node.b);
    }
    Literal unused;
    relate_to_twin(number, unused);
  }
  literals_.push_back(result);
  work_allowed_ += stored_[number] ? kWorkPerStoredNode : 0;
  has_lost_track_ |= algebra_.work() > work_allowed_;

  const Facts& facts = algebra_.facts(result / 2);
  if (facts.masked || facts.rank == 0) depths_[number] = 0;
  if (result / 2 == 0) {
    support_.push_back(Supports::kEmpty);
  } else if (!is_gate(node) || (stored_[number] && (facts.masked || facts.rank == 0))) {
    support_.push_back(supports_.only(result / 2));
  } else {
    support_.push_back(supports_.join(support(node.a), support(node.b)));
  }
}

}  // namespace leaklab::prover

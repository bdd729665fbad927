// Chooses the operations that compute a stretch of nodes, and their order.
//
// The evaluator is bound by its accesses to memory. So a gate with one user joins that user, and
// needs no slot.
#pragma once

#include <algorithm>
#include <utility>

#include "sim/native/places.h"
#include "sim/native/tallies.h"

namespace leaklab {

struct Operation {
  uint32_t level;  // those of one level do not depend on each other
  Opcode opcode;
  uint32_t node;     // 0 once another computes it
  uint32_t inner;    // a pair's first node, or the number of a multiplexer
  uint32_t readers;  // in its window

  bool is_gate() const { return opcode < kNotAnd; }
  bool is_multiplexer() const { return opcode >= kSelectOf2 && opcode <= kSelectOf4; }
};

// The OR of each select's AND with its value. No value is the inverse of its slot.
struct Multiplexer {
  Literal selects[kMostSelects] = {}, values[kMostSelects] = {};
  uint32_t count = 0;

  bool add(Literal select, Literal value) {
    if (count >= kMostSelects) return false;
    size_t at = count++;  // sorted, so that all bits of a word have their selects in one order
    for (; at > 0 && selects[at - 1] > select; at--) {
      selects[at] = selects[at - 1], values[at] = values[at - 1];
    }
    selects[at] = select, values[at] = value;
    return true;
  }
};

class Window {
 public:
  // Nodes are reordered only within so many, so that lifetimes stay short.
  static constexpr size_t kNodes = 1024;

  Window(const std::vector<Node>& nodes, Slots& slots) : nodes_(nodes), slots_(slots) {}

  size_t end() const { return end_; }
  const Multiplexer& multiplexer_of(const Operation& operation) const {
    return multiplexers_[operation.inner];
  }

  // Moves on to the nodes up to `end`.
  void plan(size_t end) {
    operations_.clear(), multiplexers_.clear();
    for (start_ = end_; end_ < end; end_++) {
      if (slots_.uses(2 * end_) == 0) continue;
      const Operation operation = operation_for(end_);
      numbers_[end_ - start_] = operations_.size();
      operations_.push_back(operation);
    }
  }

  // If most of the tally's values are planned gates of one kind, leaves those to the tally.
  uint32_t leave_gates_to(const Tally& tally, bool (&is_left)[kLongestTally]) {
    Operation* gates[kLongestTally] = {};
    size_t of_kind[FlipForm::kNoGate] = {};
    for (size_t i = 0; i < tally.count; i++) {
      const auto [older, newer] = tally.flips[i];
      read(older), read(newer);
      gates[i] = planned(newer);
    }
    for (Operation*& gate : gates) {
      if (gate && (gate->readers > 1 || !gate->is_gate())) gate = nullptr;
      if (gate) of_kind[gate->opcode]++;
    }
    const uint32_t kind = std::max_element(of_kind, std::end(of_kind)) - of_kind;
    // Each saves one access to memory, and each other flip costs two more.
    if (3 * of_kind[kind] <= 2 * kOctet * tally.octets()) return FlipForm::kNoGate;
    for (size_t i = 0; i < tally.count; i++) {
      is_left[i] = gates[i] && gates[i]->opcode == kind;
      if (is_left[i]) gates[i]->node = 0;
    }
    return kind;
  }

  // What is left, with like operations side by side. The window plans nothing more.
  const std::vector<Operation>& in_order() {
    const auto is_gone = [](const Operation& operation) { return operation.node == 0; };
    operations_.erase(std::remove_if(operations_.begin(), operations_.end(), is_gone),
                      operations_.end());
    std::stable_sort(operations_.begin(), operations_.end(), [](const auto& x, const auto& y) {
      return x.level != y.level ? x.level < y.level : x.opcode < y.opcode;
    });
    return operations_;
  }

 private:
  // With fewer users, a run would be too short to repay loading its selects.
  static constexpr uint32_t kFewestSelected = 8;

  Operation* planned(Literal literal) {
    return literal / 2 < start_ ? nullptr : &operations_[numbers_[literal / 2 - start_]];
  }
  Operation* planned_for_one(Literal literal) {
    return slots_.uses(literal) == 1 ? planned(literal) : nullptr;
  }
  void read(Literal literal) {
    if (Operation* operation = planned(literal)) operation->readers++;
  }
  uint32_t level_after(Literal literal) {
    const Operation* operation = planned(literal);
    return operation ? operation->level + 1 : 0;
  }

  Operation operation_for(uint32_t number) {
    const Node& node = nodes_[number];
    if (node.kind == kInputNode) return {0, kInput, number, 0, 0};
    read(node.a), read(node.b);
    if (Multiplexer sum;
        node.kind == kAndNode && adds_inverse(node.a, sum) && adds_inverse(node.b, sum)) {
      planned(node.a)->node = planned(node.b)->node = 0;
      return selecting(2 * number + 1, sum);
    }
    const bool a = slots_.inverted(node.a), b = slots_.inverted(node.b);
    const Opcode opcode = node.kind == kXorNode ? kXor : a != b ? kAndNot : a ? kOr : kAnd;
    slots_.will_hold(2 * number + (node.kind == kXorNode ? a != b : a && b));
    for (const auto& [operand, other] : {std::pair(node.b, node.a), {node.a, node.b}}) {
      Operation* const inner = planned_for_one(operand);
      if (!inner) continue;
      if (Multiplexer either; opcode == kXor && chooses(*inner, other, either)) {
        inner->node = 0;
        return selecting(2 * number + slots_.inverted(other), either);
      }
      if (!inner->is_gate()) continue;
      const Opcode outer = opcode == kAndNot && slots_.inverted(operand) ? kNotAnd : opcode;
      return {std::max(inner->level, level_after(other)),
              static_cast<Opcode>(kPair + kGateKinds * inner->opcode + outer), number,
              std::exchange(inner->node, 0), 0};
    }
    return {std::max(level_after(node.a), level_after(node.b)), opcode, number, 0, 0};
  }

  // Whether the literal's inverse is a multiplexer, or one term of one. If so, `sum` gains it.
  bool adds_inverse(Literal literal, Multiplexer& sum) {
    const Operation* const operation = planned_for_one(literal);
    if (operation && operation->is_multiplexer() && slots_.inverted(literal)) {
      const Multiplexer& terms = multiplexer_of(*operation);
      for (size_t k = 0; k < terms.count; k++) {
        if (!sum.add(terms.selects[k], terms.values[k])) return false;
      }
      return true;
    }
    auto [kind, select, value] = nodes_[literal / 2];
    if (!operation || !operation->is_gate() || kind != kAndNode || !(literal & 1)) return false;
    if (slots_.uses(select) < slots_.uses(value)) std::swap(select, value);
    return slots_.uses(select) >= kFewestSelected && !slots_.inverted(value) &&
           sum.add(select, value);
  }

  // Whether `change` is select & (x ^ y), so that its XOR with x is x or y.
  bool chooses(const Operation& change, Literal x, Multiplexer& either) {
    const Node& product = nodes_[change.node];
    const bool is_pair_on_xor = change.opcode >= kPair && change.opcode < kPair + kGateKinds;
    if (!is_pair_on_xor || product.kind != kAndNode) return false;
    auto [select, difference] = std::pair(product.a, product.b);
    if (select / 2 == change.inner) std::swap(select, difference);
    const Node& sum = nodes_[change.inner];
    if ((sum.a != x && sum.b != x) || slots_.inverted(difference) ||
        slots_.uses(select) < kFewestSelected) {
      return false;
    }
    const Literal y = sum.a ^ sum.b ^ x;
    either.add(select, y ^ slots_.inverted(y)), either.add(select ^ 1, x ^ slots_.inverted(x));
    slots_.will_use(select), slots_.will_not_use(x);
    return true;
  }

  Operation selecting(Literal result, const Multiplexer& multiplexer) {
    uint32_t level = 0;
    for (size_t k = 0; k < multiplexer.count; k++) {
      level = std::max(
          {level, level_after(multiplexer.selects[k]), level_after(multiplexer.values[k])});
    }
    slots_.will_hold(result);
    multiplexers_.push_back(multiplexer);
    return {level, static_cast<Opcode>(kSelectOf2 + multiplexer.count - 2), result / 2,
            static_cast<uint32_t>(multiplexers_.size() - 1), 0};
  }

  const std::vector<Node>& nodes_;
  Slots& slots_;
  size_t start_ = 1, end_ = 1;
  std::vector<Operation> operations_;
  uint32_t numbers_[kNodes];  // of each node's operation
  std::vector<Multiplexer> multiplexers_;
};

}  // namespace leaklab

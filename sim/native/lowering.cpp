#include "sim/native/lowering.h"

#include <algorithm>
#include <stdexcept>

#include "sim/native/code.h"
#include "sim/native/tallies.h"

namespace leaklab {
namespace {

// Nodes are reordered only within windows of this many, so that lifetimes stay short.
constexpr size_t kWindow = 1024;

// Hands out the most recently freed place first, which is the likeliest to be in cache.
class Pool {
 public:
  explicit Pool(uint32_t reserved) : size_(reserved) {}

  uint32_t size() const { return size_; }
  void give_back(uint32_t place) { free_.push_back(place); }

  uint32_t take() {
    if (free_.empty()) {
      if (size_ >= kMostPlaces) throw std::length_error("too many values are alive at once");
      return size_++;
    }
    const uint32_t place = free_.back();
    free_.pop_back();
    return place;
  }

 private:
  uint32_t size_;
  std::vector<uint32_t> free_;
};

class Lowering {
 public:
  Lowering(const std::vector<Node>& nodes, std::vector<Tally>& tallies)
      : nodes_(nodes), uses_(nodes.size()), place_(nodes.size()), tallies_(tallies) {}

  void will_use(Literal literal) {
    if (literal / 2 >= nodes_.size()) throw std::invalid_argument("a literal has no node");
    uses_[literal / 2]++;
  }

  void count_inner_uses() {
    for (size_t number = nodes_.size(); number-- > 1;) {
      const Node& node = nodes_[number];
      if (uses_[number] == 0 || node.kind == kInputNode) continue;
      if (std::max(node.a, node.b) / 2 >= number) {
        throw std::invalid_argument("the nodes are out of order");
      }
      will_use(node.a);
      will_use(node.b);
    }
  }

  void emit_sample(const uint32_t* first, const uint32_t* last, uint32_t constant) {
    size_t largest = constant;
    for (const uint32_t* number = first; number != last; number++) {
      // Tallies are numbered in the order of their first use.
      if (*number == tally_places_.size()) emit_tally(tallies_[*number]);
      largest += tallies_[*number].count;
    }
    if (largest > UINT16_MAX) throw std::overflow_error("a sample does not fit 16 bits");
    begin_run(kSample, last - first);
    out_.code.push_back(constant);
    for (const uint32_t* number = first; number != last; number++) {
      out_.code.push_back(tally_places_[*number] * kBlockTraces);
      if (--tallies_[*number].uses == 0) tally_pool_.give_back(tally_places_[*number]);
    }
    out_.samples++;
    out_.sample_code = out_.code.size();
    sample_inputs_ = out_.sample_inputs.size();
    out_.largest_sample = std::max<uint32_t>(out_.largest_sample, largest);
  }

  void emit_outputs(const Literal* first, const Literal* last) {
    for (const Literal* literal = first; literal != last; literal++) needed(*literal);
    emit_needed();
    begin_run(kOutput, last - first);
    out_.outputs += last - first;
    for (; first != last; first++) {
      const Literal place = use(*first);
      emit_slots({place / 2, place & 1 ? kOneSlot : kZeroSlot});
    }
  }

  void emit_counts(const LiteralPair* first, const LiteralPair* last) {
    for (const LiteralPair* pair = first; pair != last; pair++) needed(std::max(pair->a, pair->b));
    emit_needed();
    begin_run(kCount, last - first);
    out_.counters += last - first;
    for (; first != last; first++) emit_slots({use(first->a) / 2, use(first->b) / 2});
  }

  LoweredCircuit finish() {
    begin_run(kEnd, 0);
    out_.sample_inputs.resize(sample_inputs_);
    out_.slots = slot_pool_.size();
    out_.tallies = tally_pool_.size();
    return std::move(out_);
  }

 private:
  struct Step {
    uint32_t level;  // steps of one level do not depend on each other
    Opcode opcode;
    uint32_t node;
    uint32_t inner;  // the node that it computes on the way, or 0
  };

  void emit_tally(const Tally& tally) {
    for (size_t i = 0; i < tally.count; i++) {
      needed(std::max(tally.flips[i].first, tally.flips[i].second));
    }
    emit_needed();
    // The zero slot pads a flip to three operands, and the tally to whole octets.
    static_assert(kZeroSlot == 0);
    uint32_t slots[kLongestTally][3] = {};
    size_t operands = 1;
    for (size_t i = 0; i < tally.count; i++) {
      const Literal a = use(tally.flips[i].first), b = use(tally.flips[i].second);
      size_t count = 0;
      for (const uint32_t slot : {b / 2, a / 2, (a ^ b) & 1 ? kOneSlot : kZeroSlot}) {
        if (slot != kZeroSlot) slots[i][count++] = slot;
      }
      operands = std::max(operands, count);
    }
    const size_t octets = (tally.count + kOctet - 1) / kOctet;
    tally_places_.push_back(tally_pool_.take());
    begin_run(static_cast<Opcode>(kTallyOf1 + operands - 1), octets);
    out_.code.push_back(tally_places_.back() * kBlockTraces);
    for (size_t i = 0; i < octets * kOctet; i++) {
      for (size_t k = 0; k < operands; k++) emit_slots({slots[i][k]});
    }
  }

  void needed(Literal literal) { needed_end_ = std::max<size_t>(needed_end_, literal / 2 + 1); }

  void emit_needed() {
    while (next_ < needed_end_) emit_window(std::min(needed_end_, next_ + kWindow));
  }

  // Until a node has a slot, its place holds only whether the slot will be inverted.
  bool inverted(Literal literal) const { return (place_[literal / 2] ^ literal) & 1; }

  void emit_window(size_t end) {
    const size_t first = next_;
    uint32_t step_of[kWindow];
    const auto level_after = [&](Literal operand) {
      return operand / 2 < first ? 0 : steps_[step_of[operand / 2 - first]].level + 1;
    };
    steps_.clear();
    for (; next_ < end; next_++) {
      if (uses_[next_] == 0) continue;
      const Node& node = nodes_[next_];
      Step step = {0, kInput, static_cast<uint32_t>(next_), 0};
      if (node.kind != kInputNode) {
        const bool a = inverted(node.a), b = inverted(node.b);
        step.level = std::max(level_after(node.a), level_after(node.b));
        step.opcode = node.kind == kXorNode ? kXor : a != b ? kAndNot : a ? kOr : kAnd;
        place_[next_] = node.kind == kXorNode ? a != b : a && b;
        for (const auto& [operand, other] : {std::pair(node.b, node.a), {node.a, node.b}}) {
          if (operand / 2 < first || uses_[operand / 2] > 1) continue;
          Step& inner = steps_[step_of[operand / 2 - first]];
          if (inner.opcode >= kNotAnd) continue;
          const Opcode outer = step.opcode == kAndNot && inverted(operand) ? kNotAnd : step.opcode;
          step.level = std::max<uint32_t>(inner.level, level_after(other));
          step.opcode = static_cast<Opcode>(kPair + kGateKinds * inner.opcode + outer);
          step.inner = std::exchange(inner.node, 0);
          break;
        }
      }
      step_of[next_ - first] = static_cast<uint32_t>(steps_.size());
      steps_.push_back(step);
    }
    const auto is_absorbed = [](const Step& step) { return step.node == 0; };
    steps_.erase(std::remove_if(steps_.begin(), steps_.end(), is_absorbed), steps_.end());
    std::stable_sort(steps_.begin(), steps_.end(), [](const Step& x, const Step& y) {
      return x.level != y.level ? x.level < y.level : x.opcode < y.opcode;
    });
    for (size_t start = 0, stop; start < steps_.size(); start = stop) {
      const Opcode opcode = steps_[start].opcode;
      for (stop = start; stop < steps_.size() && steps_[stop].opcode == opcode;) stop++;
      begin_run(opcode, stop - start);
      for (size_t i = start; i < stop; i++) emit_step(steps_[i]);
    }
  }

  void emit_step(const Step& step) {
    const Node& node = nodes_[step.node];
    if (step.opcode == kInput) {
      emit_slots({slot_for(step.node)});
      out_.code.push_back(node.a);
      out_.sample_inputs.push_back(node.a);
      out_.inputs = std::max<size_t>(out_.inputs, size_t{node.a} + 1);
      return;
    }
    const Node& first = step.inner ? nodes_[step.inner] : node;
    Literal a = use(first.a), b = use(first.b);
    if (first.kind == kAndNode && (a & 1)) std::swap(a, b);  // AND-NOT inverts the second
    if (step.inner) {
      const Literal c = use(node.a / 2 == step.inner ? node.b : node.a);
      emit_slots({slot_for(step.node), a / 2, b / 2, c / 2});
    } else {
      emit_slots({slot_for(step.node), a / 2, b / 2});
    }
  }

  uint32_t slot_for(uint32_t node) {
    const uint32_t slot = slot_pool_.take();
    place_[node] |= 2 * slot;
    return slot;
  }

  // The literal as twice its slot plus its inversion. The last use frees the slot.
  Literal use(Literal literal) {
    const uint32_t number = literal / 2;
    if (number != 0 && --uses_[number] == 0) slot_pool_.give_back(place_[number] / 2);
    return place_[number] ^ (literal & 1);
  }

  void begin_run(Opcode opcode, size_t count) {
    out_.code.push_back(static_cast<uint32_t>(opcode | count << kOpcodeBits));
  }

  void emit_slots(std::initializer_list<uint32_t> slots) {
    for (const uint32_t slot : slots) out_.code.push_back(slot * kPlaneBytes);
  }

  const std::vector<Node>& nodes_;
  std::vector<uint32_t> uses_;
  std::vector<Literal> place_;
  std::vector<Tally>& tallies_;
  std::vector<uint32_t> tally_places_;
  Pool slot_pool_{2}, tally_pool_{0};
  std::vector<Step> steps_;
  size_t next_ = 1;
  size_t needed_end_ = 1;
  size_t sample_inputs_ = 0;
  LoweredCircuit out_;
};

}  // namespace

LoweredCircuit lower(const std::vector<Node>& nodes, const std::vector<Flip>& flips,
                     const std::vector<Sample>& samples, const std::vector<Literal>& outputs,
                     const std::vector<uint32_t>& weights) {
  Tallies tallies(nodes, flips, samples, weights);
  Lowering lowering(nodes, tallies.distinct);
  for (const Tally& tally : tallies.distinct) {
    for (size_t i = 0; i < tally.count; i++) {
      lowering.will_use(tally.flips[i].first);
      lowering.will_use(tally.flips[i].second);
    }
  }
  for (const Literal output : outputs) lowering.will_use(output);
  lowering.count_inner_uses();

  const uint32_t* first = tallies.in_order.data();
  for (size_t i = 0; i < samples.size(); i++) {
    const uint32_t* last = tallies.in_order.data() + tallies.sample_ends[i];
    lowering.emit_sample(first, last, samples[i].constant);
    first = last;
  }
  lowering.emit_outputs(outputs.data(), outputs.data() + outputs.size());
  return lowering.finish();
}

LoweredCircuit lower_feeds(const std::vector<Node>& nodes, const std::vector<Literal>& literals,
                           const std::vector<uint32_t>& ends) {
  std::vector<Tally> no_tallies;
  Lowering lowering(nodes, no_tallies);
  for (const Literal literal : literals) lowering.will_use(literal);
  lowering.count_inner_uses();
  uint32_t first = 0, most_fed = 0;
  for (const uint32_t end : ends) {
    if (end < first || end > literals.size()) throw std::invalid_argument("a step is out of order");
    lowering.emit_outputs(literals.data() + first, literals.data() + end);
    lowering.emit_sample(nullptr, nullptr, 0);
    most_fed = std::max(most_fed, end - first);
    first = end;
  }
  LoweredCircuit feeds = lowering.finish();
  feeds.most_fed = most_fed;
  return feeds;
}

LoweredCircuit lower_counts(const std::vector<Node>& nodes, const std::vector<LiteralPair>& pairs,
                            const std::vector<Literal>& outputs) {
  constexpr size_t kPerRun = 128;
  std::vector<Tally> no_tallies;
  Lowering lowering(nodes, no_tallies);
  for (const auto& [a, b] : pairs) lowering.will_use(a), lowering.will_use(b);
  for (const Literal output : outputs) lowering.will_use(output);
  lowering.count_inner_uses();
  for (size_t first = 0; first < pairs.size(); first += kPerRun) {
    lowering.emit_counts(&pairs[first], pairs.data() + std::min(pairs.size(), first + kPerRun));
  }
  lowering.emit_outputs(outputs.data(), outputs.data() + outputs.size());
  return lowering.finish();
}

}  // namespace leaklab

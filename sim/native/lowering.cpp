#include "sim/native/lowering.h"

#include <tuple>

#include "sim/native/window.h"

namespace leaklab {
namespace {

constexpr size_t kPlanesPerTally = kBlockTraces / kPlaneBytes;

class Lowering {
 public:
  // `slots` knows every use that will be made of it.
  Lowering(const std::vector<Node>& nodes, Slots& slots, std::vector<Tally> tallies = {})
      : nodes_(nodes),
        slots_(slots),
        window_(nodes, slots),
        is_seen_inverted_(nodes.size()),
        tallies_(std::move(tallies)) {
    slots.count_inner_uses();
  }

  // Stored as the processor holds them, the bits of a word go through gates of one kind.
  void prefer(Literal literal) {
    if (literal / 2 < nodes_.size()) is_seen_inverted_[literal / 2] = literal & 1;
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
    out_.most_flips = std::max(out_.most_flips, largest - constant);
    out_.accesses += kPlanesPerTally * (last - first);
    out_.samples++;
    out_.sample_code = out_.code.size();
    sample_inputs_ = out_.sample_inputs.size();
    out_.largest_sample = std::max<uint32_t>(out_.largest_sample, largest);
  }

  void emit_outputs(const Literal* first, const Literal* last) {
    for (const Literal* literal = first; literal != last; literal++) needed(*literal);
    plan_needed(), emit_window();
    begin_run(kOutput, last - first);
    out_.outputs += last - first;
    for (; first != last; first++) {
      const Literal place = use(*first);
      emit_slots({place / 2, place & 1 ? kOneSlot : kZeroSlot});
    }
  }

  void emit_counts(const LiteralPair* first, const LiteralPair* last) {
    for (const LiteralPair* pair = first; pair != last; pair++) needed(std::max(pair->a, pair->b));
    plan_needed(), emit_window();
    begin_run(kCount, last - first);
    out_.counters += last - first;
    for (; first != last; first++) emit_slots({use(first->a) / 2, use(first->b) / 2});
  }

  LoweredCircuit finish() {
    begin_run(kEnd, 0);
    out_.code = on_huge_pages(out_.code);
    out_.sample_inputs.resize(sample_inputs_);
    out_.slots = slots_.size();
    out_.tallies = tally_pool_.size();
    return std::move(out_);
  }

 private:
  struct FlipOperands {
    uint32_t result = kUnreadSlot, a = kZeroSlot, b = kZeroSlot, other = kZeroSlot;
    bool inverts_result = false, inverts_flip = false;
  };

  void emit_tally(const Tally& tally) {
    for (size_t i = 0; i < tally.count; i++) needed(tally.flips[i].second);
    plan_needed();
    bool is_computed[kLongestTally] = {};
    FlipForm form = {window_.leave_gates_to(tally, is_computed), false, false};
    emit_window();

    FlipOperands flips[kLongestTally];  // those that pad the last octet flip nothing
    for (size_t i = 0; i < tally.count; i++) {
      const auto [older, newer] = tally.flips[i];
      FlipOperands& flip = flips[i];
      const Literal other = use(older);
      if (is_computed[i]) {
        std::tie(flip.a, flip.b) = use_operands(nodes_[newer / 2]);
        const Literal seen = (newer & ~1u) | is_seen_inverted_[newer / 2];
        flip.inverts_result = slots_.inverted(seen);
        slots_.will_hold(seen);
        flip.result = slots_.take_for(newer / 2);
      }
      const Literal value = use(newer);
      if (!is_computed[i]) flip.a = value / 2, flip.b = form.gate == kAnd ? kOneSlot : kZeroSlot;
      flip.other = other / 2, flip.inverts_flip = (value ^ other) & 1;
      form.inverts |= flip.inverts_result || flip.inverts_flip;
      form.has_other |= flip.other != kZeroSlot;
    }

    const size_t octets = tally.octets();
    tally_places_.push_back(tally_pool_.take());
    out_.accesses += kPlanesPerTally;
    begin_run(static_cast<Opcode>(kTally + form.number()), octets);
    out_.code.push_back(tally_places_.back() * kBlockTraces);
    for (const FlipOperands* flip = flips; flip != flips + octets * kOctet; flip++) {
      if (form.gate == FlipForm::kNoGate) {
        emit_slots({flip->a});
      } else {
        emit_slots({flip->result, flip->a, flip->b});
        if (form.inverts) out_.code.push_back(-uint32_t{flip->inverts_result});
      }
      if (form.inverts) out_.code.push_back(-uint32_t{flip->inverts_flip});
      if (form.has_other) emit_slots({flip->other});
    }
  }

  void needed(Literal literal) { needed_end_ = std::max<size_t>(needed_end_, literal / 2 + 1); }

  // All but the last window are emitted.
  void plan_needed() {
    while (window_.end() + Window::kNodes < needed_end_) {
      window_.plan(window_.end() + Window::kNodes);
      emit_window();
    }
    window_.plan(needed_end_);
  }

  void emit_window() {
    const std::vector<Operation>& all = window_.in_order();
    for (auto first = all.begin(); first != all.end();) {
      const auto last = std::find_if(first, all.end(), [&](const Operation& other) {
        return other.opcode != first->opcode || !selects_alike(*first, other);
      });
      begin_run(first->opcode, last - first);
      if (first->is_multiplexer()) emit_selects(window_.multiplexer_of(*first));
      for (; first != last; first++) emit_operation(*first);
    }
  }

  bool selects_alike(const Operation& x, const Operation& y) const {
    if (!x.is_multiplexer()) return true;
    const auto& selects = window_.multiplexer_of(x).selects;
    return std::equal(selects, std::end(selects), window_.multiplexer_of(y).selects);
  }

  void emit_selects(const Multiplexer& multiplexer) {
    for (size_t k = 0; k < multiplexer.count; k++) {
      slots_.will_use(multiplexer.selects[k]);
      const Literal place = use(multiplexer.selects[k]);
      emit_slots({place / 2});
      out_.code.push_back(-(place & 1));
    }
  }

  void emit_operation(const Operation& operation) {
    const Node& node = nodes_[operation.node];
    if (operation.opcode == kInput) {
      emit_slots({slots_.take_for(operation.node)});
      out_.code.push_back(node.a);
      out_.sample_inputs.push_back(node.a);
      out_.inputs = std::max<size_t>(out_.inputs, size_t{node.a} + 1);
    } else if (operation.is_multiplexer()) {
      const Multiplexer& multiplexer = window_.multiplexer_of(operation);
      uint32_t values[kMostSelects];
      for (size_t k = 0; k < multiplexer.count; k++) {
        use(multiplexer.selects[k]), values[k] = use(multiplexer.values[k]) / 2;
      }
      emit_slots({slots_.take_for(operation.node)});
      for (size_t k = 0; k < multiplexer.count; k++) emit_slots({values[k]});
    } else if (operation.is_gate()) {
      const auto [a, b] = use_operands(node);
      emit_slots({slots_.take_for(operation.node), a, b});
    } else {
      const auto [a, b] = use_operands(nodes_[operation.inner]);
      const Literal c = use(node.a / 2 == operation.inner ? node.b : node.a);
      emit_slots({slots_.take_for(operation.node), a, b, c / 2});
    }
  }

  std::pair<uint32_t, uint32_t> use_operands(const Node& gate) {
    Literal a = use(gate.a), b = use(gate.b);
    if (gate.kind == kAndNode && (a & 1)) std::swap(a, b);  // AND-NOT inverts the second
    return {a / 2, b / 2};
  }

  Literal use(Literal literal) { return slots_.use(literal); }

  void begin_run(Opcode opcode, size_t count) {
    out_.code.push_back(static_cast<uint32_t>(opcode | count << kOpcodeBits));
  }

  void emit_slots(std::initializer_list<uint32_t> slots) {
    for (const uint32_t slot : slots) out_.code.push_back(slot * kPlaneBytes);
    out_.accesses += slots.size();
  }

  const std::vector<Node>& nodes_;
  Slots& slots_;
  Window window_;
  std::vector<bool> is_seen_inverted_;
  std::vector<Tally> tallies_;
  std::vector<uint32_t> tally_places_;
  Pool tally_pool_{0};
  size_t needed_end_ = 1;
  size_t sample_inputs_ = 0;
  LoweredCircuit out_;
};

}  // namespace

LoweredCircuit lower(const std::vector<Node>& nodes, const std::vector<Flip>& flips,
                     const std::vector<Sample>& samples, const std::vector<Literal>& outputs,
                     const std::vector<uint32_t>& weights) {
  Tallies tallies(nodes, flips, samples, weights);
  Slots slots(nodes);
  for (const Tally& tally : tallies.distinct) {
    for (size_t i = 0; i < tally.count; i++) {
      slots.will_use(tally.flips[i].first), slots.will_use(tally.flips[i].second);
    }
  }
  for (const Literal output : outputs) slots.will_use(output);
  Lowering lowering(nodes, slots, std::move(tallies.distinct));
  for (size_t i = flips.size(); i-- > 0;) lowering.prefer(flips[i].after);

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
  Slots slots(nodes);
  for (const Literal literal : literals) slots.will_use(literal);
  Lowering lowering(nodes, slots);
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
  Slots slots(nodes);
  for (const auto& [a, b] : pairs) slots.will_use(a), slots.will_use(b);
  for (const Literal output : outputs) slots.will_use(output);
  Lowering lowering(nodes, slots);
  for (size_t first = 0; first < pairs.size(); first += kPerRun) {
    lowering.emit_counts(&pairs[first], pairs.data() + std::min(pairs.size(), first + kPerRun));
  }
  lowering.emit_outputs(outputs.data(), outputs.data() + outputs.size());
  return lowering.finish();
}

}  // namespace leaklab

#include "sim/native/specialiser.h"

#include <limits>
#include <map>

namespace leaklab {

Specialiser::Specialiser(Netlist netlist, std::vector<uint32_t> weights, Measure measure)
    : netlist_(std::move(netlist)),
      weights_(std::move(weights)),
      measure_(measure),
      nets_(netlist_.gates.size()) {
  for (size_t gate = 0; gate < nets_.size(); gate++) {
    const bool source = netlist_.gates[gate].kind == kSourceGate;
    nets_[gate] = {source ? std::numeric_limits<uint32_t>::max() : 0, kFalse};
  }
  std::map<Literal, std::vector<FlipFlop>> by_enable;
  for (const FlipFlop& flip_flop : netlist_.flip_flops) {
    nets_[flip_flop.gate].value = flip_flop.initial;
    by_enable[flip_flop.enable].push_back(flip_flop);
  }
  for (auto& [enable, flip_flops] : by_enable) banks_.push_back({enable, std::move(flip_flops)});
  for (uint32_t bit = 0; bit < netlist_.probes.size(); bit++) {
    const Literal net = netlist_.probes[bit];
    if (!is_constant(net))
      probed_.push_back({net, value_of(net), probe_of_word(bit / 32, weights_.size())});
  }
}

// Gates are evaluated on demand, from the flip-flops backwards. A constant select or a false
// operand cuts off the rest, so idle units such as the multiplier cost nothing.
Literal Specialiser::compute(uint32_t number) {
  Gate& gate = netlist_.gates[number];
  Literal value;
  if (gate.kind == kMuxGate) {
    const Literal select = value_of(gate.select);
    if (is_constant(select)) {
      value = value_of(select == kTrue ? gate.b : gate.a);
    } else {
      const Literal if_false = value_of(gate.a);
      value = graph_.make_mux(select, if_false, value_of(gate.b));
    }
  } else if (gate.kind == kAndGate) {
    value = value_of(gate.a);
    if (value != kFalse) {
      const Literal other = value_of(gate.b);
      // The operand that decided this time will probably decide next time.
      if (other == kFalse) std::swap(gate.a, gate.b);
      value = value == kTrue ? other : graph_.make_and(value, other);
    }
  } else {
    const Literal a = value_of(gate.a);
    const Literal b = value_of(gate.b);
    value = is_constant(a) || is_constant(b) ? a ^ b : graph_.make_xor(a, b);
  }
  value = as_assumed(value);
  nets_[number] = {epoch_, value};
  return value;
}

void Specialiser::assume(Literal literal) {
  assumed_.resize(graph_.nodes().size(), kNotAssumed);
  assumed_[literal / 2] = !(literal & 1);
  for (Net& net : nets_) net.value = as_assumed(net.value);
  settle();
}

void Specialiser::drive(const Port& port, const Literal* values) {
  for (size_t bit = 0; bit < port.size(); bit++) nets_[port[bit] / 2].value = values[bit];
}

std::vector<Literal> Specialiser::read(const Port& port) {
  std::vector<Literal> bits;
  for (const Literal net : port) bits.push_back(value_of(net));
  return bits;
}

void Specialiser::record(Literal before, Literal after, uint32_t probe) {
  if (!recording_) return;
  if (measure_ == kValues) before = kFalse;
  const Literal reduced = reduce_xor(graph_.nodes(), before, after).second;
  if (is_constant(reduced)) {
    constant_flips_ += reduced * weights_[probe];
  } else {
    flips_.push_back({before, after, probe});
  }
}

void Specialiser::keep_history() {
  for (uint32_t gate = 1; gate < nets_.size(); gate++) {
    if (netlist_.gates[gate].kind == kSourceGate) held_.push_back({gate, nets_[gate].value});
  }
}

void Specialiser::note_changes(std::vector<Change>& held, std::vector<Change>& history) const {
  for (Change& source : held) {
    if (source.value == nets_[source.gate].value) continue;
    source.value = nets_[source.gate].value;
    history.push_back(source);
  }
  if (!held.empty()) history.push_back({0, kFalse});
}

std::vector<Change> Specialiser::history() const {
  std::vector<Change> held = held_, all;
  all.reserve(history_.size() + held.size() + 1);
  all = history_;
  note_changes(held, all);
  return all;
}

void Specialiser::clock_edge() {
  note_changes(held_, history_);
  updates_.clear();
  for (const Bank& bank : banks_) {
    const Literal enable = value_of(bank.enable);
    if (enable == kFalse) continue;
    for (const FlipFlop& flip_flop : bank.flip_flops) {
      Literal next = value_of(flip_flop.data);
      if (enable != kTrue) next = graph_.make_mux(enable, nets_[flip_flop.gate].value, next);
      updates_.emplace_back(flip_flop.gate, next);
    }
  }
  for (const auto& [gate, next] : updates_) nets_[gate].value = next;
  settle();
}

void Specialiser::observe() {
  for (ProbedBit& bit : probed_) {
    const Literal now = value_of(bit.net);
    if (measure_ == kValues) {
      record(kFalse, bit.value, bit.probe);
    } else if (now != bit.value) {
      record(bit.value, now, bit.probe);
    }
    bit.value = now;
  }
  if (recording_) samples_.push_back({static_cast<uint32_t>(flips_.size()), constant_flips_});
  constant_flips_ = 0;
}

}  // namespace leaklab

#include "sim/native/specialiser.h"

#include <algorithm>

namespace leaklab {

Specialiser::Specialiser(Netlist netlist, std::vector<uint32_t> weights, Measure measure)
    : steps_(std::move(netlist.gates), netlist.flip_flops),
      step_(&steps_.whole_netlist()),
      weights_(std::move(weights)),
      measure_(measure),
      nets_(steps_.own_gates(), {0, kFalse}),
      probed_as_(nets_.size(), kNotProbed) {
  for (uint32_t gate = 0; gate < nets_.size(); gate++) {
    if (steps_.gates()[gate].kind != kSourceGate) continue;
    nets_[gate].valid_until = kForever;
    if (gate != 0) sources_.push_back(gate);
  }
  std::vector<bool> is_flip_flop(nets_.size());
  for (const FlipFlop& flip_flop : netlist.flip_flops) {
    nets_[flip_flop.gate].value = flip_flop.initial;
    flip_flops_.push_back(flip_flop.gate);
    is_flip_flop[flip_flop.gate] = true;
  }
  const Port probes = as_output(netlist.probes);
  always_looked_at_.resize(probes.size() / 64 + 1);
  for (uint32_t bit = 0; bit < probes.size(); bit++) {
    if (is_constant(probes[bit])) continue;
    const uint32_t gate = netlist.probes[bit] / 2, number = static_cast<uint32_t>(probed_.size());
    if (is_flip_flop[gate] && probed_as_[gate] == kNotProbed && measure_ == kTransitions) {
      probed_as_[gate] = number;
    } else {
      always_looked_at_[number / 64] |= uint64_t{1} << number % 64;
    }
    probed_.push_back(
        {probes[bit], value_of(probes[bit]), probe_of_word(bit / 32, weights_.size())});
  }
  to_look_at_ = always_looked_at_;
}

Port Specialiser::as_output(const Port& port) {
  Port outputs;
  for (const Literal net : port) outputs.push_back(steps_.as_output(net));
  nets_.resize(steps_.gates().size(), {0, kFalse});
  return outputs;
}

void Specialiser::learn_steps(const Port& data, const Port& words, size_t first_cycle) {
  std::vector<bool> is_left(steps_.own_gates());
  for (const uint32_t gate : flip_flops_) is_left[gate] = true;
  for (const Literal net : data) is_left.at(net / 2) = false;
  std::vector<std::vector<uint32_t>> candidates(1);
  for (size_t bit = 0; bit < words.size(); bit++) {
    if (is_left.at(words[bit] / 2)) candidates.back().push_back(words[bit] / 2);
    is_left[words[bit] / 2] = false;
    if (bit % 32 == 31 && !candidates.back().empty()) candidates.emplace_back();
  }
  candidates.pop_back();
  for (const uint32_t gate : flip_flops_) {
    if (is_left[gate]) candidates.push_back({gate});
  }
  steps_.set_candidates(std::move(candidates), first_cycle);
}

// Gates are evaluated on demand, from the flip-flops backwards. A constant select or a false
// operand cuts off the rest, so idle units such as the multiplier cost nothing.
Literal Specialiser::compute(uint32_t number) {
  Gate& gate = steps_.gates()[number];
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
      // The operand that decided this time will probably decide next time. A step keeps its order,
      // so that each turn of a loop makes its nodes in the same one.
      if (other == kFalse && number < steps_.own_gates()) std::swap(gate.a, gate.b);
      value = value == kTrue ? other : graph_.make_and(value, other);
    }
  } else if (gate.kind == kXorGate) {
    const Literal a = value_of(gate.a);
    const Literal b = value_of(gate.b);
    value = is_constant(a) || is_constant(b) ? a ^ b : graph_.make_xor(a, b);
  } else if (gate.kind == kJunctionGate) {
    value = value_of(step_->junctions[gate.a]);
  } else {
    nets_[number] = {kForever, graph_.unparked(nets_[number].value)};
    return nets_[number].value;
  }
  value = as_assumed(value);
  nets_[number] = {epoch_, value};
  return value;
}

void Specialiser::assume(Literal literal) {
  assumed_.resize(graph_.nodes().size(), kNotAssumed);
  assumed_[literal / 2] = !(literal & 1);
  for (Net& net : nets_) net.value = as_assumed(net.value);
  for (const uint32_t gate : flip_flops_) hold(gate, nets_[gate].value);
  settle();
}

void Specialiser::drive(const Port& port, const Literal* values) {
  for (size_t bit = 0; bit < port.size(); bit++) nets_[port[bit] / 2] = {kForever, values[bit]};
}

inline void Specialiser::hold(uint32_t flip_flop, Literal value) {
  nets_[flip_flop] = {value & kParked ? 0 : kForever, value};
  steps_.note(flip_flop, value);
  const uint32_t number = probed_as_[flip_flop];
  if (number != kNotProbed) to_look_at_[number / 64] |= uint64_t{1} << number % 64;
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
  for (const uint32_t gate : sources_) held_.push_back({gate, nets_[gate].value});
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

void Specialiser::clock_edge(uint64_t site) {
  note_changes(held_, history_);
  updates_.clear();
  for (const Bank& bank : step_->banks) {
    const Literal enable = value_of(bank.enable);
    if (enable == kFalse) continue;
    for (const auto& [gate, data] : *bank.updates) {
      Literal next = value_of(data);
      if (enable != kTrue) next = graph_.make_mux(enable, value_of(2 * gate), next);
      if (next != nets_[gate].value) updates_.emplace_back(gate, next);
    }
  }
  for (const auto& [gate, next] : updates_) hold(gate, next);
  step_ = &steps_.choose(site, [this](uint32_t gate) { return nets_[gate].value; });
  nets_.resize(steps_.gates().size(), {0, kFalse});
  settle();
}

inline void Specialiser::look_at(ProbedBit& bit) {
  const Literal now = value_of(bit.net), before = graph_.unparked(bit.value);
  if (measure_ == kValues) {
    record(kFalse, before, bit.probe);
  } else if ((now | before) <= kTrue) {
    constant_flips_ += (now ^ before) * weights_[bit.probe];
  } else if (now != before) {
    record(before, now, bit.probe);
  }
  bit.value = now;
}

void Specialiser::observe() {
  const size_t sample = earlier_samples_ + samples_.size();
  if (measure_ == kTransitions && std::binary_search(openings_.begin(), openings_.end(), sample)) {
    for (const ProbedBit& bit : probed_) record(kFalse, graph_.unparked(bit.value), bit.probe);
  }
  for (size_t word = 0; word < to_look_at_.size(); word++) {
    uint64_t bits = std::exchange(to_look_at_[word], always_looked_at_[word]);
    for (; bits != 0; bits &= bits - 1) look_at(probed_[64 * word + __builtin_ctzll(bits)]);
  }
  if (recording_) samples_.push_back({static_cast<uint32_t>(flips_.size()), constant_flips_});
  constant_flips_ = 0;
}

std::vector<Literal*> Specialiser::held() {
  std::vector<Literal*> places;
  for (const uint32_t gate : sources_) places.push_back(&nets_[gate].value);
  for (ProbedBit& bit : probed_) places.push_back(&bit.value);
  return places;
}

void Specialiser::start_segment() {
  for (const uint32_t gate : sources_) {
    if (nets_[gate].value & kParked) nets_[gate].valid_until = 0;
  }
  earlier_samples_ += static_cast<uint32_t>(samples_.size());
  flips_.clear(), samples_.clear(), assumed_.clear();
  settle();
}

}  // namespace leaklab

#include "sim/native/steps.h"

#include <algorithm>
#include <map>

namespace leaklab {
namespace {

// Making a step costs about as much as this many cycles on the whole netlist.
constexpr uint32_t kVisitsBeforeStep = 4;
constexpr uint32_t kReadersOfJunction = 16;
constexpr size_t kFewestBlames = 512;

// Two bits for each flip-flop.
std::string packed(const std::string& state) {
  std::string bits(state.size() / 4, 0);
  for (size_t part = 0; part < 4; part++) {
    const char* first = state.data() + part * bits.size();
    for (size_t i = 0, end = bits.size(); i < end; i++) bits[i] |= first[i] << 2 * part;
  }
  return bits;
}

}  // namespace

size_t Steps::GateHash::operator()(const Gate& gate) const {
  return ((uint64_t{gate.a} << 32 | gate.b) * 0x9e3779b97f4a7c15 >> 8) + 4 * gate.select +
         gate.kind;
}

bool Steps::GateHash::operator()(const Gate& x, const Gate& y) const {
  return x.kind == y.kind && x.a == y.a && x.b == y.b && x.select == y.select;
}

Steps::Steps(std::vector<Gate> gates, const std::vector<FlipFlop>& flip_flops)
    : gates_(std::move(gates)),
      readers_(gates_.size()),
      junction_of_(gates_.size()),
      place_of_(gates_.size(), kNoPlace) {
  std::map<Literal, std::vector<Update>> by_enable;
  for (const FlipFlop& flip_flop : flip_flops) {
    by_enable[flip_flop.enable].push_back({flip_flop.gate, flip_flop.data});
    readers_[flip_flop.data / 2]++;
  }
  for (auto& [enable, updates] : by_enable) {
    whole_.banks.push_back({enable, &*update_lists_.insert(std::move(updates)).first});
  }
  for (const Gate& gate : gates_) {
    if (gate.kind == kSourceGate) continue;
    readers_[gate.a / 2]++, readers_[gate.b / 2]++;
    if (gate.kind == kMuxGate) readers_[gate.select / 2]++;
  }
}

Literal Steps::new_junction() {
  gates_.push_back({kJunctionGate, junction_count_++, 0, 0});
  return 2 * static_cast<Literal>(gates_.size() - 1);
}

Literal Steps::as_output(Literal net) {
  if (gates_[net / 2].kind == kSourceGate) return net;
  whole_.junctions.push_back(net);
  return new_junction();
}

void Steps::forget() {
  is_stale_ = false;
  known_.clear(), last_at_.clear();
  blames_.assign(words_.size(), 0);
  std::fill(place_of_.begin(), place_of_.end(), kNoPlace);
  uint32_t places = 0;
  for (const auto& word : words_) {
    for (const uint32_t gate : word) place_of_[gate] = places++;
  }
  state_.assign((places + 3) / 4 * 4, 0);
}

const Step& Steps::recall(uint64_t site) {
  Known& known = known_[packed(state_)];
  if (known.visits == 0) {
    std::string& last = last_at_[site];
    const std::string usual = std::exchange(last, state_);
    if (!usual.empty()) blame(usual);
  }
  if (known.visits < kVisitsBeforeStep && ++known.visits == kVisitsBeforeStep) {
    known.step = specialised();
  }
  return known.visits == kVisitsBeforeStep ? known.step : whole_;
}

// A site has a few states of real control, and ever more of a counter or a pointer.
void Steps::blame(const std::string& usual) {
  size_t most = 0;
  for (size_t i = 0; i < words_.size(); i++) {
    const size_t first = place_of_[words_[i][0]], size = words_[i].size();
    blames_[i] += usual.compare(first, size, state_, first, size) != 0;
    most = std::max(most, blames_[i]);
  }
  if (most < kFewestBlames + last_at_.size()) return;
  for (size_t i = words_.size(); i-- > 0;) {
    if (4 * blames_[i] > 3 * most) words_.erase(words_.begin() + i);
  }
  is_stale_ = true;
}

Step Steps::specialised() {
  residues_.assign(own_gates(), kUnknown);
  junctions_.assign(whole_.junctions.size(), kFalse);
  for (size_t i = 0; i < whole_.junctions.size(); i++) {
    const Literal output = residue(whole_.junctions[i]);
    junctions_[i] = output;
  }
  Step step;
  std::vector<Update> always, sometimes;
  for (const Bank& bank : whole_.banks) {
    const Literal enable = residue(bank.enable);
    if (enable == kFalse) continue;
    for (const auto& [gate, data] : *bank.updates) {
      const Literal next = residue(data);
      if (next != residue(2 * gate)) (enable == kTrue ? always : sometimes).push_back({gate, next});
    }
    if (sometimes.empty()) continue;
    step.banks.push_back({enable, &*update_lists_.insert(std::exchange(sometimes, {})).first});
  }
  step.banks.push_back({kTrue, &*update_lists_.insert(std::move(always)).first});
  step.junctions = junctions_;
  return step;
}

Literal Steps::residue(Literal net) {
  const uint32_t number = net / 2;
  if (residues_[number] == kUnknown) {
    const Gate gate = gates_[number];
    Literal left = 2 * number;
    if (gate.kind != kSourceGate) {
      left = fold(gate);
    } else if (place_of_[number] != kNoPlace && is_constant(state_[place_of_[number]])) {
      left = state_[place_of_[number]];
    }
    if (gate.kind != kSourceGate && readers_[number] >= kReadersOfJunction && !is_constant(left)) {
      if (junction_of_[number] == 0) junction_of_[number] = new_junction();
      const size_t junction = gates_[junction_of_[number] / 2].a;
      junctions_.resize(std::max(junctions_.size(), junction + 1));
      junctions_[junction] = std::exchange(left, junction_of_[number]);
    }
    residues_[number] = left;
  }
  return residues_[number] ^ (net & 1);
}

Literal Steps::fold(const Gate& gate) {
  if (gate.kind == kMuxGate) {
    const Literal select = residue(gate.select);
    if (is_constant(select)) return residue(select == kTrue ? gate.b : gate.a);
    const Literal a = residue(gate.a), b = residue(gate.b);
    return a == b ? a : intern({kMuxGate, a, b, select});
  }
  Literal a = residue(gate.a);
  if (gate.kind == kAndGate && a == kFalse) return kFalse;
  Literal b = residue(gate.b);
  if (a > b) std::swap(a, b);
  if (gate.kind == kXorGate) return is_constant(a) ? a ^ b : intern({kXorGate, a, b, 0});
  return a == kFalse ? kFalse : a == kTrue ? b : intern({kAndGate, a, b, 0});
}

Literal Steps::intern(const Gate& gate) {
  const auto [found, is_new] = interned_.try_emplace(gate, 2 * gates_.size());
  if (is_new) gates_.push_back(gate);
  return found->second;
}

}  // namespace leaklab

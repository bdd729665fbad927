#include "sim/native/specialiser.h"

#include <limits>
#include <map>

namespace leaklab {

Specialiser::Specialiser(Netlist netlist, const std::vector<uint32_t>& image,
                         const std::vector<uint32_t>& input_offsets, std::vector<uint32_t> weights)
    : netlist_(std::move(netlist)),
      weights_(std::move(weights)),
      nets_(netlist_.gates.size()),
      image_(image) {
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
  for (uint32_t byte = 0; byte < input_offsets.size(); byte++)
    input_at_[input_offsets[byte]] = byte;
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
  nets_[number] = {epoch_, value};
  return value;
}

bool Specialiser::read_constant(const Port& port, uint32_t& value) {
  value = 0;
  for (size_t bit = 0; bit < port.size(); bit++) {
    const Literal literal = value_of(port[bit]);
    if (!is_constant(literal)) return false;
    value |= literal << bit;
  }
  return true;
}

void Specialiser::drive(const Port& port, const Word& word) {
  for (size_t bit = 0; bit < word.size(); bit++) nets_[port[bit] / 2].value = word[bit];
}

// An input becomes a node when it is first read, which is also when the evaluator will load it.
Specialiser::Word Specialiser::read_word(uint32_t index) {
  if (const auto found = touched_.find(index); found != touched_.end()) return found->second;
  const uint32_t initial = index < image_.size() ? image_[index] : 0;
  Word word;
  for (uint32_t byte = 0; byte < 4; byte++) {
    const auto input = input_at_.find(4 * index + byte);
    for (uint32_t bit = 0; bit < 8; bit++) {
      word[8 * byte + bit] = input == input_at_.end() ? initial >> (8 * byte + bit) & 1
                                                      : graph_.input(8 * input->second + bit);
    }
  }
  return word;
}

void Specialiser::write_word(const Cycle& cycle) {
  Word word = read_word(cycle.ram_index());
  for (uint32_t bit = 0; bit < 32; bit++) {
    if (!cycle.writes_bit(bit)) continue;
    const Literal written = value_of(netlist_.ram_wdata[bit]);
    count_flip(word[bit], written, kMemoryWordProbe);
    word[bit] = written;
  }
  touched_[cycle.ram_index()] = word;
}

void Specialiser::count_flip(Literal before, Literal after, uint32_t probe) {
  if (!recording_) return;
  const Literal reduced = reduce_xor(graph_.nodes(), before, after).second;
  if (is_constant(reduced)) {
    constant_flips_ += reduced * weights_[probe];
  } else {
    flips_.push_back({before, after, probe});
  }
}

void Specialiser::clock_edge() {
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
  epoch_++;
}

Specialiser::State Specialiser::step() {
  Cycle& cycle = timeline_.emplace_back();
  uint32_t fetch_index;
  if (!read_constant(netlist_.pc, cycle.pc) || !read_constant(netlist_.status, cycle.status) ||
      !read_constant(netlist_.fetch_index, fetch_index)) {
    return kDataDependent;
  }
  if (cycle.halted()) return kHalted;

  recording_ = cycle.trigger();
  constant_flips_ = 0;
  drive(netlist_.fetch_word, read_word(fetch_index));
  if (cycle.reads()) drive(netlist_.ram_rdata, read_word(cycle.ram_index()));
  if (cycle.writes()) write_word(cycle);
  clock_edge();
  for (ProbedBit& bit : probed_) {
    const Literal now = value_of(bit.net);
    if (now == bit.value) continue;
    count_flip(bit.value, now, bit.probe);
    bit.value = now;
  }
  if (recording_) samples_.push_back({static_cast<uint32_t>(flips_.size()), constant_flips_});
  return kRunning;
}

Specialiser::State Specialiser::advance(size_t cycles) {
  State state = kRunning;
  for (size_t i = 0; i < cycles && state == kRunning; i++) state = step();
  return state;
}

std::vector<Literal> Specialiser::read_probes() {
  std::vector<Literal> bits;
  for (const Literal net : netlist_.probes) bits.push_back(value_of(net));
  return bits;
}

std::vector<Literal> Specialiser::read_bytes(const std::vector<uint32_t>& offsets) {
  std::vector<Literal> bits;
  for (const uint32_t offset : offsets) {
    const Word word = read_word(offset / 4);
    const auto first = word.begin() + 8 * (offset % 4);
    bits.insert(bits.end(), first, first + 8);
  }
  return bits;
}

}  // namespace leaklab

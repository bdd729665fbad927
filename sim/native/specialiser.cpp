#include "sim/native/specialiser.h"

#include <limits>
#include <map>

#include "sim/native/cuts.h"

namespace leaklab {

// A look-up costs about a hundred operations for each word that it can reach.
constexpr size_t kMostTableWords = 1025;

Specialiser::Specialiser(Netlist netlist, const std::vector<uint32_t>& image,
                         const std::vector<uint32_t>& input_offsets, std::vector<uint32_t> weights,
                         std::vector<uint8_t> example, bool counts_values)
    : netlist_(std::move(netlist)),
      weights_(std::move(weights)),
      counts_values_(counts_values),
      nets_(netlist_.gates.size()),
      ram_(graph_, image, input_offsets),
      example_(std::move(example)) {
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

std::vector<Literal> Specialiser::read_port(const Port& port) {
  std::vector<Literal> bits;
  for (const Literal net : port) bits.push_back(value_of(net));
  return bits;
}

// Succeeds if no more than the address depends on the inputs, and that within a table.
bool Specialiser::bound_access(Cycle& cycle) {
  Possibilities possible;
  while (true) {
    status_ = read_port(netlist_.status);
    possible = possibilities_of(graph_.nodes(), status_);
    if (possible.values.empty()) return false;
    if (std::all_of(status_.begin() + Cycle::kAddressBits, status_.end(), is_constant)) break;
    // A carry that never happens may have made it look as if the address could leave the RAM.
    bool learnt = false;
    for (const Literal literal : possible.are_false) learnt |= graph_.learn_false(literal);
    if (!learnt) return false;
    epoch_++;
  }
  std::map<uint32_t, uint32_t> enables_at;
  for (const uint32_t status : possible.values) {
    const Cycle access = {cycle.pc, status};
    enables_at[access.ram_index()] |= access.byte_enables();
  }
  if (enables_at.size() > kMostTableWords) return false;
  cycle.status = in_example(status_);
  address_.index_bits = status_.data();
  if (cycle.reads()) {
    varying_reads_.push_back(cycle.pc);
    varying_reads_.insert(varying_reads_.end(), status_.begin(), status_.end());
    varying_reads_.resize(varying_reads_.size() + 32 - status_.size(), kFalse);
  }
  for (const auto& [index, enables] : enables_at) {
    address_.places.push_back({index, enables});
    const uint32_t flags = cycle.status >> Cycle::kAddressBits << Cycle::kAddressBits;
    possible_accesses_.push_back({cycle.pc, flags | enables << Cycle::kIndexBits | index});
  }
  return true;
}

uint32_t Specialiser::in_example(const std::vector<Literal>& bits) {
  const auto value = [&](Literal literal) { return example_values_[literal / 2] ^ (literal & 1); };
  for (size_t i = example_values_.size(); i < graph_.nodes().size(); i++) {
    const Node& node = graph_.nodes()[i];
    example_values_.push_back(node.kind == kInputNode ? example_.at(node.a / 8) >> node.a % 8 & 1
                              : node.kind == kAndNode ? value(node.a) & value(node.b)
                              : node.kind == kXorNode ? value(node.a) ^ value(node.b)
                                                      : 0);
  }
  uint32_t word = 0;
  for (size_t bit = 0; bit < bits.size(); bit++) word |= value(bits[bit]) << bit;
  return word;
}

void Specialiser::write_word(const Cycle& cycle) {
  Word word = ram_.read(cycle.ram_index());
  for (uint32_t bit = 0; bit < 32; bit++) {
    if (!cycle.writes_bit(bit)) continue;
    const Literal written = value_of(netlist_.ram_wdata[bit]);
    count_flip(counts_values_ ? kFalse : word[bit], written, kMemoryWordProbe);
    word[bit] = written;
  }
  ram_.write(cycle.ram_index(), word);
}

void Specialiser::write_somewhere() {
  Word word = ram_.read(address_);
  for (uint32_t bit = 0; bit < 32; bit++) {
    const Literal enabled = status_[Cycle::kIndexBits + bit / 8];
    const Literal before = graph_.make_and(enabled, word[bit]);
    const Literal after = graph_.make_and(enabled, value_of(netlist_.ram_wdata[bit]));
    count_flip(counts_values_ ? kFalse : before, after, kMemoryWordProbe);
    word[bit] = graph_.make_xor(before, after);
  }
  ram_.flip(address_, word);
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
  address_.places.clear();
  if (!read_constant(netlist_.pc, cycle.pc) ||
      !(read_constant(netlist_.status, cycle.status) || bound_access(cycle)) ||
      !read_constant(netlist_.fetch_index, fetch_index)) {
    return kDataDependent;
  }
  if (cycle.halted()) return kHalted;

  recording_ = cycle.trigger();
  constant_flips_ = 0;
  drive(netlist_.fetch_word, ram_.read(fetch_index));
  const bool varies = !address_.places.empty();
  if (cycle.reads()) {
    drive(netlist_.ram_rdata, varies ? ram_.read(address_) : ram_.read(cycle.ram_index()));
  }
  if (cycle.writes()) varies ? write_somewhere() : write_word(cycle);
  clock_edge();
  for (ProbedBit& bit : probed_) {
    const Literal now = value_of(bit.net);
    if (counts_values_) {
      count_flip(kFalse, bit.value, bit.probe);
    } else if (now != bit.value) {
      count_flip(bit.value, now, bit.probe);
    }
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

std::vector<Literal> Specialiser::read_probes() { return read_port(netlist_.probes); }

std::vector<Literal> Specialiser::read_bytes(const std::vector<uint32_t>& offsets) {
  std::vector<Literal> bits;
  for (const uint32_t offset : offsets) {
    const Word word = ram_.read(offset / 4);
    const auto first = word.begin() + 8 * (offset % 4);
    bits.insert(bits.end(), first, first + 8);
  }
  return bits;
}

}  // namespace leaklab

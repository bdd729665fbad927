#include "sim/native/symbolic_soc.h"

#include <map>

#include "sim/native/cuts.h"

namespace leaklab {

// A look-up costs about a hundred operations for each word that it can reach.
constexpr size_t kMostTableWords = 1025;

bool SymbolicSoc::read_constant(const Port& port, uint32_t& value) {
  value = 0;
  for (size_t bit = 0; bit < port.size(); bit++) {
    const Literal literal = core_.value_of(port[bit]);
    if (!is_constant(literal)) return false;
    value |= literal << bit;
  }
  return true;
}

// Succeeds if no more than the address depends on the inputs, and that within a table.
bool SymbolicSoc::bound_access(Cycle& cycle) {
  Possibilities possible;
  while (true) {
    status_ = core_.read(ports_.status);
    possible = possibilities_of(graph_.nodes(), status_);
    if (possible.values.empty()) return false;
    if (std::all_of(status_.begin() + kByteEnables.end(), status_.end(), is_constant)) break;
    // A carry that never happens may have made it look as if the address could leave the RAM.
    bool learnt = false;
    for (const Literal literal : possible.are_false) learnt |= graph_.learn_false(literal);
    if (!learnt) return false;
    core_.settle();
  }
  std::map<uint32_t, uint32_t> enables_at;
  for (const uint32_t status : possible.values) {
    const Cycle access = {cycle.pc, status};
    enables_at[access.ram_index()] |= access.byte_enables();
  }
  if (enables_at.size() > kMostTableWords) return false;
  if (enables_at.count(generator_.data) || enables_at.count(generator_.status)) return false;
  cycle.status = in_example(status_);
  address_.index_bits = status_.data();
  if (cycle.reads()) {
    varying_reads_.push_back(cycle.pc);
    varying_reads_.insert(varying_reads_.end(), status_.begin(), status_.end());
    varying_reads_.resize(varying_reads_.size() + 32 - status_.size(), kFalse);
  }
  for (const auto& [index, enables] : enables_at) {
    address_.places.push_back({index, enables});
    const uint32_t flags = cycle.status >> kByteEnables.end() << kByteEnables.end();
    const Cycle access = {cycle.pc, flags | enables << kByteEnables.lowest | index};
    if (seen_accesses_.insert(uint64_t{access.pc} << 32 | access.status).second) {
      possible_accesses_.push_back(access);
    }
  }
  return true;
}

uint32_t SymbolicSoc::in_example(const std::vector<Literal>& bits) {
  const auto value = [&](Literal literal) { return example_values_[literal / 2] ^ (literal & 1); };
  const auto input = [&](uint32_t number) {
    return number < kFirstCarried ? example_.at(number / 8) >> number % 8 & 1
                                  : segmenter_.in_example(number - kFirstCarried);
  };
  for (size_t i = example_values_.size(); i < graph_.nodes().size(); i++) {
    const Node& node = graph_.nodes()[i];
    example_values_.push_back(node.kind == kInputNode ? input(node.a)
                              : node.kind == kAndNode ? value(node.a) & value(node.b)
                              : node.kind == kXorNode ? value(node.a) ^ value(node.b)
                                                      : 0);
  }
  uint32_t word = 0;
  for (size_t bit = 0; bit < bits.size(); bit++) word |= value(bits[bit]) << bit;
  return word;
}

void SymbolicSoc::write_word(const Cycle& cycle) {
  Word word = ram_.read(cycle.ram_index());
  for (uint32_t bit = 0; bit < 32; bit++) {
    if (!cycle.enables_bit(bit)) continue;
    const Literal written = core_.value_of(ports_.ram_wdata[bit]);
    core_.record(word[bit], written, kMemoryWordProbe);
    word[bit] = written;
  }
  ram_.write(cycle.ram_index(), word);
}

void SymbolicSoc::write_somewhere() {
  Word word = ram_.read(address_);
  for (uint32_t bit = 0; bit < 32; bit++) {
    const Literal enabled = status_[kByteEnables.lowest + bit / 8];
    const Literal before = graph_.make_and(enabled, word[bit]);
    const Literal after = graph_.make_and(enabled, core_.value_of(ports_.ram_wdata[bit]));
    core_.record(before, after, kMemoryWordProbe);
    word[bit] = graph_.make_xor(before, after);
  }
  ram_.flip(address_, word);
}

void SymbolicSoc::supply(uint8_t byte, bool is_symbolic) {
  for (uint32_t bit = 0; bit < 8; bit++) {
    fresh_.push_back(is_symbolic ? graph_.input(8 * example_.size() + bit) : byte >> bit & 1);
  }
  example_.push_back(byte);
}

void SymbolicSoc::set_example(std::vector<uint8_t> example) {
  example_ = std::move(example);
  example_values_.clear();
}

Literal SymbolicSoc::condition() {
  const Port flags(ports_.status.begin() + kByteEnables.end(), ports_.status.end());
  for (const Port& port : {ports_.pc, flags, ports_.fetch_index}) {
    for (const Literal literal : core_.read(port)) {
      if (!is_constant(literal)) return literal;
    }
  }
  return kFalse;
}

Word SymbolicSoc::read_word(const Cycle& cycle) {
  if (!address_.places.empty()) return ram_.read(address_);
  Word word = ram_.read(cycle.ram_index());
  if (generator_.is_fresh(cycle.ram_index())) {
    auto next = fresh_.begin();
    for (uint32_t bit = 0; bit < 32; bit++) word[bit] = cycle.enables_bit(bit) ? *next++ : kFalse;
    fresh_.clear();
  } else if (cycle.ram_index() == generator_.status) {
    for (uint32_t bit = 0; bit < 32; bit++) word[bit] = generator_.ready >> bit & 1;
  }
  return word;
}

// As soon as it is known which instruction is next, which after a branch may take an assumption.
void SymbolicSoc::substitute() {
  if (!may_substitute_ || !substitutions_.any_left()) return;
  uint32_t pc;
  const Literal retires = core_.value_of(ports_.status[kRetires.lowest]);
  if (!read_constant(ports_.pc, pc) || !is_constant(retires)) return;
  may_substitute_ = false;
  const Substitution* due = substitutions_.due(pc, retires);
  if (!due) return;
  const std::vector<Literal> computed = core_.read(ports_.computed);
  std::vector<Literal> forced = computed;
  Word record;
  for (uint32_t bit = 0; bit < 32; bit++) {
    record[bit] = due->recorded_bits >> bit & 1 ? computed[bit] : kFalse;
    Literal source = due->sources[bit];
    if (source == Substitution::kKeep) continue;
    if (!is_constant(source)) source = ram_.read(source / 64)[source / 2 % 32] ^ (source & 1);
    for (uint32_t net = 0; net < Substitution::kNets; net++) {
      if (!(due->nets >> net & 1)) continue;
      Literal& value = forced[32 * net + bit];
      value = graph_.make_xor(graph_.make_xor(value, computed[bit]), source);
    }
  }
  ram_.write(due->record, record);
  core_.drive(ports_.forced, forced.data());
  force(due->nets);
}

void SymbolicSoc::force(uint32_t nets) {
  is_forcing_ = nets;
  const Literal chosen[Substitution::kNets] = {nets & 1, nets >> 1 & 1, nets >> 2};
  core_.drive(ports_.forcing, chosen);
  core_.settle();
}

// A cycle that cannot be made ends the timeline, until it is tried again.
SymbolicSoc::State SymbolicSoc::step() {
  if (is_stopped_) timeline_.pop_back();
  is_stopped_ = true;
  substitute();
  Cycle& cycle = timeline_.emplace_back();
  uint32_t fetch_index;
  address_.places.clear();
  if (!read_constant(ports_.pc, cycle.pc) || !read_constant(ports_.fetch_index, fetch_index) ||
      !(read_constant(ports_.status, cycle.status) || bound_access(cycle))) {
    return kDataDependent;
  }
  if (cycle.reads() && generator_.is_fresh(cycle.ram_index()) &&
      fresh_.size() < 8u * __builtin_popcount(cycle.byte_enables())) {
    return kNeedsRandomness;
  }
  is_stopped_ = false;
  if (cycle.halted()) return kHalted;

  // No output depends on what the RAM answers, so nothing has to settle again.
  core_.set_recording(cycle.trigger());
  core_.drive(ports_.fetch_word, ram_.read(fetch_index).data());
  if (cycle.reads()) {
    const Word word = read_word(cycle);
    if (generator_.is_replayed(cycle.ram_index())) ram_.write(generator_.replay(), word);
    core_.drive(ports_.ram_rdata, word.data());
  }
  if (cycle.writes()) address_.places.empty() ? write_word(cycle) : write_somewhere();
  core_.clock_edge(uint64_t{cycle.pc} << 32 | fetch_index);
  if (is_forcing_) force(0);
  may_substitute_ = true;
  substitute();
  core_.observe();
  retired_ += kRetires.of(cycle.status);
  const size_t size = core_.size() - graph_.lasting();
  return rhythm_ && rhythm_->is_due(cycle.pc, cycles(), size) ? kSegmentEnds : kRunning;
}

Segment SymbolicSoc::cut(const Port& seeds, size_t usual_cycles) {
  if (!rhythm_) rhythm_.emplace(usual_cycles, cycles());
  const std::vector<Literal> held_seeds = core_.read(seeds);
  in_example({});
  const size_t lasting = graph_.lasting();
  auto [words, released] = ram_.close();
  Segment segment = segmenter_.cut(held_seeds, std::move(words), released, example_values_);
  example_values_.resize(lasting);
  varying_reads_.clear();
  return segment;
}

std::vector<uint32_t> SymbolicSoc::sources_of(const std::vector<uint32_t>& offsets) {
  std::vector<uint32_t> sources = read_bytes(offsets);
  for (uint32_t& literal : sources) {
    if (literal / 2 >= graph_.lasting()) {
      literal = kParked | 2 * graph_.nodes()[literal / 2].a | (literal & 1);
    }
    literal = segmenter_.source_of(literal);
  }
  return sources;
}

SymbolicSoc::State SymbolicSoc::advance(size_t cycles) {
  State state = kRunning;
  for (size_t i = 0; i < cycles && state == kRunning; i++) state = step();
  return state;
}

std::vector<Literal> SymbolicSoc::read_bytes(const std::vector<uint32_t>& offsets) {
  std::vector<Literal> bits;
  for (const uint32_t offset : offsets) {
    const Word word = ram_.read(offset / 4);
    const auto first = word.begin() + 8 * (offset % 4);
    bits.insert(bits.end(), first, first + 8);
  }
  return bits;
}

}  // namespace leaklab

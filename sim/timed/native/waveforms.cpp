#include "sim/timed/native/waveforms.h"

#include <algorithm>

namespace leaklab {
namespace {

constexpr uint32_t kUnplaced = UINT32_MAX, kBeingPlaced = UINT32_MAX - 1;

}  // namespace

Waveforms::Waveforms(const std::vector<Gate>& gates, const std::vector<uint32_t>& delays,
                     const std::vector<uint32_t>& observed, uint32_t most_fed)
    : code(gates.size(), most_fed), net_of_(gates.size(), kUnplaced), events_{{kNever, kFalse}} {
  place(gates, delays, 0);
  for (const uint32_t gate : observed) {
    const uint32_t net = place(gates, delays, gate);
    cells_[net].is_observed = true;
  }
  const auto for_each_reading = [&](auto visit) {
    for (uint32_t net = 0; net < cells_.size(); net++) {
      const auto [select, first, second] = cells_[net].operands;
      for (const uint32_t operand :
           {select / 2, first / 2, first / 2 == second / 2 ? 0 : second / 2}) {
        if (operand) visit(operand, net);
      }
    }
  };
  first_reader_.resize(cells_.size() + 1);
  for_each_reading([&](uint32_t operand, uint32_t) { first_reader_[operand]++; });
  for (size_t net = 0; net < cells_.size(); net++) first_reader_[net + 1] += first_reader_[net];
  readers_.resize(first_reader_.back());
  for_each_reading(
      [&](uint32_t operand, uint32_t net) { readers_[--first_reader_[operand]] = net; });
  is_due_.resize(cells_.size() / 64 + 1);
}

uint32_t Waveforms::place(const std::vector<Gate>& gates, const std::vector<uint32_t>& delays,
                          uint32_t number) {
  if (net_of_.at(number) == kBeingPlaced) throw std::invalid_argument("the gates form a loop");
  if (net_of_[number] != kUnplaced) return net_of_[number];
  net_of_[number] = kBeingPlaced;
  const auto net = [&](Literal gate) { return 2 * place(gates, delays, gate / 2) + (gate & 1); };
  const Gate& gate = gates[number];
  Term operands = {kFalse, kFalse, kFalse};
  if (gate.kind == kAndGate) operands = {net(gate.a), kFalse, net(gate.b)};
  if (gate.kind == kXorGate) operands = {net(gate.a), net(gate.b), net(gate.b) ^ 1};
  if (gate.kind == kMuxGate) operands = {net(gate.select), net(gate.a), net(gate.b)};
  const auto [select, first, second] = operands;
  nets_.push_back({number ? value_of(value_of(select) ? second : first) : kFalse, 0});
  cells_.push_back({operands, number, delays.at(number), false});
  return net_of_[number] = static_cast<uint32_t>(cells_.size() - 1);
}

void Waveforms::change(uint32_t gate, Literal value) {
  const uint32_t net = net_of_.at(gate);
  if (net == kUnplaced || value == nets_[net].value) return;
  events_.push_back({0, value});
  publish(net, events_.size() - 1);
}

void Waveforms::propagate(bool is_timed, bool counts) {
  for (const uint32_t source : moved_) {
    if (counts && cells_[source].is_observed) count_net(source, kEveryTransition);
  }
  for (size_t word = 0; word < is_due_.size(); word++) {
    while (const uint64_t due = is_due_[word]) {
      is_due_[word] = due & (due - 1);
      const uint32_t net = 64 * word + __builtin_ctzll(due);
      const Cell& cell = cells_[net];
      const auto [select, first, second] = cell.operands;
      undelayed_.clear();
      if (nets_[select / 2].first == 0 && is_constant(nets_[select / 2].value)) {
        copy_undelayed(value_of(select) ? second : first);
      } else if (first != kFalse || !rests_at(second, kFalse)) {
        merge_undelayed(net);
      }
      if (undelayed_.empty()) continue;
      delay(net, is_timed ? cell.delay : 0);
      if (counts && cell.is_observed) count_net(net, kEveryTransition);
    }
  }
}

void Waveforms::copy_undelayed(Literal net) {
  for (const Event* event = &events_[nets_[net / 2].first]; event->time != kNever; event++) {
    undelayed_.push_back({event->time, event->value ^ (net & 1)});
  }
}

// Operands that change at the same time change together, so no pulse has width zero.
void Waveforms::merge_undelayed(uint32_t net) {
  const Term& nets = cells_[net].operands;
  const Literal operands[3] = {nets.select, nets.first, nets.second};
  const Event* next[3];
  Literal values[3];
  for (int i = 0; i < 3; i++) {
    next[i] = &events_[nets_[operands[i] / 2].first];
    values[i] = value_of(operands[i]);
  }
  Term last = Term::of(values[0], values[1], values[2]);
  for (uint32_t time; (time = std::min({next[0]->time, next[1]->time, next[2]->time})) != kNever;) {
    for (int i = 0; i < 3; i++) {
      const bool changes = next[i]->time == time;
      values[i] = changes ? next[i]->value ^ (operands[i] & 1) : values[i];
      next[i] += changes;
    }
    const Term term = Term::of(values[0], values[1], values[2]);
    if (term == last) continue;
    undelayed_.push_back({time, code.make(term)});
    last = term;
  }
}

// The output takes a value in those traces in which that has lasted for the whole delay.
void Waveforms::delay(uint32_t net, uint32_t by) {
  const size_t first = events_.size();
  const Event* const end = undelayed_.data() + undelayed_.size();
  Literal output = nets_[net].value;
  for (const Event* event = undelayed_.data(); event != end; event++) {
    Literal value = event->value;
    for (const Event* later = event + 1; later != end && later->time < event->time + by; later++) {
      const Literal wavers = code.make(Term::of(later->value, value, value ^ 1));
      value = code.make(Term::of(wavers, value, output));
    }
    if (value != output) events_.push_back({event->time + by, output = value});
  }
  if (events_.size() > first) publish(net, first);
}

void Waveforms::publish(uint32_t net, size_t first) {
  events_.push_back({kNever, kFalse});
  nets_[net].first = static_cast<uint32_t>(first);
  moved_.push_back(net);
  for (uint32_t at = first_reader_[net], end = first_reader_[net + 1]; at < end; at++) {
    is_due_[readers_[at] / 64] |= uint64_t{1} << readers_[at] % 64;
  }
}

Literal Waveforms::last_value(uint32_t net) const {
  Literal value = nets_[net].value;
  for (const Event* event = &events_[nets_[net].first]; event->time != kNever; event++) {
    value = event->value;
  }
  return value;
}

void Waveforms::count_net(uint32_t net, Counted counted) {
  const uint32_t gate = cells_[net].gate;
  Literal value = nets_[net].value;
  if (counted != kEveryTransition) {
    return code.count(kFalse, counted == kOnesBefore ? value : last_value(net), gate);
  }
  for (const Event* event = &events_[nets_[net].first]; event->time != kNever; event++) {
    code.count(value, event->value, gate);
    value = event->value;
  }
}

void Waveforms::count(uint32_t gate, Counted counted) {
  if (net_of_.at(gate) == kUnplaced) throw std::invalid_argument("that net is not observed");
  count_net(net_of_[gate], counted);
}

void Waveforms::count_all(Counted counted) {
  const bool is_of_all = counted == kOnesBefore;
  for (uint32_t at = 0; at < (is_of_all ? cells_.size() : moved_.size()); at++) {
    const uint32_t net = is_of_all ? at : moved_[at];
    if (cells_[net].is_observed) count_net(net, counted);
  }
}

const CycleCode& Waveforms::end_cycle() {
  for (const uint32_t net : moved_) nets_[net] = {code.keep(net, last_value(net)), 0};
  moved_.clear();
  events_.resize(1);
  return code.end_cycle();
}

}  // namespace leaklab

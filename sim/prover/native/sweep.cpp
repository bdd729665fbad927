#include "sim/prover/native/sweep.h"

#include <numeric>
#include <stdexcept>

#include "sim/prover/native/polynomial.h"

namespace leaklab::prover {
namespace {

constexpr uint32_t kAbsent = ~0u, kOpen = ~1u;
constexpr uint8_t kInputMask = (1 << kCellInputs) - 1;
// The rows of a truth table in which input i is true.
constexpr uint64_t kRowsWith[kCellInputs] = {0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc,
                                             0xf0f0f0f0f0f0f0f0, 0xff00ff00ff00ff00,
                                             0xffff0000ffff0000, 0xffffffff00000000};

uint64_t with_fixed(uint64_t table, uint32_t input, bool value) {
  const uint64_t half =
      value ? (table & kRowsWith[input]) >> (1 << input) : table & ~kRowsWith[input];
  return half | half << (1 << input);
}

// The cells that lead to a root, each after its inputs. `place_of` gets their places.
std::vector<uint32_t> in_order(const std::vector<Cell>& cells, std::vector<uint32_t> waiting,
                               std::vector<uint32_t>& place_of) {
  std::vector<uint32_t> order;
  place_of.assign(cells.size(), kAbsent);
  while (!waiting.empty()) {
    const uint32_t gate = waiting.back();
    if (place_of.at(gate) == kAbsent) {
      place_of[gate] = kOpen;
      for (uint32_t i = 0; i < cells[gate].arity; i++) {
        const uint32_t input = cells[gate].inputs.at(i);
        if (place_of.at(input) == kOpen) throw std::invalid_argument("the logic has a loop");
        if (place_of[input] == kAbsent) waiting.push_back(input);
      }
      continue;
    }
    waiting.pop_back();
    if (place_of[gate] != kOpen) continue;
    place_of[gate] = static_cast<uint32_t>(order.size());
    order.push_back(gate);
  }
  return order;
}

}  // namespace

Sweep::Sweep(const std::vector<Cell>& cells, const std::vector<uint32_t>& roots,
             const std::vector<uint32_t>& ones)
    : rules_(1) {
  gate_of_ = in_order(cells, roots, net_of_);
  const size_t count = gate_of_.size();
  nets_.resize(count), sources_.resize(count), inputs_.resize(count), awake_.resize(count / 64 + 1);
  passed_on_.resize(count), gathered_.resize(count), row_of_.resize(count);
  std::vector<std::vector<uint32_t>> readers(count);
  for (uint32_t net = 0; net < count; net++) {
    const Cell& cell = cells[gate_of_[net]];
    if (cell.arity) nets_[net].rules = rules_for(cell);
    if (!cell.arity && cell.table_low) sources_[net].now = kTrue;  // and `before` stays false
    for (uint32_t i = 0; i < cell.arity; i++) {
      readers[inputs_[net][i] = net_of_[cell.inputs[i]]].push_back(8 * net + i);
    }
    wake(net);
  }
  for (const std::vector<uint32_t>& own : readers) {
    readers_start_.push_back(static_cast<uint32_t>(readers_.size()));
    readers_.insert(readers_.end(), own.begin(), own.end());
  }
  readers_start_.push_back(static_cast<uint32_t>(readers_.size()));
  for (const uint32_t gate : ones) {
    if (net_of_.at(gate) != kAbsent) sources_[net_of_[gate]] = {kTrue, kTrue};
  }
  settle();
}

uint32_t Sweep::rules_for(const Cell& cell) {
  uint64_t whole = uint64_t{cell.table_high} << 32 | cell.table_low;
  for (uint32_t i = cell.arity; i < kCellInputs; i++) whole = with_fixed(whole, i, false);
  uint32_t& start = rules_of_[whole][cell.arity];
  if (start) return start;
  start = static_cast<uint32_t>(rules_.size());
  for (uint32_t levels = 0; levels < 1u << 2 * cell.arity; levels++) {
    uint64_t table = whole;
    for (uint32_t i = 0; i < cell.arity; i++) {
      if (const uint32_t level = levels >> 2 * i & 3; level < kUnsteady) {
        table = with_fixed(table, i, level);
      }
    }
    uint8_t live = 0;
    for (uint32_t i = 0; i < cell.arity; i++) live |= (with_fixed(table, i, false) != table) << i;
    rules_.push_back(live | (live ? uint64_t{kUnsteady} : table & 1) << kCellInputs);
  }
  return start;
}

void Sweep::step(const Change* history, size_t size, Watch watch) {
  const Change *next = history + next_change_, *end = history + size;
  for (const uint32_t net : changed_) {
    Source& source = sources_[net];
    source = {source.now, source.now, source.since, source.since};
    wake(net);
  }
  changed_.clear();
  for (; next < end && next->gate != 0; next++) {
    const uint32_t net = net_of_.at(next->gate);
    if (net == kAbsent) continue;
    sources_[net].now = next->value, sources_[net].since = cycle_;
    changed_.push_back(net);
    wake(net);
  }
  if (next >= end) throw std::invalid_argument("the history ends too soon");
  cycle_++;
  // The nets follow from the sources alone, so they can catch up later.
  if (watch != kUnwatched) settle(), report(watch);
  last_watch_ = watch;
  next_change_ = next + 1 - history;
}

void Sweep::settle() {
  grown_.clear();
  for (uint32_t word = 0; word < awake_.size(); word++) {
    while (const uint64_t bits = awake_[word]) {
      awake_[word] = bits & (bits - 1);
      update(64 * word + __builtin_ctzll(bits));
      work_++;
    }
  }
}

void Sweep::update(uint32_t number) {
  Net& net = nets_[number];
  uint8_t level;
  bool carries, has_grown;
  if (net.rules) {
    const uint8_t rule = rules_[net.rules + net.levels], live = rule & kInputMask;
    level = rule >> kCellInputs;
    carries = live & net.carrying;
    has_grown = live & net.carrying & (net.grown | ~net.live);
    net.live = live, net.grown = 0;
  } else {
    const Literal before = sources_[number].before, now = sources_[number].now;
    carries = !is_constant(before) || !is_constant(now);
    level = carries || before != now ? Literal{kUnsteady} : now;
    has_grown = !is_constant(now) && now / 2 != before / 2;
  }
  if (has_grown) grown_.push_back(number);
  const uint8_t moved = level ^ net.level, toggled = carries != net.carries;
  if (!(moved || toggled || has_grown)) return;
  net.level = level, net.carries = carries;
  for (uint32_t i = readers_start_[number]; i < readers_start_[number + 1]; i++) {
    const uint32_t input = readers_[i] % 8;
    Net& reader = nets_[readers_[i] / 8];
    reader.levels ^= moved << 2 * input;
    reader.carrying ^= toggled << input;
    // An input that is not live counts as grown anyway when it becomes so.
    reader.grown |= has_grown << input & reader.live;
    const bool is_decided_anew =
        rules_[reader.rules + reader.levels] != (reader.level << kCellInputs | reader.live);
    awake_[readers_[i] / 512] |= uint64_t(is_decided_anew | (reader.live >> input & 1))
                                 << readers_[i] / 8 % 64;
  }
}

template <typename Visit>
void Sweep::for_each_carrier(uint32_t net, Visit visit) const {
  for (uint32_t left = nets_[net].live & nets_[net].carrying; left; left &= left - 1) {
    visit(inputs_[net][__builtin_ctz(left)]);
  }
}

void Sweep::report(Watch watch) {
  if (last_watch_ != kNetsWatched) {  // so nothing has been reported of what rests
    grown_.clear();
    for (uint32_t net = 0; net < nets_.size(); net++) {
      if (nets_[net].carries) grown_.push_back(net);
    }
  }
  std::vector<uint32_t> ends;
  for (auto net = grown_.rbegin(); net != grown_.rend(); ++net) {
    if (watch == kSourcesWatched && nets_[*net].rules) continue;
    if (passed_on_[*net] != cycle_) ends.push_back(*net);
    for_each_carrier(*net, [&](uint32_t input) { passed_on_[input] = cycle_; });
  }
  std::reverse(ends.begin(), ends.end());
  if (!ends.empty()) report_widest(ends);
}

// A net with one carrier shares its row. The others join `cone_`, each after its inputs.
void Sweep::gather(uint32_t net) {
  if (gathered_[net] == cycle_) return;
  gathered_[net] = cycle_;
  uint32_t carriers = 0;
  for_each_carrier(net, [&](uint32_t input) {
    gather(input);
    row_of_[net] = row_of_[input];
    carriers++;
  });
  if (carriers == 1) return;
  row_of_[net] = static_cast<uint32_t>(cone_.size());
  cone_.push_back(net);
  for (const Literal value : {sources_[net].before, sources_[net].now}) {
    if (!is_constant(value)) values_.push_back(value & ~1u);
  }
}

void Sweep::report_widest(const std::vector<uint32_t>& ends) {
  cone_.clear(), values_.clear();
  for (const uint32_t net : ends) gather(net);
  keep_distinct(values_);
  const size_t width = values_.size() / 64 + 1;
  rows_.assign(cone_.size() * width, 0);
  work_ += rows_.size();
  const auto row = [&](uint32_t net) { return &rows_[row_of_[net] * width]; };
  for (const uint32_t net : cone_) {
    uint64_t* own = row(net);
    for_each_carrier(net, [&](uint32_t input) {
      std::transform(own, own + width, row(input), own, std::bit_or());
    });
    for (const Literal value : {sources_[net].before, sources_[net].now}) {
      if (is_constant(value)) continue;
      const size_t at =
          std::lower_bound(values_.begin(), values_.end(), value & ~1u) - values_.begin();
      own[at / 64] |= uint64_t{1} << at % 64;
    }
  }

  std::vector<std::pair<int, uint32_t>> by_size;
  for (const uint32_t net : ends) {
    const auto fewer = [](int sum, uint64_t word) { return sum - __builtin_popcountll(word); };
    by_size.emplace_back(std::accumulate(row(net), row(net) + width, 0, fewer), net);
  }
  std::sort(by_size.begin(), by_size.end());
  std::vector<const uint64_t*> widest;
  std::vector<Literal> members;
  for (const auto& [size, net] : by_size) {
    const uint64_t* own = row(net);
    const auto includes_it = [&](const uint64_t* other) {
      return std::equal(own, own + width, other, [](auto a, auto b) { return (a & ~b) == 0; });
    };
    if (std::any_of(widest.begin(), widest.end(), includes_it)) continue;
    widest.push_back(own);
    members.clear();
    for (size_t word = 0; word < width; word++) {
      for (uint64_t left = own[word]; left; left &= left - 1) {
        members.push_back(values_[64 * word + __builtin_ctzll(left)]);
      }
    }
    work_ += members.size();
    reaches_.push_back({cycle_ - 1, gate_of_[net], sets_.number_of(members)});
  }
}

std::pair<uint32_t, std::vector<Origin>> Sweep::meeting(uint32_t gate,
                                                        const std::vector<Literal>& values) const {
  // Bit i stands for value i, and the last bit for any of the rest.
  const auto bit_of = [&](Literal value) {
    const size_t at = std::find(values.begin(), values.end(), value & ~1u) - values.begin();
    return at == values.size() ? 0 : uint64_t{1} << std::min<size_t>(at, 63);
  };
  uint32_t net = net_of_.at(gate);
  std::vector<uint64_t> shown(nets_.size());
  for (uint32_t lower = 0; lower < shown.size(); lower++) {
    if (!nets_[lower].carries) continue;
    if (!nets_[lower].rules)
      shown[lower] = bit_of(sources_[lower].before) | bit_of(sources_[lower].now);
    for_each_carrier(lower, [&](uint32_t input) { shown[lower] |= shown[input]; });
  }
  const uint64_t all = shown.at(net);
  for (uint32_t above = kAbsent; above != net;) {
    for_each_carrier(above = net, [&](uint32_t input) { net = shown[input] == all ? input : net; });
  }

  std::vector<Origin> origins;
  for (uint64_t left = all; left;) {
    const uint64_t wanted = left & -left;
    uint32_t at = net;
    while (nets_[at].rules) {
      for_each_carrier(at, [&](uint32_t input) { at = shown[input] & wanted ? input : at; });
    }
    const Source& source = sources_[at];
    origins.push_back(bit_of(source.now) & wanted
                          ? Origin{gate_of_[at], source.now, false, source.since}
                          : Origin{gate_of_[at], source.before, true, source.before_since});
    left ^= wanted;
  }
  return {gate_of_[net], origins};
}

}  // namespace leaklab::prover

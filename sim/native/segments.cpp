#include "sim/native/segments.h"

#include <algorithm>
#include <tuple>

namespace leaklab {
namespace {

// Nodes and flips that count for a cycle, where there are many.
constexpr size_t kSizeOfCycle = 128;
// Enough for the masks of a hundred kilobytes.
constexpr uint32_t kMostLasting = 1 << 24;

}  // namespace

bool Rhythm::is_due(uint32_t pc, size_t cycle, size_t size) {
  const uint32_t from = std::exchange(pc_, pc);
  const size_t quarters = 4 * std::max(cycle - last_cut_, size / kSizeOfCycle) / usual_cycles_;
  bool is_due = quarters >= 16;
  if (pc - from > 4) {
    const size_t last = std::exchange(last_taken_[uint64_t{from} << 32 | pc], cycle);
    is_due = quarters >= (last == 0 || cycle - last >= usual_cycles_ ? 1 : 4);
  }
  if (is_due) last_cut_ = cycle;
  return is_due;
}

void Segmenter::mark_lasting(const std::vector<Literal>& seeds) {
  const std::vector<Node>& nodes = graph_.nodes();
  if (seeds.empty() || first_ > kMostLasting) return;
  for (const Literal seed : seeds) {
    const Node& node = nodes[seed / 2];
    if (seed / 2 >= first_ && node.kind == kInputNode && node.a < kFirstCarried) {
      marks_[seed / 2 - first_] = kLasts;
    }
  }
  const auto lasts = [&](Literal x) { return x / 2 < first_ || marks_[x / 2 - first_]; };
  for (size_t i = first_; i < nodes.size(); i++) {
    if (nodes[i].kind != kInputNode) marks_[i - first_] = lasts(nodes[i].a) && lasts(nodes[i].b);
  }
}

void Segmenter::mark_live(const std::vector<Literal*>& held) {
  const std::vector<Node>& nodes = graph_.nodes();
  const auto mark = [&](Literal literal, uint8_t marks) {
    if (literal / 2 >= first_) marks_[literal / 2 - first_] |= marks;
  };
  for (const Literal* literal : held) {
    if (*literal & kParked || *literal / 2 < first_) continue;
    if (marks_[*literal / 2 - first_] & kLasts) {
      mark(*literal, kLive);
    } else if (nodes[*literal / 2].kind != kInputNode &&
               !(marks_[*literal / 2 - first_] & kOutput)) {
      // Its plane gets what is held, so that a round constant changes no later segment.
      mark(*literal, kLive | kOutput | (*literal & 1) * kInverted);
    }
  }
  for (const Flip& flip : core_.flips()) mark(flip.before, kLive), mark(flip.after, kLive);
  for (size_t i = nodes.size(); i-- > first_;) {
    if (marks_[i - first_] & kLive && nodes[i].kind != kInputNode) {
      mark(nodes[i].a, kLive), mark(nodes[i].b, kLive);
    }
  }
}

// To the segment, a lasting node is one more input.
Literal Segmenter::in_segment(Literal literal, Segment& segment) {
  if (is_constant(literal)) return literal;
  uint32_t number = literal / 2;
  if (number >= first_) {
    const bool lasts = marks_[number - first_] & kLasts;
    number = numbers_[number - first_];
    if (!lasts) return 2 * number + (literal & 1);
  }
  const auto [found, is_new] = lasting_inputs_.try_emplace(number, segment.nodes.size());
  if (is_new) {
    segment.nodes.push_back({kInputNode, static_cast<uint32_t>(segment.sources.size()), 0});
    segment.sources.push_back(source_of(2 * number) / 2);
  }
  return 2 * found->second + (literal & 1);
}

// With renamed registers, the order of the probes differs from turn to turn. That of their
// values does not.
void Segmenter::copy_flips(Segment& segment) {
  const std::vector<Flip>& flips = core_.flips();
  std::vector<std::tuple<Literal, Literal, size_t, size_t>> runs;
  std::vector<Flip> copied;
  size_t next = 0;
  for (const Sample& sample : core_.samples()) {
    runs.clear(), copied.clear();
    while (next < sample.flips_end) {
      const size_t first = copied.size();
      const uint32_t probe = flips[next].probe;
      for (; next < sample.flips_end && flips[next].probe == probe; next++) {
        const Literal before = in_segment(flips[next].before, segment);
        copied.push_back({before, in_segment(flips[next].after, segment), probe});
      }
      runs.emplace_back(copied[first].after, copied[first].before, first, copied.size());
    }
    std::sort(runs.begin(), runs.end());
    for (const auto& [after, before, first, end] : runs) {
      std::vector<uint32_t>& probes = segment.probes;
      const size_t local =
          std::find(probes.begin(), probes.end(), copied[first].probe) - probes.begin();
      if (local == probes.size()) probes.push_back(copied[first].probe);
      for (size_t i = first; i < end; i++) {
        segment.flips.push_back({copied[i].before, copied[i].after, static_cast<uint32_t>(local)});
      }
    }
    segment.sample_ends.push_back(static_cast<uint32_t>(segment.flips.size()));
    segment.constants.push_back(sample.constant);
    segment.bounds.push_back(sample.constant);
    for (const Flip& flip : copied) segment.bounds.back() += core_.weight(flip.probe);
  }
}

void Segmenter::hold(Literal parked, int change) {
  const uint32_t input = (parked ^ kParked) / 2;
  if (!(parked & kParked) || input < kFirstCarried) return;
  if ((holders_[input - kFirstCarried] += change) == 0) free_.push(input - kFirstCarried);
}

uint32_t Segmenter::new_plane() {
  holders_.push_back(0), example_.push_back(0);
  return static_cast<uint32_t>(holders_.size() - 1);
}

uint32_t Segmenter::source_of(Literal parked) {
  if (parked & kParked) return parked ^ kParked;
  if (is_constant(parked)) return 2 * kFirstCarried + parked;
  const auto [found, is_new] = plane_of_lasting_.try_emplace(parked / 2);
  if (is_new) found->second = new_plane();  // no segment has used it, and none will free it
  return 2 * (kFirstCarried + found->second) + (parked & 1);
}

Segment Segmenter::cut(const std::vector<Literal>& seeds, std::vector<Literal*> held,
                       const std::vector<Literal>& released, const std::vector<uint8_t>& example) {
  const std::vector<Node>& nodes = graph_.nodes();
  const std::vector<Literal*> in_core = core_.held();
  held.insert(held.end(), in_core.begin(), in_core.end());
  first_ = graph_.lasting();
  marks_.assign(nodes.size() - first_, 0);
  numbers_.resize(marks_.size());
  lasting_.clear(), lasting_inputs_.clear();
  mark_lasting(seeds);
  mark_live(held);

  Segment segment;
  segment.nodes.push_back(nodes[0]);
  std::vector<uint32_t> outputs;
  const auto is_inverted = [&](uint32_t i) -> uint32_t { return (marks_[i] & kInverted) != 0; };
  const auto among_lasting = [&](Literal x) {
    return x / 2 < first_ ? x : 2 * numbers_[x / 2 - first_] + (x & 1);
  };
  for (uint32_t i = 0; i < marks_.size(); i++) {
    if (!(marks_[i] & kLive)) continue;
    Node node = nodes[first_ + i];
    if (marks_[i] & kLasts) {
      if (node.kind != kInputNode) node.a = among_lasting(node.a), node.b = among_lasting(node.b);
      numbers_[i] = first_ + static_cast<uint32_t>(lasting_.size());
      lasting_.push_back(node);
      continue;
    }
    if (node.kind == kInputNode) {
      segment.sources.push_back(std::exchange(node.a, segment.sources.size()));
    } else {
      node.a = in_segment(node.a, segment);
      node.b = in_segment(node.b, segment);
    }
    numbers_[i] = static_cast<uint32_t>(segment.nodes.size());
    segment.nodes.push_back(node);
    if (!(marks_[i] & kOutput)) continue;
    outputs.push_back(i);
    segment.outputs.push_back(2 * numbers_[i] + is_inverted(i));
  }
  copy_flips(segment);

  // A segment reads all its inputs before it writes an output, so it may reuse their planes.
  std::vector<Literal*> computed;
  for (Literal* literal : held) {
    if (!(*literal & kParked) && *literal / 2 >= first_) {
      const Node& node = nodes[*literal / 2];
      if (marks_[*literal / 2 - first_] & kLasts) {
        *literal = among_lasting(*literal);
      } else if (node.kind == kInputNode) {
        *literal = kParked | 2 * node.a | (*literal & 1);
      } else {
        computed.push_back(literal);
      }
    }
    hold(*literal, 1);
  }
  for (const Literal parked : released) hold(parked, -1);
  for (const Literal parked : held_by_core_) hold(parked, -1);
  for (const uint32_t i : outputs) {
    if (free_.empty()) free_.push(new_plane());
    segment.targets.push_back(numbers_[i] = free_.top());
    free_.pop();
    example_[numbers_[i]] = example[first_ + i] ^ is_inverted(i);
  }
  for (Literal* literal : computed) {
    const uint32_t i = *literal / 2 - first_;
    *literal = kParked | 2 * (kFirstCarried + numbers_[i]) | ((*literal & 1) ^ is_inverted(i));
    hold(*literal, 1);
  }
  held_by_core_.clear();
  for (const Literal* literal : in_core) held_by_core_.push_back(*literal);
  graph_.start_segment(lasting_);
  core_.start_segment();
  return segment;
}

Segment Segmenter::prologue() const {
  Segment segment;
  segment.nodes.assign(graph_.nodes().begin(), graph_.nodes().begin() + graph_.lasting());
  for (uint32_t number = 1; number < segment.nodes.size(); number++) {
    if (Node& node = segment.nodes[number]; node.kind == kInputNode) {
      segment.sources.push_back(std::exchange(node.a, segment.sources.size()));
    }
    if (const auto found = plane_of_lasting_.find(number); found != plane_of_lasting_.end()) {
      segment.outputs.push_back(2 * number);
      segment.targets.push_back(found->second);
    }
  }
  return segment;
}

}  // namespace leaklab

#include "sim/native/lowering.h"

#include <algorithm>
#include <stdexcept>

#include "sim/native/code.h"

namespace leaklab {
namespace {

// Nodes are reordered only within windows of this many, so that lifetimes stay short.
constexpr size_t kWindow = 256;

class Lowering {
 public:
  explicit Lowering(const std::vector<Node>& nodes)
      : nodes_(nodes), uses_(nodes.size()), place_(nodes.size()) {}

  void will_use(Literal literal) {
    if (literal / 2 >= nodes_.size()) throw std::invalid_argument("a literal has no node");
    uses_[literal / 2]++;
  }

  void count_inner_uses() {
    for (size_t number = nodes_.size(); number-- > 1;) {
      const Node& node = nodes_[number];
      if (uses_[number] == 0 || node.kind == kInputNode) continue;
      if (std::max(node.a, node.b) / 2 >= number) {
        throw std::invalid_argument("the nodes are out of order");
      }
      will_use(node.a);
      will_use(node.b);
    }
  }

  void emit_sample(const Flip* first, const Flip* last, uint32_t constant) {
    for (const Flip* flip = first; flip != last; flip++) needed(std::max(flip->a, flip->b));
    emit_needed();
    const size_t count = last - first;
    if (count + constant > UINT16_MAX) throw std::length_error("a sample does not fit 16 bits");
    const size_t padded = (count + kFlipGroup - 1) / kFlipGroup * kFlipGroup;
    begin_run(kSample, padded, constant);
    for (const Flip* flip = first; flip != last; flip++) {
      const Literal a = use(flip->a), b = use(flip->b);
      out_.code.push_back(pack(a / 2, b / 2, (a ^ b) & 1 ? kOneSlot : kZeroSlot));
    }
    out_.code.insert(out_.code.end(), padded - count, pack(kZeroSlot, kZeroSlot, kZeroSlot));
    out_.samples++;
    out_.largest_sample = std::max<uint32_t>(out_.largest_sample, count + constant);
  }

  void emit_output(Literal literal) {
    needed(literal);
    emit_needed();
    begin_run(kOutput, 1, 0);
    const Literal place = use(literal);
    out_.code.push_back(pack(place / 2, place & 1 ? kOneSlot : kZeroSlot, 0));
    out_.outputs++;
  }

  LoweredCircuit finish() {
    begin_run(kEnd, 0, 0);
    out_.slots = slots_;
    return std::move(out_);
  }

 private:
  struct Step {
    uint32_t level;  // steps of one level do not depend on each other
    Opcode opcode;
    uint32_t node;
  };

  void needed(Literal literal) { needed_end_ = std::max<size_t>(needed_end_, literal / 2 + 1); }

  void emit_needed() {
    while (next_ < needed_end_) emit_window(std::min(needed_end_, next_ + kWindow));
  }

  // Until a node has a slot, its place holds only whether the slot will be inverted.
  bool inverted(Literal literal) const { return (place_[literal / 2] ^ literal) & 1; }

  void emit_window(size_t end) {
    const size_t first = next_;
    uint32_t levels[kWindow];
    const auto level_after = [&](Literal operand) {
      return operand / 2 < first ? 0 : levels[operand / 2 - first] + 1;
    };
    steps_.clear();
    for (; next_ < end; next_++) {
      if (uses_[next_] == 0) continue;
      const Node& node = nodes_[next_];
      Step step = {0, kInput, static_cast<uint32_t>(next_)};
      if (node.kind != kInputNode) {
        const bool a = inverted(node.a), b = inverted(node.b);
        step.level = std::max(level_after(node.a), level_after(node.b));
        step.opcode = node.kind == kXorNode ? kXor : a != b ? kAndNot : a ? kOr : kAnd;
        place_[next_] = node.kind == kXorNode ? a != b : a && b;
      }
      levels[next_ - first] = step.level;
      steps_.push_back(step);
    }
    std::stable_sort(steps_.begin(), steps_.end(), [](const Step& x, const Step& y) {
      return x.level != y.level ? x.level < y.level : x.opcode < y.opcode;
    });
    for (size_t start = 0, stop; start < steps_.size(); start = stop) {
      const Opcode opcode = steps_[start].opcode;
      for (stop = start; stop < steps_.size() && steps_[stop].opcode == opcode;) stop++;
      begin_run(opcode, stop - start, 0);
      for (size_t i = start; i < stop; i++) emit_step(steps_[i]);
    }
  }

  void emit_step(const Step& step) {
    const Node& node = nodes_[step.node];
    uint64_t second, third;
    if (step.opcode == kInput) {
      second = node.a & kFieldMask, third = node.a >> kFieldBits;
      out_.inputs = std::max<size_t>(out_.inputs, size_t{node.a} + 1);
    } else {
      Literal a = use(node.a), b = use(node.b);
      if (step.opcode == kAndNot && (a & 1)) std::swap(a, b);
      second = a / 2, third = b / 2;
      out_.operations++;
    }
    const uint32_t slot = take_slot();
    place_[step.node] |= 2 * slot;
    out_.code.push_back(pack(slot, second, third));
  }

  // The literal as twice its slot plus its inversion. The last use frees the slot.
  Literal use(Literal literal) {
    const uint32_t number = literal / 2;
    if (number != 0 && --uses_[number] == 0) free_.push_back(place_[number] / 2);
    return place_[number] ^ (literal & 1);
  }

  uint32_t take_slot() {
    if (free_.empty()) {
      if (slots_ > kFieldMask) throw std::length_error("too many values are alive at once");
      return slots_++;
    }
    const uint32_t slot = free_.back();
    free_.pop_back();
    return slot;
  }

  void begin_run(Opcode opcode, size_t count, uint32_t constant) {
    out_.code.push_back(pack(opcode, count, constant));
  }

  const std::vector<Node>& nodes_;
  std::vector<uint32_t> uses_;
  std::vector<Literal> place_;
  std::vector<uint32_t> free_;
  std::vector<Step> steps_;
  uint32_t slots_ = 2;
  size_t next_ = 1;
  size_t needed_end_ = 1;
  LoweredCircuit out_;
};

}  // namespace

LoweredCircuit lower(const std::vector<Node>& nodes, const std::vector<Flip>& flips,
                     const std::vector<Sample>& samples, const std::vector<Literal>& outputs) {
  Lowering lowering(nodes);
  for (const Flip& flip : flips) {
    lowering.will_use(flip.a);
    lowering.will_use(flip.b);
  }
  for (const Literal output : outputs) lowering.will_use(output);
  lowering.count_inner_uses();

  size_t start = 0;
  for (const Sample& sample : samples) {
    if (sample.flips_end < start || sample.flips_end > flips.size()) {
      throw std::invalid_argument("the samples are out of order");
    }
    lowering.emit_sample(flips.data() + start, flips.data() + sample.flips_end, sample.constant);
    start = sample.flips_end;
  }
  for (const Literal output : outputs) lowering.emit_output(output);
  return lowering.finish();
}

}  // namespace leaklab

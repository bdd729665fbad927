#include "sim/prover/native/enumeration.h"

#include <stdexcept>
#include <unordered_map>

namespace leaklab::prover {
namespace {

constexpr size_t kWordsAtOnce = 8, kLanes = 64 * kWordsAtOnce;
constexpr double kCostOfReadingOut = 1000;  // of 64 values

using Planes = std::array<uint64_t, kWordsAtOnce>;

uint64_t inversion(Literal literal) { return -uint64_t{literal & 1}; }

void transpose(std::array<uint64_t, 64>& rows) {
  uint64_t low = 0xffffffff;
  for (size_t half = 32; half != 0; half /= 2, low ^= low << half) {
    for (size_t row = 0; row < 64; row = (row + half + 1) & ~half) {
      const uint64_t moved = ((rows[row] >> half) ^ rows[row + half]) & low;
      rows[row] ^= moved << half, rows[row + half] ^= moved;
    }
  }
}

}  // namespace

std::vector<Polynomial> rows_of(const std::vector<Literal>& bits) {
  std::vector<Polynomial> rows;
  for (const Literal bit : bits) rows.push_back(sum_of(bit, kFalse));
  return rows;
}

Enumeration::Enumeration(const Algebra& algebra, const Cone& cone, const std::vector<Word>& words,
                         const std::vector<Polynomial>& outputs)
    : first_gate_(static_cast<uint32_t>(cone.leaves.size() + 1)) {
  std::unordered_map<Variable, Literal> slots, unfed;
  for (uint32_t leaf = 0; leaf < cone.leaves.size(); leaf++) {
    unfed[cone.leaves[leaf]] = 2 * (leaf + 1);
  }
  for (const Word& word : words) {
    Feed& feed = feeds_.emplace_back(Feed{word.values, {}});
    for (uint32_t place = 0; place < word.bits.size(); place++) {
      auto leaf = unfed.extract(word.bits[place] / 2);
      if (!leaf) continue;
      feed.slots.emplace_back(place, leaf.mapped() | (word.bits[place] & 1));
      slots.insert(std::move(leaf));
    }
  }
  if (!unfed.empty() || words.empty() || outputs.size() > kWidestWord) {
    throw std::logic_error("the words do not fit the cone");
  }
  slots[0] = kFalse;

  const auto slot = [&](Literal one) { return slots.at(one / 2) ^ (one & 1); };
  const auto add = [&](uint32_t kind, Literal a, Literal b) {
    if (a == (kind == kAndNode ? kTrue : kFalse)) return b;
    gates_.push_back({kind, a, b});
    return static_cast<Literal>(2 * (first_gate_ + gates_.size() - 1));
  };
  const auto add_sum = [&](const Polynomial& terms) {
    Literal sum = kFalse;
    for (const Monomial& term : terms) {
      Literal product = kTrue;
      for (const Variable factor : term) {
        if (factor != 0) product = add(kAndNode, product, slot(2 * factor));
      }
      sum = add(kXorNode, sum, product);
    }
    return sum;
  };
  for (const Variable variable : cone.inner) {
    const std::optional<Node> gate = algebra.gate(variable);
    const Literal made = gate ? add(gate->kind, slot(gate->a), slot(gate->b))
                              : add_sum(algebra.definition(variable));
    slots[variable] = made;
  }
  for (const Polynomial& output : outputs) outputs_.push_back(add_sum(output));
}

double Enumeration::cost_of_one() const {
  const size_t turns = (feeds_[0].values->size() + kLanes - 1) / kLanes;
  return static_cast<double>(turns * kWordsAtOnce) * (gates_.size() + kCostOfReadingOut);
}

double Enumeration::cost() const {
  double all = cost_of_one();
  for (size_t word = 1; word < feeds_.size(); word++) all *= feeds_[word].values->size();
  return all;
}

std::vector<uint64_t> Enumeration::shape() const {
  std::vector<uint64_t> shape = {first_gate_, gates_.size(), feeds_.size()};
  for (const Node& gate : gates_) shape.insert(shape.end(), {gate.kind, gate.a, gate.b});
  for (const Feed& feed : feeds_) {
    shape.insert(shape.end(), {reinterpret_cast<uintptr_t>(feed.values), feed.slots.size()});
    for (const auto& [place, slot] : feed.slots) shape.insert(shape.end(), {place, slot});
  }
  shape.insert(shape.end(), outputs_.begin(), outputs_.end());
  return shape;
}

bool Enumeration::run(const std::function<bool(const Values&)>& visit) const {
  const Feed& first = feeds_[0];
  const size_t count = first.values->size(), turns = (count + kLanes - 1) / kLanes;
  std::vector<Planes> lanes(turns * kWidestWord), slots(first_gate_ + gates_.size());
  for (size_t lane = 0; lane < count; lane++) {
    for (const auto& [place, slot] : first.slots) {
      const uint64_t bit = (((*first.values)[lane] >> place) ^ slot) & 1;
      lanes[lane / kLanes * kWidestWord + place][lane % kLanes / 64] |= bit << lane % 64;
    }
  }

  Values found;
  std::vector<size_t> chosen(feeds_.size());
  for (size_t moved = 0; moved < feeds_.size();) {
    for (size_t word = 1; word < feeds_.size(); word++) {
      const uint64_t value = (*feeds_[word].values)[chosen[word]];
      for (const auto& [place, slot] : feeds_[word].slots) {
        slots[slot / 2].fill(-(((value >> place) ^ slot) & 1));
      }
    }
    found.clear();
    for (size_t turn = 0; turn < turns; turn++) {
      for (const auto& [place, slot] : first.slots) {
        slots[slot / 2] = lanes[turn * kWidestWord + place];
      }
      Planes* out = slots.data() + first_gate_;
      for (const auto [kind, a, b] : gates_) {
        const Planes x = slots[a / 2], y = slots[b / 2];
        const uint64_t not_x = inversion(a), not_y = inversion(b);
        if (kind == kAndNode) {
          for (size_t i = 0; i < kWordsAtOnce; i++) (*out)[i] = (x[i] ^ not_x) & (y[i] ^ not_y);
        } else {
          for (size_t i = 0; i < kWordsAtOnce; i++) (*out)[i] = x[i] ^ y[i] ^ not_x ^ not_y;
        }
        out++;
      }
      for (size_t i = 0; i < kWordsAtOnce && found.size() < count; i++) {
        std::array<uint64_t, 64> rows = {};
        for (size_t bit = 0; bit < outputs_.size(); bit++) {
          rows[bit] = slots[outputs_[bit] / 2][i] ^ inversion(outputs_[bit]);
        }
        transpose(rows);
        found.insert(found.end(), rows.begin(), rows.end());
      }
    }
    found.resize(count);
    if (!visit(found)) return false;
    for (moved = 1; moved < feeds_.size() && ++chosen[moved] == feeds_[moved].values->size();) {
      chosen[moved++] = 0;
    }
  }
  return true;
}

}  // namespace leaklab::prover

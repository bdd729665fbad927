// A circuit of AND and XOR nodes over the input bits, in which constants fold away and equal
// expressions are one node.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace leaklab {

using std::size_t;

// Twice a node's number, plus one if it is inverted. Node 0 is the constant false.
using Literal = uint32_t;
constexpr Literal kFalse = 0;
constexpr Literal kTrue = 1;

inline bool is_constant(Literal literal) { return literal <= kTrue; }

enum NodeKind : uint32_t { kConstantNode, kInputNode, kAndNode, kXorNode };

// An input's number is in `a`. The operands of an XOR are never inverted.
struct Node {
  uint32_t kind;
  Literal a, b;

  bool operator==(const Node& other) const {
    return a == other.a && b == other.b && kind == other.kind;
  }
};

// Inputs from this number on are planes that an earlier segment has left in the store.
constexpr uint32_t kFirstCarried = 1u << 29;
// Between segments, a literal with this flag has an input's number in place of a node's.
constexpr Literal kParked = 1u << 31;

// The simplest pair with the same XOR as a and b. The first is the older and is not inverted;
// it is kFalse where one literal is enough. Cancelling x ^ (x ^ y) is what takes a memory mask
// off again, so that a public value stays constant through a masked store and load.
inline std::pair<Literal, Literal> reduce_xor(const std::vector<Node>& nodes, Literal a,
                                              Literal b) {
  const Literal inverted = (a ^ b) & 1;
  a &= ~1u, b &= ~1u;
  if (a > b) std::swap(a, b);
  if (a == b) return {kFalse, inverted};
  const Node& newer = nodes[b / 2];
  if (a != kFalse && newer.kind == kXorNode) {
    if (newer.a == a) return {kFalse, newer.b | inverted};
    if (newer.b == a) return {kFalse, newer.a | inverted};
  }
  return {a, b | inverted};
}

class Graph {
 public:
  Graph() : nodes_{{kConstantNode, 0, 0}}, table_(kSmallestTable) {}

  const std::vector<Node>& nodes() const { return nodes_; }

  Literal input(uint32_t number) { return intern({kInputNode, number, 0}); }

  Literal unparked(Literal literal) {
    return literal & kParked ? input((literal ^ kParked) / 2) ^ (literal & 1) : literal;
  }

  Literal make_and(Literal a, Literal b) {
    if (a > b) std::swap(a, b);
    if (a == kFalse || a == (b ^ 1)) return kFalse;
    if (a == kTrue || a == b) return b;
    // An OR that is built as (x & y) | (x ^ y) would be a polynomial of twice the degree.
    for (const auto& [product, sum] : {std::pair(a ^ 1, b ^ 1), std::pair(b ^ 1, a ^ 1)}) {
      const auto [kind, x, y] = nodes_[product / 2];
      if (kind == kAndNode && !(product & 1) && is_xor(sum, x, y)) return make_and(x ^ 1, y ^ 1);
    }
    return intern({kAndNode, a, b});
  }

  Literal make_xor(Literal a, Literal b) {
    const auto [low, high] = reduce_xor(nodes_, a, b);
    if (low == kFalse) return high;
    return intern({kXorNode, low, high & ~1u}) ^ (high & 1);
  }

  Literal make_mux(Literal select, Literal if_false, Literal if_true) {
    return make_xor(if_false, make_and(select, make_xor(if_false, if_true)));
  }

  // From now on, the same expression folds to a constant. Returns whether that is news.
  bool learn_false(Literal literal) { return constants_.emplace(literal / 2, literal & 1).second; }

  // The nodes below this outlast their segment.
  uint32_t lasting() const { return lasting_; }

  // Forgets all other nodes, and then adds some that last.
  void start_segment(const std::vector<Node>& lasting) {
    table_ = Table(std::min(table_.places.size(), kLargestFreshTable));
    constants_.clear(), readers_.clear();
    nodes_.resize(lasting_);
    for (const Node& node : lasting) {
      nodes_.push_back(node);
      enter(lasting_table_, find(lasting_table_, node));
    }
    lasting_ = static_cast<uint32_t>(nodes_.size());
  }

 private:
  struct Table {
    explicit Table(size_t size) : places(size) {}
    std::vector<uint32_t> places;  // open addressing; 0 is an empty place
    size_t count = 0;
  };
  // The first few nodes that have a node as their newer operand. That one is mostly recent, so they
  // are found without a miss of the cache, and only further ones go in the table.
  using Readers = std::array<uint32_t, 2>;
  static constexpr size_t kSmallestTable = 1 << 16, kLargestFreshTable = 1 << 19;

  bool is_xor(Literal sum, Literal x, Literal y) const {
    const auto [low, high] = reduce_xor(nodes_, x, y);
    if (low == kFalse) return sum == high;
    const Node& node = nodes_[sum / 2];
    return node.kind == kXorNode && node.a == low && (node.b | (sum & 1)) == high;
  }

  size_t find(const Table& table, const Node& node) const {
    const uint64_t key = (uint64_t{node.a} << 32 | node.b) * 4 + node.kind;
    const std::vector<uint32_t>& places = table.places;
    const size_t last = places.size() - 1;
    size_t at = (key * 0x9e3779b97f4a7c15) >> __builtin_clzll(last);
    while (places[at] != 0 && !(nodes_[places[at]] == node)) at = (at + 1) & last;
    return at;
  }

  // Puts the newest node there.
  void enter(Table& table, size_t at) {
    table.places[at] = static_cast<uint32_t>(nodes_.size() - 1);
    if (2 * ++table.count <= table.places.size()) return;
    const auto old = std::exchange(table.places, std::vector<uint32_t>(2 * table.places.size()));
    for (const uint32_t number : old) {
      if (number != 0) table.places[find(table, nodes_[number])] = number;
    }
  }

  Literal add(const Node& node) {
    nodes_.push_back(node);
    readers_.emplace_back();
    return 2 * static_cast<uint32_t>(nodes_.size() - 1);
  }

  Literal as_learnt(uint32_t number) const {
    if (constants_.empty()) return 2 * number;
    const auto constant = constants_.find(number);
    return constant == constants_.end() ? 2 * number : constant->second;
  }

  // A mask is derived in the same order at each access, so the next node is the best guess.
  uint32_t find_lasting(const Node& node) {
    const bool is_next = last_found_ + 1 < lasting_ && nodes_[last_found_ + 1] == node;
    const uint32_t number =
        is_next ? last_found_ + 1 : lasting_table_.places[find(lasting_table_, node)];
    if (number != 0) last_found_ = number;
    return number;
  }

  Literal intern(const Node& node) {
    const bool may_last = node.kind == kInputNode ? node.a < kFirstCarried : node.b / 2 < lasting_;
    if (const uint32_t number = may_last ? find_lasting(node) : 0) return 2 * number;
    if (node.kind != kInputNode && !may_last) {
      for (uint32_t& reader : readers_[node.b / 2 - lasting_]) {
        if (reader == 0) return reader = static_cast<uint32_t>(nodes_.size()), add(node);
        if (nodes_[reader] == node) return as_learnt(reader);
      }
    }
    const size_t at = find(table_, node);
    if (table_.places[at] != 0) return as_learnt(table_.places[at]);
    const Literal added = add(node);
    enter(table_, at);
    return added;
  }

  std::vector<Node> nodes_;
  std::vector<Readers> readers_;  // for the nodes that do not last
  Table table_, lasting_table_ = Table(2);
  uint32_t lasting_ = 1, last_found_ = 0;
  std::unordered_map<uint32_t, Literal> constants_;
};

}  // namespace leaklab

// A circuit of AND and XOR nodes over the input bits, in which constants fold away and equal
// expressions are one node.
#pragma once

#include <algorithm>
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
    table_.assign(std::min(table_.size(), kLargestFreshTable), 0);
    constants_.clear();
    nodes_.resize(lasting_);
    for (const Node& node : lasting) add(lasting_table_, find(lasting_table_, node), node, 1);
    lasting_ = static_cast<uint32_t>(nodes_.size());
  }

 private:
  using Table = std::vector<uint32_t>;  // open addressing; 0 is an empty place
  static constexpr size_t kSmallestTable = 1 << 16, kLargestFreshTable = 1 << 19;

  bool is_xor(Literal sum, Literal x, Literal y) const {
    const auto [low, high] = reduce_xor(nodes_, x, y);
    if (low == kFalse) return sum == high;
    const Node& node = nodes_[sum / 2];
    return node.kind == kXorNode && node.a == low && (node.b | (sum & 1)) == high;
  }

  size_t find(const Table& table, const Node& node) const {
    const uint64_t key = (uint64_t{node.a} << 32 | node.b) * 4 + node.kind;
    const size_t last = table.size() - 1;
    size_t at = (key * 0x9e3779b97f4a7c15) >> __builtin_clzll(last);
    while (table[at] != 0 && !(nodes_[table[at]] == node)) at = (at + 1) & last;
    return at;
  }

  // The table has the nodes from `first` on.
  uint32_t add(Table& table, size_t at, const Node& node, uint32_t first) {
    const uint32_t number = table[at] = static_cast<uint32_t>(nodes_.size());
    nodes_.push_back(node);
    if (2 * (nodes_.size() - first) > table.size()) {
      table.assign(2 * table.size(), 0);
      for (uint32_t i = first; i < nodes_.size(); i++) table[find(table, nodes_[i])] = i;
    }
    return number;
  }

  // A mask is derived in the same order at each access, so the next node is the best guess.
  uint32_t find_lasting(const Node& node) {
    const bool is_next = last_found_ + 1 < lasting_ && nodes_[last_found_ + 1] == node;
    const uint32_t number = is_next ? last_found_ + 1 : lasting_table_[find(lasting_table_, node)];
    if (number != 0) last_found_ = number;
    return number;
  }

  Literal intern(const Node& node) {
    const bool may_last = node.kind == kInputNode ? node.a < kFirstCarried : node.b / 2 < lasting_;
    if (const uint32_t number = may_last ? find_lasting(node) : 0) return 2 * number;
    const size_t at = find(table_, node);
    if (table_[at] == 0) return 2 * add(table_, at, node, lasting_);
    if (constants_.empty()) return 2 * table_[at];
    const auto constant = constants_.find(table_[at]);
    return constant == constants_.end() ? 2 * table_[at] : constant->second;
  }

  std::vector<Node> nodes_;
  Table table_, lasting_table_ = Table(2);
  uint32_t lasting_ = 1, last_found_ = 0;
  std::unordered_map<uint32_t, Literal> constants_;
};

}  // namespace leaklab

#include "sim/native/cuts.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace leaklab {
namespace {

constexpr size_t kWidestCut = 16;
// The search ends where the cone has grown this wide or this deep.
constexpr size_t kWidestFrontier = 96, kMostInnerNodes = 4096;

struct Cone {
  std::vector<uint32_t> cut, inner;  // `inner` is newest first
};

Cone narrowest_cone(const std::vector<Node>& nodes, const std::vector<Literal>& bits) {
  std::set<uint32_t> gates, inputs;
  const auto reach = [&](Literal literal) {
    if (!is_constant(literal))
      (nodes[literal / 2].kind == kInputNode ? inputs : gates).insert(literal / 2);
  };
  for (const Literal bit : bits) reach(bit);
  Cone best;
  size_t best_depth = 0;
  while (true) {
    const size_t width = gates.size() + inputs.size();
    if (best.cut.empty() || width <= best.cut.size()) {
      best.cut.assign(gates.begin(), gates.end());
      best.cut.insert(best.cut.end(), inputs.begin(), inputs.end());
      best_depth = best.inner.size();
    }
    if (gates.empty() || width > kWidestFrontier || best.inner.size() == kMostInnerNodes) break;
    const uint32_t newest = *gates.rbegin();
    gates.erase(newest);
    best.inner.push_back(newest);
    reach(nodes[newest].a), reach(nodes[newest].b);
  }
  best.inner.resize(best_depth);
  return best;
}

// Bit i of the word is variable `number` in the assignment `first` + i.
uint64_t variable(size_t number, size_t first) {
  constexpr uint64_t kLow[] = {0xaaaaaaaaaaaaaaaa, 0xcccccccccccccccc, 0xf0f0f0f0f0f0f0f0,
                               0xff00ff00ff00ff00, 0xffff0000ffff0000, 0xffffffff00000000};
  return number < 6 ? kLow[number] : -uint64_t{first >> number & 1};
}

}  // namespace

Possibilities possibilities_of(const std::vector<Node>& nodes, const std::vector<Literal>& bits) {
  const Cone cone = narrowest_cone(nodes, bits);
  Possibilities found;
  if (cone.cut.size() > kWidestCut) return found;

  std::unordered_map<uint32_t, uint64_t> tables = {{0, 0}};
  const auto table = [&](Literal literal) {
    return tables.at(literal / 2) ^ -uint64_t{literal & 1};
  };
  std::vector<uint64_t> any(cone.inner.size()), all(cone.inner.size(), UINT64_MAX);
  for (size_t first = 0; first < size_t{1} << cone.cut.size(); first += 64) {
    for (size_t i = 0; i < cone.cut.size(); i++) tables[cone.cut[i]] = variable(i, first);
    for (size_t i = cone.inner.size(); i-- > 0;) {
      const Node& node = nodes[cone.inner[i]];
      const uint64_t a = table(node.a), b = table(node.b);
      const uint64_t value = tables[cone.inner[i]] = node.kind == kAndNode ? a & b : a ^ b;
      any[i] |= value, all[i] &= value;
    }
    found.values.resize(first + 64);
    for (size_t bit = 0; bit < bits.size(); bit++) {
      const uint64_t column = table(bits[bit]);
      for (size_t i = 0; i < 64; i++) found.values[first + i] |= (column >> i & 1) << bit;
    }
  }
  std::sort(found.values.begin(), found.values.end());
  found.values.erase(std::unique(found.values.begin(), found.values.end()), found.values.end());
  for (size_t i = 0; i < cone.inner.size(); i++) {
    if (any[i] == 0 || all[i] == UINT64_MAX)
      found.are_false.push_back(2 * cone.inner[i] + (any[i] != 0));
  }
  return found;
}

Excerpt excerpt_of(const std::vector<Node>& nodes, Literal literal) {
  std::vector<uint32_t> gates, inputs, waiting = {literal / 2};
  std::unordered_map<uint32_t, uint32_t> numbers;
  while (!waiting.empty()) {
    const uint32_t node = waiting.back();
    waiting.pop_back();
    if (!numbers.emplace(node, 0).second) continue;
    (nodes[node].kind == kInputNode ? inputs : gates).push_back(node);
    if (nodes[node].kind != kInputNode)
      waiting.insert(waiting.end(), {nodes[node].a / 2, nodes[node].b / 2});
  }
  std::sort(gates.begin(), gates.end());
  std::sort(inputs.begin(), inputs.end(),
            [&](uint32_t a, uint32_t b) { return nodes[a].a < nodes[b].a; });
  Excerpt found = {{nodes[0]}, {}};
  for (const uint32_t node : inputs) {
    numbers[node] = found.nodes.size();
    found.nodes.push_back({kInputNode, static_cast<uint32_t>(found.inputs.size()), 0});
    found.inputs.push_back(nodes[node].a);
  }
  const auto moved = [&](Literal operand) { return 2 * numbers[operand / 2] + (operand & 1); };
  for (const uint32_t node : gates) {
    numbers[node] = found.nodes.size();
    found.nodes.push_back({nodes[node].kind, moved(nodes[node].a), moved(nodes[node].b)});
  }
  return found;
}

}  // namespace leaklab

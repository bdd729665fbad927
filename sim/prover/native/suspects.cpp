#include "sim/prover/native/suspects.h"

#include <algorithm>
#include <functional>
#include <random>

namespace leaklab::prover {
namespace {

using Set = std::vector<uint32_t>;

constexpr size_t kSpareTrials = 40;  // so that bits are seldom dependent by chance
constexpr size_t kMostWork = size_t{1} << 31;

// How the members of some sets change with the random bits alone, and with the secrets alone.
class Changes {
 public:
  Changes(const std::vector<Node>& nodes, const std::vector<const Set*>& sets, size_t words)
      : words_(words), place_of_(nodes.size()) {
    Set members;
    uint32_t end = 0;
    for (const Set* set : sets) {
      for (const uint32_t node : *set) {
        if (place_of_[node]) continue;
        members.push_back(node);
        place_of_[node] = static_cast<uint32_t>(members.size());
        end = std::max(end, node + 1);
      }
    }
    rows_.resize(members.size() * (words + 1));
    std::mt19937_64 generator;
    std::vector<std::array<uint64_t, 2>> runs(end);
    for (size_t word = 0; word <= words; word++) {
      for (uint32_t number = 1; number < end; number++) {
        const Node& node = nodes[number];
        if (node.kind == kInputNode) {
          const bool differs = word == words ? node.a == kSecret : !is_given(node);
          runs[number][0] = generator();
          runs[number][1] = differs ? generator() : runs[number][0];
          continue;
        }
        for (size_t run = 0; run < 2; run++) {
          const auto of = [&](Literal one) { return runs[one / 2][run] ^ -uint64_t{one & 1}; };
          runs[number][run] = node.kind == kAndNode   ? of(node.a) & of(node.b)
                              : node.kind == kXorNode ? of(node.a) ^ of(node.b)
                                                      : of(node.a);
        }
      }
      for (size_t i = 0; i < members.size(); i++) {
        rows_[i * (words + 1) + word] = runs[members[i]][0] ^ runs[members[i]][1];
      }
    }
  }

  const uint64_t* by_masks(uint32_t node) const {
    return &rows_[(place_of_[node] - 1) * (words_ + 1)];
  }
  uint64_t by_secrets(uint32_t node) const { return by_masks(node)[words_]; }

 private:
  size_t words_;
  std::vector<uint32_t> place_of_;
  std::vector<uint64_t> rows_;
};

// The newest such, as that is the likeliest to be what made this set worth a look.
Set one_or_two(const Changes& changes, const Set& set) {
  size_t size = 4;
  while (size < 2 * set.size()) size *= 2;
  Set table(size);
  for (auto node = set.rbegin(); node != set.rend(); ++node) {
    const uint64_t by_masks = *changes.by_masks(*node);
    if (!by_masks && changes.by_secrets(*node)) return {*node};
    size_t at = by_masks % size;
    while (table[at] && *changes.by_masks(table[at]) != by_masks) at = (at + 1) % size;
    if (!table[at]) table[at] = *node;
    if (changes.by_secrets(table[at]) != changes.by_secrets(*node)) return {*node, table[at]};
  }
  return {};
}

size_t words_for(const Set& set) { return (set.size() + kSpareTrials) / 64 + 1; }

// Gaussian elimination. A row has the changes by masks, then by secrets, then the members in it.
Set any_number(const Changes& changes, const Set& set) {
  const size_t words = words_for(set), width = 2 * words + 1;
  std::vector<uint64_t> rows(set.size() * width);
  std::vector<const uint64_t*> pivots(64 * words);
  for (size_t i = set.size(); i-- > 0;) {
    uint64_t* row = &rows[i * width];
    std::copy_n(changes.by_masks(set[i]), words, row);
    row[words] = changes.by_secrets(set[i]);
    row[words + 1 + i / 64] = uint64_t{1} << i % 64;
    size_t word = 0;
    while (word < words) {
      if (!row[word]) {
        word++;
      } else if (const uint64_t*& pivot = pivots[64 * word + __builtin_ctzll(row[word])]; pivot) {
        std::transform(row + word, row + width, pivot + word, row + word, std::bit_xor());
      } else {
        pivot = row;
        break;
      }
    }
    if (word < words || !row[words]) continue;
    Set found;
    for (size_t j = i; j < set.size(); j++) {
      if (row[words + 1 + j / 64] >> j % 64 & 1) found.push_back(set[j]);
    }
    return found;
  }
  return {};
}

}  // namespace

std::vector<Set> suspects_in(const std::vector<Node>& nodes, const std::vector<Set>& sets) {
  std::vector<const Set*> chosen;
  for (const Set& set : sets) chosen.push_back(&set);
  std::vector<Set> found;
  {
    const Changes changes(nodes, chosen, 1);
    for (const Set& set : sets) found.push_back(one_or_two(changes, set));
  }

  const auto cost = [](const Set& set) { return set.size() * set.size() * words_for(set); };
  size_t work = 0, words = 0, passed = 0;
  for (size_t i = 0; i < sets.size(); i++) work += found[i].empty() ? cost(sets[i]) : 0;
  chosen.clear();
  for (size_t i = 0; i < sets.size(); i++) {
    if (!found[i].empty() || passed++ % (work / kMostWork + 1)) continue;
    chosen.push_back(&sets[i]);
    words = std::max(words, words_for(sets[i]));
  }
  const Changes changes(nodes, chosen, words);
  for (const Set* set : chosen) found[set - sets.data()] = any_number(changes, *set);
  return found;
}

}  // namespace leaklab::prover

#include "sim/prover/native/masked_words.h"

#include <numeric>
#include <unordered_set>

namespace leaklab::prover {
namespace {

// Two residues below 12,289 and an addition, or two below 3,329 and a multiplication.
constexpr double kCostliest = 4e9, kMostWork = 2e10;
constexpr size_t kMostValues = size_t{1} << kWidestListed;
constexpr size_t kSearchPerMask = 200'000, kFewInputs = 8;
enum Question : uint64_t { kSatisfying, kReachable, kDistribution };

Variables variables_of(const std::vector<Literal>& bits) {
  Variables variables;
  for (const Literal bit : bits) variables.push_back(bit / 2);
  return variables;
}

std::vector<Literal> literals_of(const Variables& variables) {
  std::vector<Literal> bits;
  for (const Variable variable : variables) bits.push_back(2 * variable);
  return bits;
}

}  // namespace

MaskedWords::MaskedWords(Translation& circuit)
    : circuit_(circuit),
      algebra_(circuit.algebra()),
      cones_(algebra_),
      stored_(algebra_.size()),
      masked_(circuit.masks().size() + 1) {
  for (uint32_t node = 0; node < circuit.nodes(); node++) {
    if (circuit.is_stored(node)) stored_[circuit.literal(2 * node) / 2] = true;
  }
  std::vector<std::set<Variables>> candidates(masked_.size());
  for (const Literals& word : circuit.words()) {
    std::map<uint32_t, Variables> parts;
    for (const Variable variable : variables_of(translated(word))) {
      const Facts& facts = algebra_.facts(variable);
      if (facts.level != 0 && !facts.masked) parts[facts.level].push_back(variable);
    }
    for (auto& [level, part] : parts) {
      keep_distinct(part);
      std::reverse(part.begin(), part.end());  // so that the set has the oldest words first
      if (part.size() > 1 && part.size() <= kWidestWord) candidates[level].insert(part);
    }
  }
  for (uint32_t level = 1; level < masked_.size(); level++) {
    const Mask& mask = circuit.masks()[level - 1];
    add_mask(mask, level);
    const size_t end = mask.shares.empty() ? cones_.work() + kSearchPerMask : 0;
    for (const Variables& bits : candidates[level]) {
      if (cones_.work() < end) try_word(bits, level);
    }
  }
}

bool MaskedWords::is_atom(Variable variable) const {
  const Facts& facts = algebra_.facts(variable);
  if (algebra_.is_input(variable) || (facts.level != 0 && is_in_word(variable))) return true;
  const bool is_stored = variable < stored_.size() && stored_[variable];
  return is_stored && (facts.masked || (facts.rank == 0 && facts.level == 0));
}

MaskedWords::Literals MaskedWords::translated(const Literals& of_nodes) const {
  Literals bits;
  for (const Literal one : of_nodes) bits.push_back(circuit_.literal(one));
  return bits;
}

const Values* MaskedWords::all_values(size_t bits) {
  if (bits > kWidestListed) return nullptr;
  if (!all_values_[bits]) {
    Values values(size_t{1} << bits);
    std::iota(values.begin(), values.end(), 0);
    all_values_[bits] = keep(std::move(values));
  }
  return all_values_[bits];
}

void MaskedWords::know(Word word) {
  for (const Literal bit : word.bits) {
    if (!is_constant(bit)) word_of_[bit / 2] = known_.size();
  }
  known_.push_back(std::move(word));
}

template <typename Find>
const Values* MaskedWords::remembered(const Enumeration& enumeration, uint64_t question,
                                      Find find) {
  if (enumeration.cost() > kCostliest) return nullptr;
  Shape shape = enumeration.shape();
  shape.push_back(question);
  if (const auto known = answers_.find(shape); known != answers_.end()) return known->second;
  return work_ > kMostWork ? nullptr : answers_[shape] = find();
}

const Values* MaskedWords::values_of(const Draw& draw) {
  const Word bits = {translated(draw.bits), all_values(draw.bits.size())};
  const Literal condition = circuit_.literal(draw.condition);
  const auto cone = cones_.below({condition / 2}, [&](Variable variable) {
    if (!algebra_.is_input(variable)) return Place::kInner;
    const bool is_own = std::count(bits.bits.begin(), bits.bits.end(), 2 * variable);
    return is_own ? Place::kLeaf : Place::kBarred;
  });
  if (!cone || !bits.values) return nullptr;
  const Enumeration enumeration(algebra_, *cone, {bits}, rows_of({condition}));
  return remembered(enumeration, kSatisfying, [&] {
    Values satisfying;
    enumeration.run([&](const Values& holds) {
      for (size_t value = 0; value < holds.size(); value++) {
        if (holds[value]) satisfying.push_back(value);
      }
      return true;
    });
    return satisfying.empty() ? nullptr : keep(std::move(satisfying));
  });
}

// All shares of a word but any one are masked, and all take the values of the second.
void MaskedWords::add_mask(const Mask& mask, uint32_t level) {
  Word drawn;
  for (const Draw& draw : mask.draws) {
    const Word word = {translated(draw.bits), values_of(draw)};
    for (const Literal bit : word.bits) draw_of_[bit / 2] = known_.size();
    know(word);
    drawn.bits.insert(drawn.bits.end(), word.bits.begin(), word.bits.end());
    drawn.values = mask.draws.size() == 1 ? word.values : nullptr;
  }
  masked_[level].push_back(drawn);
  if (mask.shares.size() < 2) return;

  const Literals second = translated(mask.shares[1]);
  const auto cone = cones_.below(variables_of(second), [&](Variable variable) {
    return algebra_.is_input(variable) ? Place::kLeaf : Place::kInner;
  });
  const Values* values = nullptr;
  if (const auto words = cone ? words_with(cone->leaves, true) : std::nullopt) {
    values = one_distribution(Enumeration(algebra_, *cone, *words, rows_of(second)));
  }
  for (const Literals& missing : mask.shares) {
    know({translated(missing), values});
    Literals others;
    for (const Literals& share : mask.shares) {
      if (&share != &missing) others.insert(others.end(), share.begin(), share.end());
    }
    masked_[level].push_back({translated(others)});
  }
}

template <typename IsLeaf>
std::optional<Cone> MaskedWords::beside(const Word& masked, uint32_t level, const Variables& roots,
                                        IsLeaf is_leaf) {
  Variables own = variables_of(masked.bits);
  keep_distinct(own);
  const auto oldest = std::upper_bound(own.begin(), own.end(), 0);
  return cones_.below(roots, [&](Variable variable) {
    const uint32_t own_level = algebra_.facts(variable).level;
    if (own_level < level) return is_leaf(variable) ? Place::kLeaf : Place::kInner;
    if (own_level == level && std::binary_search(oldest, own.end(), variable)) return Place::kLeaf;
    const bool is_past = algebra_.is_input(variable) || oldest == own.end() || variable < *oldest;
    return is_past ? Place::kBarred : Place::kInner;
  });
}

std::optional<Cone> MaskedWords::beside(const Word& masked, uint32_t level,
                                        const Variables& roots) {
  return beside(masked, level, roots, [&](Variable variable) { return is_atom(variable); });
}

std::optional<std::vector<Word>> MaskedWords::words_with(const Variables& variables,
                                                         bool of_draws) {
  const auto& places = of_draws ? draw_of_ : word_of_;
  std::vector<size_t> taken;
  std::vector<Word> words(1);
  for (const Variable variable : variables) {
    const auto place = places.find(variable);
    if (place == places.end()) {
      words[0].bits.push_back(2 * variable);
    } else if (!std::count(taken.begin(), taken.end(), place->second)) {
      taken.push_back(place->second);
      words.push_back(known_[place->second]);
    }
  }
  words[0].values = all_values(words[0].bits.size());
  if (std::any_of(words.begin(), words.end(), [](const Word& word) { return !word.values; })) {
    return {};
  }
  std::stable_sort(words.begin(), words.end(), [](const Word& a, const Word& b) {
    return a.values->size() > b.values->size();
  });
  return words;
}

// It may list too many, since it takes the words below as unrelated.
const Values* MaskedWords::reachable(const Variables& bits) {
  size_t inputs = 0;
  auto cone = cones_.below(bits, [&](Variable variable) {
    if (is_in_word(variable)) return Place::kLeaf;
    if (!algebra_.is_input(variable)) return Place::kInner;
    return ++inputs > kFewInputs ? Place::kBarred : Place::kLeaf;
  });
  const auto to_atoms = [&](Variable one) { return is_atom(one) ? Place::kLeaf : Place::kInner; };
  if (!cone) cone = cones_.below(bits, to_atoms);
  const auto words = cone ? words_with(cone->leaves, false) : std::nullopt;
  if (!words) return all_values(bits.size());
  const Enumeration enumeration(algebra_, *cone, *words, rows_of(literals_of(bits)));
  const Values* listed = remembered(enumeration, kReachable, [&]() -> const Values* {
    std::unordered_set<uint64_t> seen;
    const bool are_few = enumeration.run([&](const Values& found) {
      work_ += enumeration.cost_of_one();
      for (const uint64_t value : found) seen.insert(value);
      return seen.size() <= kMostValues;
    });
    if (!are_few) return nullptr;
    Values values(seen.begin(), seen.end());
    std::sort(values.begin(), values.end());
    return keep(std::move(values));
  });
  return listed ? listed : all_values(bits.size());
}

// Over the first word's values, if it is the same for all values of the others.
const Values* MaskedWords::one_distribution(const Enumeration& enumeration) {
  return remembered(enumeration, kDistribution, [&]() -> const Values* {
    Values first;
    std::unordered_map<uint64_t, size_t> places;
    std::vector<uint32_t> counts, left;
    const bool is_one = enumeration.run([&](const Values& found) {
      work_ += enumeration.cost_of_one();
      if (first.empty()) {
        for (const uint64_t value : first = found) {
          const size_t place = places.try_emplace(value, places.size()).first->second;
          counts.resize(places.size());
          counts[place]++;
        }
      }
      left = counts;
      return std::all_of(found.begin(), found.end(), [&](uint64_t value) {
        const auto place = places.find(value);
        return place != places.end() && left[place->second]-- != 0;
      });
    });
    std::sort(first.begin(), first.end());
    return is_one ? keep(std::move(first)) : nullptr;
  });
}

void MaskedWords::try_word(const Variables& bits, uint32_t level) {
  if (std::all_of(bits.begin(), bits.end(), [&](Variable one) { return is_in_word(one); })) return;
  const auto is_stored = [&](Variable one) { return algebra_.is_input(one) || stored_[one]; };
  std::vector<Word>& masked = masked_[level];
  for (auto source = masked.rbegin(); source != masked.rend(); ++source) {
    const auto cone = source->values ? beside(*source, level, bits, is_stored) : std::nullopt;
    if (!cone) continue;
    Variables lower;
    std::copy_if(cone->leaves.begin(), cone->leaves.end(), std::back_inserter(lower),
                 [&](Variable leaf) { return algebra_.facts(leaf).level < level; });
    // A function of a masked word alone needs no rule of its own.
    if (lower.empty() || lower.size() > kWidestWord) return;
    const Word others = {literals_of(lower), reachable(lower)};
    if (!others.values) return;
    Word word = {literals_of(bits)};
    word.values =
        one_distribution(Enumeration(algebra_, *cone, {*source, others}, rows_of(word.bits)));
    if (word.values) know(word), masked.push_back(word);
    return;
  }
}

}  // namespace leaklab::prover

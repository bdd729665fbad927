// Whether a few sampled values, seen together, depend on the secrets. See values.py.
#include <nanobind/stl/vector.h>

#include <array>

#include "native/bindings.h"

namespace leaklab {
namespace {

constexpr size_t kBits = 32, kClasses = 8, kWordsPerClass = 8, kWords = kClasses * kWordsPerClass;
constexpr size_t kCallsPerClass = 64 * kWordsPerClass, kMostValues = 7;

using Planes = Array<const uint64_t, 2>;
using Plane = std::array<uint64_t, kWords>;

#ifdef LEAKLAB_X86
__attribute__((target("popcnt")))
#endif
double chi_squared(const Plane& plane) {
  int total = 0, squares = 0;
  for (size_t group = 0; group < kClasses; group++) {
    int ones = 0;
    for (size_t i = 0; i < kWordsPerClass; i++) {
      ones += __builtin_popcountll(plane[group * kWordsPerClass + i]);
    }
    total += ones, squares += ones * ones;
  }
  const double mean = static_cast<double>(total) / kClasses;
  return (squares - total * mean) / (mean * (1 - mean / kCallsPerClass) + 0.5);
}

// The parities of a few bits determine their joint distribution.
bool has_biased_parity(const std::vector<Planes>& values, double one_bit, double all_bits) {
  std::vector<double> sums(size_t{1} << values.size());
  for (size_t bit = 0; bit < kBits; bit++) {
    Plane parity = {};
    for (size_t turn = 1; turn < sums.size(); turn++) {
      const uint64_t* plane = values[__builtin_ctzll(turn)].data() + bit * kWords;
      for (size_t i = 0; i < kWords; i++) parity[i] ^= plane[i];
      const size_t chosen = turn ^ turn >> 1;
      if (!(chosen & (chosen - 1))) continue;  // one value alone is no meeting
      const double spread = chi_squared(parity);
      if (spread > one_bit || (sums[turn] += spread) > all_bits) return true;
    }
  }
  return false;
}

// By elimination on 64 calls of each class: is an XOR of any bits a function of the secrets?
bool has_unmasked_sum(const std::vector<Planes>& values) {
  struct Row {
    std::array<uint64_t, kClasses> varying;  // against each class's first call
    uint8_t firsts;
    size_t pivot;
  };
  std::vector<Row> basis;
  for (const Planes& value : values) {
    for (size_t bit = 0; bit < kBits; bit++) {
      Row row = {};
      for (size_t group = 0; group < kClasses; group++) {
        const uint64_t calls = value.data()[bit * kWords + group * kWordsPerClass];
        row.varying[group] = calls ^ -(calls & 1);
        row.firsts |= (calls & 1) << group;
      }
      for (const Row& other : basis) {
        const uint64_t has_pivot = -(row.varying[other.pivot / 64] >> other.pivot % 64 & 1);
        for (size_t i = 0; i < kClasses; i++) row.varying[i] ^= other.varying[i] & has_pivot;
        row.firsts ^= other.firsts & has_pivot;
      }
      size_t group = 0;
      while (group < kClasses && !row.varying[group]) group++;
      if (group < kClasses) {
        row.pivot = 64 * group + __builtin_ctzll(row.varying[group]);
        basis.push_back(row);
      } else if (row.firsts != 0 && row.firsts != 0xff) {
        return true;
      }
    }
  }
  return false;
}

bool jointly_dependent(const std::vector<Planes>& values, bool as_words, double one_bit,
                       double all_bits) {
  require(values.size() <= kMostValues, "too many values");
  for (const Planes& value : values) {
    require(value.shape(0) == kBits && value.shape(1) == kWords, "a value has the wrong shape");
  }
  return (as_words && has_unmasked_sum(values)) || has_biased_parity(values, one_bit, all_bits);
}

}  // namespace

void bind_emulation(nb::module_& module) { module.def("jointly_dependent", &jointly_dependent); }

}  // namespace leaklab

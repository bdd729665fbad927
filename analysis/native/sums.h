// Exact sums and sums of squares of integer samples, for each group of traces.
#pragma once

#include "native/vector.h"

namespace leaklab::LEAKLAB_PATH {

struct RowSums {
  uint64_t sum, squares;
};

// A block of bytes fits 32-bit sums, which the compiler turns into multiply-add instructions.
inline RowSums sum_row(const uint8_t* row, const uint8_t* mask, size_t traces) {
  uint32_t sum = 0;
  int32_t squares = 0;
  for (size_t i = 0; i < traces; i++) {
    const uint8_t kept = row[i] & mask[i];
    const int16_t value = kept;
    sum += kept;
    squares += value * value;
  }
  return {sum, static_cast<uint64_t>(squares)};
}

inline RowSums sum_row(const uint16_t* row, const uint16_t* mask, size_t traces) {
  uint32_t sum = 0;
  uint64_t squares = 0;
  for (size_t i = 0; i < traces; i++) {
    const uint32_t value = row[i] & mask[i];
    sum += value;
    squares += value * value;
  }
  return {sum, squares};
}

template <typename Sample>
inline void add_sums_of(const SumJob& job) {
  // Groups are taken a few at a time, so that a row is read from memory once for all of them.
  constexpr size_t kGroupsPerPass = 8;
  bool done[256] = {};
  for (size_t next = 0; next < job.traces;) {
    alignas(kPlaneBytes) Sample masks[kGroupsPerPass][kBlockTraces];
    size_t groups[kGroupsPerPass];
    size_t found = 0;
    for (; next < job.traces && found < kGroupsPerPass; next++) {
      const uint8_t group = job.groups[next];
      if (done[group]) continue;
      done[group] = true;
      for (size_t i = 0; i < job.traces; i++) masks[found][i] = -Sample{job.groups[i] == group};
      groups[found++] = group;
    }
    for (size_t r = 0; r < job.rows; r++) {
      const Sample* row = static_cast<const Sample*>(job.samples) + r * job.sample_stride;
      for (size_t g = 0; g < found; g++) {
        const RowSums sums = sum_row(row, masks[g], job.traces);
        job.sums[groups[g] * job.sum_stride + r] += sums.sum;
        job.squares[groups[g] * job.sum_stride + r] += sums.squares;
      }
    }
  }
}

inline void add_sums(const SumJob& job) {
  job.wide ? add_sums_of<uint16_t>(job) : add_sums_of<uint8_t>(job);
}

}  // namespace leaklab::LEAKLAB_PATH

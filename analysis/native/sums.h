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

// The usual simulated row: a whole block of bytes in two groups, all within 32 of the first.
// Measured from just below them they have six bits, and their squares add up in 16-bit lanes.
// Returns false if the row is not of that kind.
inline bool sum_narrow_row([[maybe_unused]] const uint8_t* row,
                           [[maybe_unused]] const uint8_t* mask,
                           [[maybe_unused]] uint64_t masked_count,
                           [[maybe_unused]] RowSums (&sums)[2]) {
#ifdef __AVX2__
  const uint8_t origin = row[0] < 32 ? 0 : row[0] > 224 ? 192 : row[0] - 32;
  const __m256i zero = _mm256_setzero_si256();
  const auto vector_at = [](const uint8_t* bytes) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  };
  // Index 0 is the masked group, and 1 the whole row.
  __m256i any_bits = zero, totals[2] = {zero, zero}, squares[2] = {zero, zero};
#pragma GCC unroll 4
  for (size_t quarter = 0; quarter < kBlockTraces; quarter += 128) {
    __m256i bytes[2] = {zero, zero}, pairs[2] = {zero, zero};
#pragma GCC unroll 4
    for (size_t i = quarter; i < quarter + 128; i += 32) {
      const __m256i all = _mm256_sub_epi8(vector_at(row + i), _mm256_set1_epi8(origin));
      const __m256i values[2] = {all & vector_at(mask + i), all};
      any_bits |= all;
      for (int g = 0; g < 2; g++) {
        bytes[g] = _mm256_add_epi8(bytes[g], values[g]);
        pairs[g] = _mm256_add_epi16(pairs[g], _mm256_maddubs_epi16(values[g], values[g]));
      }
      asm(""
          : "+x"(any_bits), "+x"(pairs[0]), "+x"(pairs[1]));  // or the compiler reorders and spills
    }
    for (int g = 0; g < 2; g++) {
      totals[g] = _mm256_add_epi32(totals[g], _mm256_sad_epu8(bytes[g], zero));
      squares[g] = _mm256_add_epi32(squares[g], _mm256_madd_epi16(pairs[g], _mm256_set1_epi16(1)));
    }
  }
  if (!_mm256_testz_si256(any_bits, _mm256_set1_epi8(-64))) return false;

  const __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(totals[0], totals[1]),
                                           _mm256_hadd_epi32(squares[0], squares[1]));
  uint32_t four[4];
  _mm_storeu_si128(
      reinterpret_cast<__m128i*>(four),
      _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1)));
  const auto from_zero = [origin](uint64_t count, uint64_t sum, uint64_t sum_of_squares) {
    return RowSums{sum + count * origin, sum_of_squares + (2 * sum + count * origin) * origin};
  };
  sums[0] = from_zero(masked_count, four[0], four[2]);
  sums[1] = from_zero(kBlockTraces - masked_count, four[1] - four[0], four[3] - four[2]);
  return true;
#else
  return false;
#endif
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
    size_t in_first_group = 0;
    for (size_t i = 0; i < job.traces; i++) in_first_group += masks[0][i] & 1;
    [[maybe_unused]] const bool two_groups =
        job.traces == kBlockTraces && groups[0] == job.groups[0] && found == 2;

    for (size_t r = 0; r < job.rows; r++) {
      const Sample* row = static_cast<const Sample*>(job.samples) + r * job.sample_stride;
      const auto add = [&](size_t g, const RowSums& sums) {
        job.sums[groups[g] * job.sum_stride + r] += sums.sum;
        job.squares[groups[g] * job.sum_stride + r] += sums.squares;
      };
      prefetch_block<0>(row + 4 * job.sample_stride);
      if constexpr (sizeof(Sample) == 1) {
        if (RowSums both[2]; two_groups && sum_narrow_row(row, masks[0], in_first_group, both)) {
          add(0, both[0]), add(1, both[1]);
          continue;
        }
      }
      for (size_t g = 0; g < found; g++) add(g, sum_row(row, masks[g], job.traces));
    }
  }
}

inline void add_sums(const SumJob& job) {
  job.wide ? add_sums_of<uint16_t>(job) : add_sums_of<uint8_t>(job);
}

}  // namespace leaklab::LEAKLAB_PATH

// Sums of the powers of integer samples that come as a row for each sample, by group of traces.
#pragma once

#include "analysis/native/narrow_row.h"
#include "native/vector.h"

namespace leaklab::LEAKLAB_PATH {

constexpr size_t kSumsAhead = 16;

struct RowSums {
  uint64_t sum, squares;
};

// The sums of values that were measured from `origin`. They wrap around, and so stay exact.
inline RowSums from_zero(uint64_t origin, uint64_t count, uint64_t sum, uint64_t squares) {
  return {sum + count * origin, squares + (2 * sum + count * origin) * origin};
}

// A block of bytes fits 32-bit sums, which the compiler turns into multiply-add instructions.
inline RowSums sum_row(const uint8_t* row, const Group& group) {
  uint32_t sum = 0;
  int32_t squares = 0;
  for (size_t i = 0; i < kBlockTraces; i++) {
    const uint8_t kept = row[i] & group.bytes[i];
    const int16_t value = kept;
    sum += kept;
    squares += value * value;
  }
  return {sum, static_cast<uint64_t>(squares)};
}

inline RowSums sum_row(const uint16_t* row, const Group& group) {
  uint32_t sum = 0;
  uint64_t squares = 0;
  for (size_t i = 0; i < kBlockTraces; i++) {
    const uint32_t value = row[i] & group.words[i];
    sum += value;
    squares += value * value;
  }
  return {sum, squares};
}

#ifdef __AVX2__
inline __m256i vector_at(const void* at) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(at));
}
inline __m256i words_at(const uint16_t* at) { return vector_at(at); }
inline __m256i words_at(const uint8_t* at) {
  return _mm256_cvtepu8_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(at)));
}

// The sum of each argument's eight lanes.
inline __m128i lane_totals(__m256i a, __m256i b, __m256i c, __m256i d) {
  const __m256i halves = _mm256_hadd_epi32(_mm256_hadd_epi32(a, b), _mm256_hadd_epi32(c, d));
  return _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

// Exact sums of the powers of a group's distances from `origin`, with 16-bit multiplications.
// Returns false if the distances are too large for that.
template <int kPowers, typename Sample>
inline bool sum_small_powers(const Sample* row, const Group& group, uint16_t origin,
                             int64_t (&sums)[kPowers]) {
  static_assert(kPowers <= 6);
  const __m256i zero = _mm256_setzero_si256(), one = _mm256_set1_epi16(1);
  __m256i lanes[8] = {}, furthest = zero, any_bits = _mm256_set1_epi16(origin);
  const auto add = [&](int power, __m256i a, __m256i b) {
    lanes[power - 1] = _mm256_add_epi32(lanes[power - 1], _mm256_madd_epi16(a, b));
  };
#pragma GCC unroll 2
  for (size_t i = 0; i < kBlockTraces; i += 16) {
    const __m256i values = words_at(row + i);
    if constexpr (sizeof(Sample) > 1) any_bits |= values;
    const __m256i d =
        _mm256_sub_epi16(values, _mm256_set1_epi16(origin)) & words_at(group.words + i);
    furthest = _mm256_max_epu16(furthest, _mm256_abs_epi16(d));
    lanes[0] = _mm256_add_epi16(lanes[0], d);
    add(2, d, d);
    if constexpr (kPowers > 2) {
      const __m256i square = _mm256_mullo_epi16(d, d);
      add(3, square, d), add(4, square, square);
      if constexpr (kPowers > 4) {
        const __m256i cube = _mm256_mullo_epi16(square, d);
        add(5, cube, square), add(6, cube, cube);
      }
    }
  }
  if (!_mm256_testz_si256(any_bits, _mm256_set1_epi16(INT16_MIN))) return false;
  const __m128i half =
      _mm_max_epu16(_mm256_castsi256_si128(furthest), _mm256_extracti128_si256(furthest, 1));
  const int64_t reach = 0xffff & ~_mm_cvtsi128_si32(_mm_minpos_epu16(~half));
  // So far that a sum of 32 distances, a square or a cube still has 15 bits.
  if (reach > (kPowers == 2 ? 1023 : kPowers == 4 ? 181 : 31)) return false;

  int32_t low[4];
  _mm_storeu_si128(reinterpret_cast<__m128i*>(low),
                   lane_totals(_mm256_madd_epi16(lanes[0], one), lanes[1], lanes[2], lanes[3]));
  for (int p = 0; p < kPowers && p < 4; p++) sums[p] = low[p];
  if constexpr (kPowers == 4) return reach * reach * sums[1] <= INT32_MAX;
  if constexpr (kPowers == 6) {
    // The highest powers fit a lane far more often than their total does.
    const __m256i limit = _mm256_set1_epi32(INT32_MAX / (reach * reach + 1));
    if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(lanes[3], limit))) return false;
    const __m256i mask = _mm256_set1_epi32(0xffff);
    int32_t parts[4];
    _mm_storeu_si128(reinterpret_cast<__m128i*>(parts),
                     lane_totals(lanes[4] & mask, _mm256_srai_epi32(lanes[4], 16), lanes[5] & mask,
                                 _mm256_srai_epi32(lanes[5], 16)));
    for (int p = 0; p < 2; p++) sums[4 + p] = parts[2 * p] + parts[2 * p + 1] * int64_t{65536};
  }
  return true;
}
#else
template <int kPowers, typename Sample>
inline bool sum_small_powers(const Sample*, const Group&, uint16_t, int64_t (&)[kPowers]) {
  return false;
}
#endif

template <typename Sample>
inline void add_sums_of(const Rows& rows, const SumJob& job) {
  const Group *const groups = job.groups, *const end = groups + job.group_count;
  for (size_t r = 0; r < rows.count; r++) {
    const Sample* row = static_cast<const Sample*>(rows.data) + r * rows.stride;
    const auto add = [&](const Group& group, const RowSums& sums) {
      const size_t at = group.number * job.samples + rows.first + r;
      __builtin_prefetch(job.sums + at + kSumsAhead),
          __builtin_prefetch(job.squares + at + kSumsAhead);
      job.sums[at] += sums.sum;
      job.squares[at] += sums.squares;
    };
    if (NarrowRow narrow; narrow.takes(row)) {
      for (const Group* group = groups; group != end; group++) {
        const uint64_t both = narrow.sum_and_squares(*group);
        add(*group, from_zero(narrow.origin(), group->count, both & UINT32_MAX, both >> 32));
      }
      continue;
    }
    for (const Group* group = groups; group != end; group++) {
      const Sample origin = row[group->first];
      if (int64_t sums[2]; sizeof(Sample) > 1 && sum_small_powers(row, *group, origin, sums)) {
        add(*group, from_zero(origin, group->count, sums[0], sums[1]));
      } else {
        add(*group, sum_row(row, *group));
      }
    }
  }
}

inline void add_sums(const Rows& rows, const SumJob& job) {
  rows.wide ? add_sums_of<uint16_t>(rows, job) : add_sums_of<uint8_t>(rows, job);
}

}  // namespace leaklab::LEAKLAB_PATH

// Sums of the powers of integer samples that come as a row for each sample, by group of traces.
#pragma once

#include "analysis/native/narrow_rows.h"
#include "analysis/native/small_powers.h"

namespace leaklab::LEAKLAB_PATH {

constexpr size_t kSumsAhead = 16;

struct RowSums {
  uint64_t sum, squares;
};

// Four rows at a time. Where `add_four` returns false, and for the last few, they go one by one.
template <typename Sample, typename AddFour, typename AddOne>
inline void for_rows(const Rows& rows, AddFour add_four, AddOne add_one) {
  const Sample* const data = static_cast<const Sample*>(rows.data);
  for (size_t r = 0; r < rows.count;) {
    const size_t end = r + 4 < rows.count ? r + 4 : rows.count;
    if (end - r == 4 && add_four(data + r * rows.stride, rows.first + r)) r = end;
    for (; r < end; r++) add_one(data + r * rows.stride, rows.first + r);
  }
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

// For values that were measured from `origins`. The sums wrap around, and so stay exact.
template <size_t kRows>
inline void add_sums_from(const FourLongs& origins, const FourLongs& sums, const FourLongs& squares,
                          const Group& group, size_t sample, const SumJob& job) {
  const size_t at = group.number * job.samples + sample;
  __builtin_prefetch(job.sums + at + kSumsAhead), __builtin_prefetch(job.squares + at + kSumsAhead);
  const FourLongs from_zero = sums + group.count * origins;
  add_to<kRows>(job.sums + at, from_zero);
  add_to<kRows>(job.squares + at, squares + (sums + from_zero) * origins);
}

template <size_t kRows, typename Sample>
inline bool add_narrow_sums([[maybe_unused]] const Sample* rows, [[maybe_unused]] size_t stride,
                            [[maybe_unused]] size_t sample, [[maybe_unused]] const SumJob& job) {
#ifdef __AVX2__
  if (NarrowRows<kRows, Sample> narrow; narrow.take(rows, stride)) {
    for (const Group* group = job.groups; group != job.groups + job.group_count; group++) {
      FourLongs sums, squares;
      narrow.sum(*group, sums, squares);
      add_sums_from<kRows>(narrow.origins(), sums, squares, *group, sample, job);
    }
    return true;
  }
#endif
  return false;
}

template <typename Sample>
inline void add_any_sums(const Sample* row, const Group& group, size_t sample, const SumJob& job) {
  const auto add = [&](uint64_t origin, uint64_t sum, uint64_t squares) {
    add_sums_from<1>(FourLongs{origin}, FourLongs{sum}, FourLongs{squares}, group, sample, job);
  };
#ifdef __AVX2__
  const double origin = row[group.first];
  if (FourDoubles sums[2];
      sizeof(Sample) > 1 && sum_small_powers<2, 1>(row, 0, group, &origin, sums)) {
    return add(row[group.first], static_cast<int64_t>(sums[0][0]), sums[1][0]);
  }
#endif
  const RowSums sums = sum_row(row, group);
  add(0, sums.sum, sums.squares);
}

template <typename Sample>
inline void add_sums_of(const Rows& rows, const SumJob& job) {
  for_rows<Sample>(
      rows,
      [&](const Sample* four, size_t sample) {
        return add_narrow_sums<4>(four, rows.stride, sample, job);
      },
      [&](const Sample* row, size_t sample) {
        if (add_narrow_sums<1>(row, 0, sample, job)) return;
        for (size_t k = 0; k < job.group_count; k++) add_any_sums(row, job.groups[k], sample, job);
      });
}

inline void add_sums(const Rows& rows, const SumJob& job) {
  rows.wide ? add_sums_of<uint16_t>(rows, job) : add_sums_of<uint8_t>(rows, job);
}

}  // namespace leaklab::LEAKLAB_PATH

// Sums of the powers of samples, and of the products of nearby ones, measured from an origin.
#pragma once

#include "analysis/native/samples.h"

namespace leaklab::LEAKLAB_PATH {

template <int kPowers, typename Value>
inline void add_powers_of(Value value, Value* sums) {
  Value powers[kPowers + 1];
  powers[1] = value;
#pragma GCC unroll 8
  for (int p = 2; p <= kPowers; p++) powers[p] = powers[p / 2] * powers[p - p / 2];
#pragma GCC unroll 8
  for (int p = 0; p < kPowers; p++) sums[p] += powers[p + 1];
}

// Several rows share one load and store of the sums.
template <int kPowers, int kRows, typename Sample>
inline void add_rows(const Sample* data, const Selection& from, size_t first, double* sums) {
  const size_t samples = from.matrix.samples;
  const double* origins = from.origin;
  const Sample* rows[kRows];
  for (int r = 0; r < kRows; r++) rows[r] = data + from.rows[first + r] * from.matrix.stride;

  size_t s = 0;
  for (; s + kLanes <= samples; s += kLanes) {
    const Doubles origin = widen(origins + s);
    Doubles part[kPowers] = {};
#pragma GCC unroll 8
    for (int r = 0; r < kRows; r++) add_powers_of<kPowers>(widen(rows[r] + s) - origin, part);
#pragma GCC unroll 8
    for (int p = 0; p < kPowers; p++) add_to(sums + p * samples + s, part[p]);
  }
  for (; s < samples; s++) {
    double part[kPowers] = {};
    for (int r = 0; r < kRows; r++) add_powers_of<kPowers>(rows[r][s] - origins[s], part);
    for (int p = 0; p < kPowers; p++) sums[p * samples + s] += part[p];
  }
}

template <int kPowers>
inline void add_powers_up_to(const Selection& from, double* sums) {
  with_samples(from.matrix, [&](const auto* data) {
    size_t done = 0;
    for (; done + 8 <= from.count; done += 8) add_rows<kPowers, 8>(data, from, done, sums);
    for (; done < from.count; done++) add_rows<kPowers, 1>(data, from, done, sums);
  });
}

// `sums` is (powers, samples), for the powers from 1 to 2, 4, 6 or 8.
inline void add_powers(const Selection& from, size_t powers, double* sums) {
  if (powers == 2) add_powers_up_to<2>(from, sums);
  if (powers == 4) add_powers_up_to<4>(from, sums);
  if (powers == 6) add_powers_up_to<6>(from, sums);
  if (powers == 8) add_powers_up_to<8>(from, sums);
}

// `block` has rows of `window` earlier samples and then kPairColumns of its own.
inline void add_block_of_pairs(const double* block, size_t rows, size_t columns, size_t window,
                               size_t lags, size_t samples, double* first_sums) {
  const size_t width = window + kPairColumns;
  for (size_t s = 0; s < columns; s += kLanes) {
    double* sums = first_sums;
    for (size_t lag = 1; lag <= lags; lag++, sums += 4 * samples) {
      Doubles part[4] = {};
      const double* later = block + window + s;
#pragma GCC unroll 4
      for (size_t r = 0; r < rows; r++, later += width) {
        const Doubles x = widen(later - lag), y = widen(later), xy = x * y;
        part[0] += xy, part[1] += xy * x, part[2] += xy * y, part[3] += xy * xy;
      }
      for (size_t k = 0; k < 4; k++) {
        if (s + kLanes <= columns) {
          add_to(sums + k * samples + s, part[k]);
        } else {
          for (size_t i = 0; s + i < columns; i++) sums[k * samples + s + i] += part[k][i];
        }
      }
    }
  }
}

// `sums` is (window, 4, samples): xy, xxy, xyy and xxyy, where y is the sample and x lies 1, 2, ...
// samples before it. `scratch` is (kPairRows, window + kPairColumns). y runs from `begin` to `end`.
inline void add_pairs(const Selection& from, size_t begin, size_t end, size_t window, double* sums,
                      double* scratch) {
  const size_t samples = from.matrix.samples, width = window + kPairColumns;
  with_samples(from.matrix, [&](const auto* data) {
    for (size_t start = begin; start < end; start += kPairColumns) {
      const size_t columns = smaller(kPairColumns, end - start);
      const size_t lags = smaller(window, start + columns - 1);
      const size_t lowest = start - smaller(start, window);
      for (size_t i = 0; i < kPairRows * width; i++) scratch[i] = 0;
      for (size_t first = 0; first < from.count; first += kPairRows) {
        const size_t rows = smaller(kPairRows, from.count - first);
        for (size_t r = 0; r < rows; r++) {
          const auto* row = data + from.rows[first + r] * from.matrix.stride;
          for (size_t s = lowest; s < start + columns; s++) {
            scratch[r * width + window + s - start] = row[s] - from.origin[s];
          }
        }
        add_block_of_pairs(scratch, rows, columns, window, lags, samples, sums + start);
      }
    }
  });
}

}  // namespace leaklab::LEAKLAB_PATH

// Sums of samples for each value of many one-byte variables, and correlations from those sums.
#pragma once

#include "analysis/native/samples.h"

namespace leaklab::LEAKLAB_PATH {

constexpr size_t kTileVectors = kTile / kLanes;

// Copies one tile of some rows, measured from the origin and padded with zeros, into `packed`.
template <typename Sample>
inline void pack_tile(const Sample* row, size_t stride, size_t rows, size_t columns,
                      const double* origin, float* packed, double* totals) {
  if (columns < kTile) {
    for (size_t r = 0; r < rows; r++, row += stride) {
      for (size_t s = 0; s < kTile; s++) {
        const double value = s < columns ? row[s] - origin[s] : 0;
        packed[r * kTile + s] = static_cast<float>(value);
        totals[s] += value, totals[kTile + s] += value * value;
      }
    }
    return;
  }
  Doubles sums[kTileVectors] = {}, squares[kTileVectors] = {};
  for (size_t r = 0; r < rows; r++, row += stride) {
#pragma GCC unroll 8
    for (size_t v = 0; v < kTileVectors; v++) {
      const Doubles value = widen(row + v * kLanes) - widen(origin + v * kLanes);
      const HalfFloats narrow = __builtin_convertvector(value, HalfFloats);
      __builtin_memcpy(packed + r * kTile + v * kLanes, &narrow, sizeof narrow);
      sums[v] += value, squares[v] += value * value;
    }
  }
  for (size_t v = 0; v < kTileVectors; v++) {
    add_to(totals + v * kLanes, sums[v]);
    add_to(totals + kTile + v * kLanes, squares[v]);
  }
}

// Single precision serves for these few thousand rows, because they are measured from the origin.
inline void add_tile(const float* packed, const uint8_t* labels, size_t rows, double* sums) {
  constexpr size_t kVectors = kTileVectors / 2, kSumsPerLine = 8;
  alignas(64) Floats table[kLabels][kVectors] = {};
  const auto add_row = [&](size_t r) {
    Floats* entry = table[labels[r]];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; v++) {
      entry[v] += read_vector<Floats>(packed + r * kTile + v * 2 * kLanes);
    }
  };
  size_t r = 0;
  for (; r + kSumsPerLine <= rows; r += kSumsPerLine) {
    __builtin_prefetch(sums + r, 1);  // a full run of rows fetches just the sums it ends in
#pragma GCC unroll 8
    for (size_t i = 0; i < kSumsPerLine; i++) add_row(r + i);
  }
  for (; r < rows; r++) add_row(r);
  const float* entries = reinterpret_cast<const float*>(table);
  for (size_t i = 0; i < kLabels * kTile; i += kLanes) add_to(sums + i, widen(entries + i));
}

inline void add_labelled(const LabelJob& job) {
  constexpr size_t kRowsPerPack = 8, kPackColumns = kTile * kTilesPerPack;
  const Matrix& matrix = job.matrix;
  with_samples(matrix, [&](const auto* data) {
    for (size_t start = 0; start < matrix.samples; start += kPackColumns) {
      const size_t columns = smaller(kPackColumns, matrix.samples - start);
      const size_t tiles = (columns + kTile - 1) / kTile, first_tile = start / kTile;
      for (size_t first = 0; first < matrix.traces; first += kLabelRows) {
        const size_t rows = smaller(kLabelRows, matrix.traces - first);
        for (size_t r = 0; r < rows; r += kRowsPerPack) {
          const auto* row = data + (first + r) * matrix.stride + start;
          for (size_t next = kRowsPerPack; next < smaller(2 * kRowsPerPack, rows - r); next++) {
            for (size_t s = 0; s <= columns; s += 64 / sizeof *row) {
              __builtin_prefetch(row + next * matrix.stride + s);
            }
          }
          for (size_t t = 0; t < tiles; t++) {
            pack_tile(row + t * kTile, matrix.stride, smaller(kRowsPerPack, rows - r),
                      columns - t * kTile, job.origin + start + t * kTile,
                      job.scratch + (t * kLabelRows + r) * kTile,
                      job.totals + (first_tile + t) * 2 * kTile);
          }
        }
        for (size_t t = 0; t < tiles; t++) {
          for (size_t v = 0; v < job.variables; v++) {
            add_tile(job.scratch + t * kLabelRows * kTile, job.labels + v * matrix.traces + first,
                     rows, job.sums + ((first_tile + t) * job.variables + v) * kLabels * kTile);
          }
        }
      }
    }
  });
}

// Three of the Walsh-Hadamard transform's eight stages at a time, or two, in registers.
template <size_t kStep, size_t kRadix>
inline void butterflies(Floats* values) {
  for (size_t group = 0; group < kLabels; group += kStep * kRadix) {
    for (size_t i = group; i < group + kStep; i++) {
      Floats held[kRadix];
#pragma GCC unroll 8
      for (size_t k = 0; k < kRadix; k++) held[k] = values[i + k * kStep];
#pragma GCC unroll 3
      for (size_t bit = 1; bit < kRadix; bit *= 2) {
#pragma GCC unroll 8
        for (size_t k = 0; k < kRadix; k++) {
          if (k & bit) continue;
          const Floats a = held[k], b = held[k + bit];
          held[k] = a + b, held[k + bit] = a - b;
        }
      }
#pragma GCC unroll 8
      for (size_t k = 0; k < kRadix; k++) values[i + k * kStep] = held[k];
    }
  }
}

inline void walsh_hadamard(Floats* values) {
  butterflies<1, 8>(values), butterflies<8, 8>(values), butterflies<64, 4>(values);
}

inline bool any_beyond(Floats values, float limit) {
  const auto beyond = (values > limit) | (values < -limit);
#ifdef __AVX2__
  return _mm256_movemask_ps(reinterpret_cast<__m256>(beyond));
#else
  return beyond[0] | beyond[1] | beyond[2] | beyond[3];
#endif
}

// The covariance of all 256 guesses is an XOR convolution, so two transforms replace a product of
// matrices. Centring happens in double precision, and leaves nothing that floats could cancel.
inline void find_peaks(const PeakJob& job) {
  constexpr size_t kWidth = 2 * kLanes;
  Floats centred[kLabels], guesses[kLabels];
  for (size_t sample = 0; sample < job.tiles * kTile; sample += kWidth) {
    for (size_t v = 0; v < job.variables; v++) {
      const double* sums =
          job.sums + (sample / kTile * job.variables + v) * kLabels * kTile + sample % kTile;
      for (size_t half = 0; half < kWidth; half += kLanes) {
        const Doubles mean = widen(job.means + sample + half);
        const Doubles weight = widen(job.weights + sample + half);
        for (size_t l = 0; l < kLabels; l++) {
          const Doubles sum = widen(sums + l * kTile + half) - mean * job.counts[v * kLabels + l];
          const HalfFloats narrow = __builtin_convertvector(sum * weight, HalfFloats);
          __builtin_memcpy(reinterpret_cast<float*>(centred + l) + half, &narrow, sizeof narrow);
        }
      }
      walsh_hadamard(centred);
      for (size_t m = 0; m < job.models; m++) {
        for (size_t l = 0; l < kLabels; l++) {
          guesses[l] = centred[l] * static_cast<float>(job.spectra[m * kLabels + l]);
        }
        walsh_hadamard(guesses);
        for (size_t g = 0, at = (v * job.models + m) * kLabels; g < kLabels; g++, at++) {
          if (!any_beyond(guesses[g], static_cast<float>(__builtin_fabs(job.peaks[at])))) continue;
          for (size_t i = 0; i < kWidth; i++) {
            if (__builtin_fabs(guesses[g][i]) <= __builtin_fabs(job.peaks[at])) continue;
            job.peaks[at] = guesses[g][i], job.places[at] = static_cast<int64_t>(sample + i);
          }
        }
      }
    }
  }
}

}  // namespace leaklab::LEAKLAB_PATH

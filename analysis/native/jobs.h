// The work that the statistics hand to a vector path. Strides count elements.
#pragma once

#include <cstddef>
#include <cstdint>

namespace leaklab {

enum class SampleType { kUint8, kInt8, kUint16, kInt16, kFloat, kDouble };

// Traces, one after the other.
struct Matrix {
  const void* data;
  SampleType type;
  size_t traces, samples, stride;
};

// Some rows of a matrix, and the value from which each of their samples is measured.
struct Selection {
  Matrix matrix;
  const int64_t* rows;
  size_t count;
  const double* origin;
};

constexpr size_t kPairRows = 64, kPairColumns = 64;

// Label sums are stored a tile of samples at a time, so that a variable's table fits the L1 cache.
constexpr size_t kLabels = 256, kTile = 16;
constexpr size_t kLabelRows = 4096, kTilesPerPack = 8;

struct LabelJob {
  Matrix matrix;
  const double* origin;
  const uint8_t* labels;  // (variables, traces)
  size_t variables;
  double* sums;    // (tiles, variables, kLabels, kTile)
  double* totals;  // (tiles, 2, kTile): the sum and the sum of squares over all labels
  float* scratch;  // (kTilesPerPack, kLabelRows, kTile), aligned to a cache line
};

// Correlates label sums with models that depend on label XOR guess.
struct PeakJob {
  const double* sums;
  size_t tiles, variables, models;
  const double* counts;   // (variables, kLabels)
  const double* means;    // (tiles, kTile)
  const double* weights;  // (tiles, kTile): what each sample's covariance is multiplied by
  const double* spectra;  // (models, kLabels): each model's Walsh-Hadamard transform
  double* peaks;          // (variables, models, kLabels): the value furthest from zero
  int64_t* places;        // likewise: its sample
};

}  // namespace leaklab

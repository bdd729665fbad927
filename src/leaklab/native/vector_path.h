// The hot loops, as one table of functions for each instruction set.
//
// A block is 512 traces, whatever the vector width. A plane is one bit of every trace in a block:
// bit k of its byte j belongs to trace 64 * k + j.
#pragma once

#include <cstddef>
#include <cstdint>

#include "analysis/native/jobs.h"

namespace leaklab {

constexpr size_t kBlockTraces = 512;
constexpr size_t kPlaneBytes = kBlockTraces / 8;

// One block's worth of work for a lowered circuit. Strides count elements.
struct BlockJob {
  const uint64_t* code;
  uint8_t* slots;    // aligned to kPlaneBytes
  uint8_t* tallies;  // a block of bytes each
  const uint8_t* input_planes;
  uint8_t* output_planes;
  void* samples;  // a row for each sample, of uint16_t if `wide` and uint8_t if not
  size_t sample_stride;
  bool wide;
};

// Up to a block of traces, a row for each sample, to be added to each group's sums.
struct SumJob {
  const void* samples;  // uint16_t if `wide` and uint8_t if not
  bool wide;
  size_t rows;
  size_t sample_stride;
  size_t traces;
  const uint8_t* groups;
  uint64_t* sums;  // a row for each group
  uint64_t* squares;
  size_t sum_stride;
};

struct VectorPath {
  const char* name;
  // Plane p is word p % 16 of the ChaCha blocks 16 * (p / 16) and the fifteen after it.
  void (*random_planes)(const uint32_t* key, uint64_t nonce, int rounds, size_t count,
                        uint8_t* planes);
  // Turns eight planes into a byte for each trace. It is its own inverse.
  void (*transpose)(const uint8_t* from, uint8_t* to);
  void (*evaluate)(const BlockJob& job);
  void (*add_sums)(const SumJob& job);
  void (*add_powers)(const Selection& from, size_t powers, double* sums);
  void (*add_pairs)(const Selection& from, size_t window, double* sums, double* scratch);
  void (*add_labelled)(const LabelJob& job);
  void (*find_peaks)(const PeakJob& job);
};

const VectorPath& vector_path();

}  // namespace leaklab

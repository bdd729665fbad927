// The hot loops, as one table of functions for each instruction set.
//
// A block is 512 traces, whatever the vector width. A plane is one bit of every trace in a block:
// bit k of its byte j belongs to trace 64 * k + j.
#pragma once

#include <cstddef>
#include <cstdint>

#include "analysis/native/jobs.h"
#include "sim/timed/native/job.h"

namespace leaklab {

constexpr size_t kBlockTraces = 512;
constexpr size_t kPlaneBytes = kBlockTraces / 8;

// All that a first-order test needs of a row whose traces are in two classes.
struct SplitSums {
  // The samples must lie this close above a known origin, to count as bytes with a sign.
  static constexpr uint32_t kReach = INT8_MAX;

  uint32_t own_sum, own_squares;  // of the first class, from the origin
  uint32_t sum, squares;          // of both
  uint32_t origin;
};

enum class RowForm { kBytes, kShorts, kSplitSums };

// A stretch of a lowered circuit's code, to be run on one block. Strides count elements.
struct BlockJob {
  const uint32_t* code;
  uint8_t* slots;    // aligned to kPlaneBytes
  uint8_t* tallies;  // a block of bytes each
  const uint8_t* input_planes;
  uint8_t* output_planes;
  uint64_t* counters;
  const uint16_t* constants;  // one more for each sample, if any
  void* samples;              // a row for each sample
  size_t sample_stride;
  RowForm form;
  const uint8_t* first_class;  // for `SplitSums`, as in a `Group`
  size_t rows;                 // it stops after so many samples, or at the code's end
};

// How many rows the evaluator hands over. More would push its slots out of the first cache.
constexpr size_t kRowsAtOnce = 4;

// Consecutive samples of one block, a row for each.
struct Rows {
  const void* data;  // uint16_t if `wide` and uint8_t if not
  bool wide;
  size_t first, count, stride;
};

// How to gather a class's bytes from a row into 16-bit places, so that fewer vectors hold them.
// Each window of the row fills a fixed number of places, or leaves the last of those empty.
struct Windows {
  alignas(kPlaneBytes) uint16_t places[kBlockTraces];  // a shuffle of the window's bytes
  uint16_t is_member[kBlockTraces];                    // all ones, or zero for an empty place
  uint16_t starts[kBlockTraces / 8];
  size_t count;  // of places
};

// The traces of a block that are in one class.
struct Group {
  alignas(kPlaneBytes) uint8_t bytes[kBlockTraces];  // all ones for a member, and else zero
  uint16_t words[kBlockTraces];                      // likewise
  Windows windows;                                   // for higher powers
  size_t number, first, count;
  bool is_new;  // no earlier block had this class
};

struct SumJob {
  const Group* groups;
  size_t group_count, samples;
  uint64_t* sums;  // (classes, samples)
  uint64_t* squares;
};

struct RowPowerJob {
  const Group* groups;
  size_t group_count, samples, powers;
  double* origins;  // (classes, samples): a new class gets its rounded mean
  double* sums;     // (classes, powers, samples)
};

struct VectorPath {
  const char* name;
  // Plane p is word p % 16 of the ChaCha blocks 16 * (p / 16) and the fifteen after it.
  // `first` is a multiple of 16, and `planes` starts at plane 0.
  void (*random_planes)(const uint32_t* key, uint64_t nonce, int rounds, size_t first, size_t end,
                        uint8_t* planes);
  // Turns eight planes into a byte for each trace. It is its own inverse.
  void (*transpose)(const uint8_t* from, uint8_t* to);
  // Returns where to go on.
  const uint32_t* (*evaluate)(const BlockJob& job);
  void (*count_transitions)(const CycleView& code, TimedJob& job);
  void (*add_sums)(const Rows& rows, const SumJob& job);
  void (*choose_windows)(Group& group);
  void (*add_row_powers)(const Rows& rows, const RowPowerJob& job);
  void (*add_powers)(const Selection& from, size_t powers, double* sums);
  void (*add_pairs)(const Selection& from, size_t begin, size_t end, size_t window, double* sums,
                    double* scratch);
  void (*add_labelled)(const LabelJob& job);
  void (*find_peaks)(const PeakJob& job);
};

const VectorPath& vector_path();

}  // namespace leaklab

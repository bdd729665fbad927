// Takes one block of traces at a time through a lowered circuit: its samples, then its outputs.
#pragma once

#include <memory>

#include "native/row_sink.h"
#include "sim/native/lowering.h"

namespace leaklab {

struct Pick {
  uint32_t sample, column;
};

class Evaluator {
 public:
  explicit Evaluator(const LoweredCircuit& circuit);

  // `constants` are added to the samples, and `largest` is then a bound on those.
  void start(const uint8_t* input_planes, const uint16_t* constants = nullptr, size_t largest = 0);
  void write(void* samples, RowForm form, size_t stride, size_t rows);
  // Its first sample is the sink's `first`.
  void stream(RowSink& sink, size_t first = 0);
  // Only these samples, which are sorted, each to a column of its own.
  void stream(RowSink& sink, const Pick* first, const Pick* last);
  void feed(uint8_t* output_planes);
  void finish(uint8_t* output_planes, uint64_t* counters = nullptr);

 private:
  struct alignas(kPlaneBytes) Plane {
    uint8_t bytes[kPlaneBytes];
  };

  RowForm row_form() const { return is_wide_ ? RowForm::kShorts : RowForm::kBytes; }
  void stream_sums(RowSink& sink, size_t first);

  const LoweredCircuit& circuit_;
  std::unique_ptr<Plane[]> memory_;
  BlockJob job_ = {};
  bool is_wide_ = false;
};

}  // namespace leaklab

// Takes one block of traces at a time through a lowered circuit: its samples, then its outputs.
#pragma once

#include <memory>

#include "native/row_sink.h"
#include "sim/native/lowering.h"

namespace leaklab {

class Evaluator {
 public:
  explicit Evaluator(const LoweredCircuit& circuit);

  void start(const uint8_t* input_planes);
  void write(void* samples, bool wide, size_t stride, size_t rows);
  void stream(RowSink& sink);
  void feed(uint8_t* output_planes);
  void finish(uint8_t* output_planes);
  void count(uint64_t* counters);

 private:
  struct alignas(kPlaneBytes) Plane {
    uint8_t bytes[kPlaneBytes];
  };

  const LoweredCircuit& circuit_;
  std::unique_ptr<Plane[]> memory_;
  BlockJob job_ = {};
};

}  // namespace leaklab

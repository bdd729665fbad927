#include "sim/native/evaluator.h"

#include <algorithm>
#include <cstring>

#include "sim/native/code.h"

namespace leaklab {

Evaluator::Evaluator(const LoweredCircuit& circuit)
    : circuit_(circuit),
      memory_(new Plane[circuit.slots + circuit.tallies * kBlockTraces / kPlaneBytes]) {
  job_.slots = reinterpret_cast<uint8_t*>(memory_.get());
  job_.tallies = job_.slots + circuit.slots * kPlaneBytes;
  std::memset(&memory_[kZeroSlot], 0, kPlaneBytes);
  std::memset(&memory_[kOneSlot], 0xff, kPlaneBytes);
}

void Evaluator::start(const uint8_t* input_planes) {
  job_.code = circuit_.code.data();
  job_.input_planes = input_planes;
}

void Evaluator::write(void* samples, bool wide, size_t stride, size_t rows) {
  if (rows == 0) return;
  job_.samples = samples, job_.wide = wide, job_.sample_stride = stride, job_.rows = rows;
  job_.code = vector_path().evaluate(job_);
}

void Evaluator::stream(RowSink& sink) {
  // More rows would push the slots out of the first cache.
  constexpr size_t kRows = 4;
  alignas(kPlaneBytes) uint16_t buffer[kRows * kBlockTraces];
  const bool wide = circuit_.largest_sample > UINT8_MAX;
  for (size_t first = 0; first < circuit_.samples; first += kRows) {
    const size_t count = std::min(kRows, circuit_.samples - first);
    write(buffer, wide, kBlockTraces, count);
    sink.add({buffer, wide, first, count, kBlockTraces});
  }
}

void Evaluator::feed(uint8_t* output_planes) {
  uint8_t empty_sample[kBlockTraces];
  job_.output_planes = output_planes;
  write(empty_sample, false, 0, 1);
}

void Evaluator::finish(uint8_t* output_planes) {
  job_.output_planes = output_planes;
  vector_path().evaluate(job_);
}

void Evaluator::count(uint64_t* counters) {
  job_.counters = counters;
  vector_path().evaluate(job_);
}

}  // namespace leaklab

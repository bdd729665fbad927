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

void Evaluator::start(const uint8_t* input_planes, const uint16_t* constants, size_t largest) {
  job_.constants = constants;
  is_wide_ = std::max<size_t>(circuit_.largest_sample, largest) > UINT8_MAX;
  job_.code = circuit_.code.data();
  job_.input_planes = input_planes;
}

void Evaluator::write(void* samples, RowForm form, size_t stride, size_t rows) {
  if (rows == 0) return;
  job_.samples = samples, job_.form = form, job_.sample_stride = stride, job_.rows = rows;
  job_.code = vector_path().evaluate(job_);
  if (job_.constants) job_.constants += rows;
}

void Evaluator::stream(RowSink& sink, size_t first) {
  job_.first_class = sink.first_class();
  if (job_.first_class && circuit_.most_flips <= SplitSums::kReach) return stream_sums(sink, first);
  alignas(kPlaneBytes) uint16_t buffer[kRowsAtOnce * kBlockTraces];
  for (size_t done = 0; done < circuit_.samples; done += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, circuit_.samples - done);
    write(buffer, row_form(), kBlockTraces, count);
    sink.add({buffer, is_wide_, first + done, count, kBlockTraces});
  }
}

void Evaluator::stream_sums(RowSink& sink, size_t first) {
  constexpr size_t kRows = 128;
  SplitSums rows[kRows];
  for (size_t done = 0; done < circuit_.samples; done += kRows) {
    const size_t count = std::min(kRows, circuit_.samples - done);
    write(rows, RowForm::kSplitSums, 1, count);
    sink.add_split(rows, first + done, count);
  }
}

void Evaluator::stream(RowSink& sink, const Pick* first, const Pick* last) {
  alignas(kPlaneBytes) uint16_t row[kBlockTraces];
  size_t done = 0;
  for (; first != last; first++) {
    write(row, row_form(), 0, first->sample + 1 - done);
    done = first->sample + 1;
    sink.add({row, is_wide_, first->column, 1, kBlockTraces});
  }
  write(row, row_form(), 0, circuit_.samples - done);
}

void Evaluator::feed(uint8_t* output_planes) {
  uint8_t empty_sample[kBlockTraces];
  job_.output_planes = output_planes;
  write(empty_sample, RowForm::kBytes, 0, 1);
}

void Evaluator::finish(uint8_t* output_planes, uint64_t* counters) {
  job_.output_planes = output_planes, job_.counters = counters;
  vector_path().evaluate(job_);
}

}  // namespace leaklab

// One block of traces on its way through a kernel's segments.
#pragma once

#include <cstring>
#include <stdexcept>
#include <vector>

#include "sim/native/evaluator.h"

namespace leaklab {

class Store {
 public:
  Store(size_t planes, const uint8_t* inputs, size_t input_count)
      : carried_(planes), inputs_(inputs), input_count_(input_count) {}

  // The planes of these inputs, side by side until the next call.
  const uint8_t* gather(const uint32_t* sources, size_t count) {
    constexpr size_t kAhead = 16;
    gathered_.resize(std::max(gathered_.size(), count + 1));
    for (size_t i = 0; i < count; i++) {
      if (i + kAhead < count) __builtin_prefetch(plane(sources[i + kAhead]));
      std::memcpy(gathered_[i].bytes, plane(sources[i]), kPlaneBytes);
    }
    return gathered_[0].bytes;
  }

  // Runs the rest of a segment's code, and keeps its outputs.
  void finish(Evaluator& evaluator, const uint32_t* targets, size_t count,
              uint64_t* counters = nullptr) {
    computed_.resize(std::max(computed_.size(), count + 1));
    evaluator.finish(computed_[0].bytes, counters);
    for (size_t i = 0; i < count; i++) carried_.at(targets[i]) = computed_[i];
  }

 private:
  struct alignas(kPlaneBytes) Plane {
    uint8_t bytes[kPlaneBytes];
  };

  const uint8_t* plane(uint32_t source) const {
    if (source >= kFirstCarried) return carried_.at(source - kFirstCarried).bytes;
    if (source >= input_count_) throw std::invalid_argument("too few inputs");
    return inputs_ + size_t{source} * kPlaneBytes;
  }

  std::vector<Plane> carried_, gathered_, computed_;
  const uint8_t* inputs_;
  size_t input_count_;
};

}  // namespace leaklab

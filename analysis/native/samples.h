// Reads samples of any stored type as vectors of doubles.
#pragma once

#include "native/vector.h"

namespace leaklab::LEAKLAB_PATH {

// These loops wait for memory, so AVX-512 gets the same four lanes as AVX2.
constexpr size_t kLanes = kVectorBytes > 16 ? 4 : 2;

using Doubles = double __attribute__((vector_size(8 * kLanes)));
using Floats = float __attribute__((vector_size(8 * kLanes)));
using HalfFloats = float __attribute__((vector_size(4 * kLanes)));

template <typename Vector, typename Element>
inline Vector read_vector(const Element* at) {
  Vector value;
  __builtin_memcpy(&value, at, sizeof value);
  return value;
}

template <typename Vector, typename Element>
inline void add_to(Element* at, Vector value) {
  value += read_vector<Vector>(at);
  __builtin_memcpy(at, &value, sizeof value);
}

#ifdef __AVX2__
inline Doubles widen(const uint8_t* at) {
  return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(at)));
}
inline Doubles widen(const int8_t* at) {
  return _mm256_cvtepi32_pd(_mm_cvtepi8_epi32(_mm_loadu_si32(at)));
}
inline Doubles widen(const uint16_t* at) {
  return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(_mm_loadu_si64(at)));
}
inline Doubles widen(const int16_t* at) {
  return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(_mm_loadu_si64(at)));
}
inline Doubles widen(const float* at) { return _mm256_cvtps_pd(_mm_loadu_ps(at)); }
inline Doubles widen(const double* at) { return _mm256_loadu_pd(at); }
#else
template <typename Sample>
inline Doubles widen(const Sample* at) {
  return Doubles{static_cast<double>(at[0]), static_cast<double>(at[1])};
}
#endif

// Calls `work` with the matrix's data as a pointer to its own type.
template <typename Work>
inline void with_samples(const Matrix& matrix, Work work) {
  switch (matrix.type) {
    case SampleType::kUint8:
      return work(static_cast<const uint8_t*>(matrix.data));
    case SampleType::kInt8:
      return work(static_cast<const int8_t*>(matrix.data));
    case SampleType::kUint16:
      return work(static_cast<const uint16_t*>(matrix.data));
    case SampleType::kInt16:
      return work(static_cast<const int16_t*>(matrix.data));
    case SampleType::kFloat:
      return work(static_cast<const float*>(matrix.data));
    case SampleType::kDouble:
      return work(static_cast<const double*>(matrix.data));
  }
}

inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

}  // namespace leaklab::LEAKLAB_PATH

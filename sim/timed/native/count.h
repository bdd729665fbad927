// Runs timed code on one block of traces, a trace in each bit of a vector.
#pragma once

#include "sim/native/evaluate.h"
#include "sim/timed/native/job.h"

namespace leaklab::LEAKLAB_PATH {

// A count has sixteen planes. One more remembers whether it ever carried out of them.
constexpr int kCountPlanes = 16;
using CountPlanes = Bits[kCountPlanes + 1];
constexpr size_t kPlaneParts = kPlaneBytes / kVectorBytes;

inline Bits load_second(const uint8_t* planes, uint32_t operand) {
  return load(planes + (operand & ~1u)) ^ load(planes + (operand & 1) * kPlaneBytes);
}

// Like `add_flips`.
template <int kLevel>
__attribute__((always_inline)) inline Bits add_differences(const Difference* first,
                                                           const uint8_t* planes, Bits (&low)[4]) {
  if constexpr (kLevel == 0) {
    return load(planes + first->first) ^ load_second(planes, first->second);
  } else {
    const Bits half = add_differences<kLevel - 1>(first, planes, low);
    return carry_save(low[kLevel - 1], half,
                      add_differences<kLevel - 1>(first + (1 << (kLevel - 1)), planes, low));
  }
}

inline void count_differences(const Difference* first, const Difference* end, const uint8_t* planes,
                              CountPlanes& count) {
  static_assert(kDifferencesAtOnce == 1 << 4);
  Bits low[4] = {count[0], count[1], count[2], count[3]};
  for (; first != end; first += kDifferencesAtOnce) {
    Bits carry = add_differences<4>(first, planes, low);
#pragma GCC unroll 12
    for (int plane = 4; plane < kCountPlanes; plane++) {
      const Bits next = count[plane] & carry;
      count[plane] ^= carry;
      carry = next;
    }
    count[kCountPlanes] |= carry;
  }
  for (int plane = 0; plane < 4; plane++) count[plane] = low[plane];
}

// Returns whether a sample has passed 16 bits.
inline bool add_to_row(const CountPlanes (&count)[kPlaneParts], const RowEnd& end, uint16_t* row) {
  uint8_t bytes[2][kBlockTraces];
  uint64_t carried = 0;
  for (size_t part = 0; part < kPlaneParts; part++) {
    for (int half = 0; half < 2; half++) {
      Bits rows[8];
      for (int k = 0; k < 8; k++) rows[k] = count[part][8 * half + k];
      transpose_rows(rows);
      for (int k = 0; k < 8; k++)
        store(bytes[half] + k * kPlaneBytes + part * kVectorBytes, rows[k]);
    }
    for (size_t word = 0; word < kVectorBytes / 8; word++)
      carried |= count[part][kCountPlanes][word];
  }
  const uint32_t constant = end.constant, weight = end.weight;
  uint32_t all = 0;
  for (size_t trace = 0; trace < kBlockTraces; trace++) {
    const uint32_t sum = row[trace] + weight * (constant + bytes[0][trace] + 256 * bytes[1][trace]);
    row[trace] = static_cast<uint16_t>(sum);
    all |= sum;
  }
  return carried || all > UINT16_MAX;
}

inline void count_transitions(const CycleView& code, TimedJob& job) {
  uint8_t* const planes = job.planes;
  const Choice* next = code.choices;
  const Difference* difference = code.differences;
  CountPlanes count[kPlaneParts] = {};
  for (size_t number = 0; number < code.count; number++) {
    const Stretch stretch = code.stretches[number];
    for (const Choice* end = next + stretch.choices; next != end; next++) {
      const Choice choice = *next;
      for (uint8_t* part = planes; part != planes + kPlaneBytes; part += kVectorBytes) {
        const Bits select = load(part + choice.select);
        store(part + choice.result,
              (~select & load(part + choice.first)) | (select & load_second(part, choice.second)));
      }
    }
    const Difference* const end = difference + stretch.differences;
    if (!job.samples) {
      for (; difference != end; difference++) {
        const auto [first, second] = *difference;
        const uint32_t ones = ones_of_xor(planes + first, planes + (second & ~1u));
        *job.ones++ += second & 1 ? kBlockTraces - ones : ones;
      }
      continue;
    }
    for (size_t part = 0; part < kPlaneParts; part++) {
      count_differences(difference, end, planes + part * kVectorBytes, count[part]);
    }
    difference = end;
    if (!stretch.ends_row) continue;
    const RowEnd& row = *job.row++;
    job.has_overflowed |= add_to_row(count, row, job.samples + row.row * job.sample_stride);
    __builtin_memset(count, 0, sizeof count);
  }
}

}  // namespace leaklab::LEAKLAB_PATH

// The sums of powers.h, for integer samples that come as a row for each sample.
#pragma once

#include "analysis/native/powers.h"
#include "analysis/native/sums.h"

namespace leaklab::LEAKLAB_PATH {

// Four running sums on every path, so that all round alike.
template <int kPowers, typename Sample>
inline void sum_any_powers(const Sample* row, const Group& group, int32_t origin,
                           double (&sums)[kPowers]) {
  constexpr size_t kRunning = 4;
  double distances[kBlockTraces];
  for (size_t i = 0; i < kBlockTraces; i++) {
    distances[i] = (row[i] - origin) & static_cast<int16_t>(group.words[i]);
  }
  for (double& sum : sums) sum = 0;
  for (size_t lane = 0; lane < kRunning; lane += kLanes) {
    Doubles part[kPowers] = {};
    for (size_t i = lane; i < kBlockTraces; i += kRunning) {
      add_powers_of<kPowers>(widen(distances + i), part);
    }
    for (int p = 0; p < kPowers; p++) {
      for (size_t k = 0; k < kLanes; k++) sums[p] += part[p][k];
    }
  }
}

template <int kPowers, size_t kRows, typename Sample>
inline bool add_small_powers([[maybe_unused]] const Sample* rows, [[maybe_unused]] size_t stride,
                             [[maybe_unused]] const Group& group,
                             [[maybe_unused]] const double* origins,
                             [[maybe_unused]] double* totals, [[maybe_unused]] size_t samples) {
#ifdef __AVX2__
  if constexpr (kPowers <= 6) {
    __builtin_prefetch(origins + kSumsAhead);
    for (int p = 0; p < kPowers; p++) __builtin_prefetch(totals + p * samples + kSumsAhead);
    FourDoubles sums[kPowers];
    if (sum_small_powers<kPowers, kRows>(rows, stride, group, origins, sums)) {
      for (int p = 0; p < kPowers; p++) add_to<kRows>(totals + p * samples, sums[p]);
      return true;
    }
  }
#endif
  return false;
}

template <int kPowers, typename Sample>
inline void add_row_powers_of(const Rows& rows, const RowPowerJob& job) {
  for (const Group* group = job.groups; group != job.groups + job.group_count; group++) {
    double* const origins = job.origins + group->number * job.samples;
    double* const totals = job.sums + group->number * kPowers * job.samples;
    const auto add_four = [&](const Sample* four, size_t at) {
      return !group->is_new && add_small_powers<kPowers, 4>(four, rows.stride, *group, origins + at,
                                                            totals + at, job.samples);
    };
    for_rows<Sample>(rows, add_four, [&](const Sample* row, size_t at) {
      if (group->is_new) origins[at] = (sum_row(row, *group).sum + group->count / 2) / group->count;
      if (add_small_powers<kPowers, 1>(row, 0, *group, origins + at, totals + at, job.samples))
        return;
      double sums[kPowers];
      sum_any_powers(row, *group, origins[at], sums);
      for (int p = 0; p < kPowers; p++) totals[p * job.samples + at] += sums[p];
    });
  }
}

template <int kPowers>
inline void add_row_powers_up_to(const Rows& rows, const RowPowerJob& job) {
  rows.wide ? add_row_powers_of<kPowers, uint16_t>(rows, job)
            : add_row_powers_of<kPowers, uint8_t>(rows, job);
}

inline void add_row_powers(const Rows& rows, const RowPowerJob& job) {
  if (job.powers == 2) add_row_powers_up_to<2>(rows, job);
  if (job.powers == 4) add_row_powers_up_to<4>(rows, job);
  if (job.powers == 6) add_row_powers_up_to<6>(rows, job);
  if (job.powers == 8) add_row_powers_up_to<8>(rows, job);
}

}  // namespace leaklab::LEAKLAB_PATH

#include "native/bindings.h"

#include <algorithm>
#include <memory>
#include <vector>

namespace leaklab {
namespace {

using Samples = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;

SampleType type_of(const Samples& samples) {
  if (samples.dtype() == nb::dtype<uint8_t>()) return SampleType::kUint8;
  if (samples.dtype() == nb::dtype<int8_t>()) return SampleType::kInt8;
  if (samples.dtype() == nb::dtype<uint16_t>()) return SampleType::kUint16;
  if (samples.dtype() == nb::dtype<int16_t>()) return SampleType::kInt16;
  if (samples.dtype() == nb::dtype<float>()) return SampleType::kFloat;
  require(samples.dtype() == nb::dtype<double>(), "samples must be 8- or 16-bit, or floats");
  return SampleType::kDouble;
}

Matrix matrix_of(const Samples& samples, const Array<const double, 1>& origin) {
  require(samples.stride(0) >= 0 && (samples.shape(1) <= 1 || samples.stride(1) == 1),
          "traces must be contiguous");
  require(origin.shape(0) == samples.shape(1), "each sample needs an origin");
  return {samples.data(), type_of(samples), samples.shape(0), samples.shape(1),
          static_cast<size_t>(samples.stride(0))};
}

Selection select(const Samples& samples, const Array<const int64_t, 1>& rows,
                 const Array<const double, 1>& origin) {
  require(std::all_of(rows.data(), rows.data() + rows.size(),
                      [&](int64_t row) { return static_cast<size_t>(row) < samples.shape(0); }),
          "a row is not among the traces");
  return {matrix_of(samples, origin), rows.data(), rows.size(), origin.data()};
}

void add_powers(Samples samples, Array<const int64_t, 1> rows, Array<const double, 1> origin,
                Array<double, 2> sums) {
  require(sums.shape(1) == samples.shape(1), "each sample needs its sums");
  require(sums.shape(0) % 2 == 0 && sums.shape(0) <= 8, "the highest power is 2, 4, 6 or 8");
  vector_path().add_powers(select(samples, rows, origin), sums.shape(0), sums.data());
}

void add_pairs(Samples samples, Array<const int64_t, 1> rows, Array<const double, 1> origin,
               Array<double, 3> sums, size_t begin, size_t end) {
  require(end <= samples.shape(1), "the columns must lie within the samples");
  require(sums.shape(1) == 4 && sums.shape(2) == samples.shape(1), "each pair needs four sums");
  std::vector<double> scratch(kPairRows * (sums.shape(0) + kPairColumns));
  vector_path().add_pairs(select(samples, rows, origin), begin, end, sums.shape(0), sums.data(),
                          scratch.data());
}

void add_labelled(Samples samples, Array<const uint8_t, 2> labels, Array<const double, 1> origin,
                  Array<double, 4> sums, Array<double, 3> totals) {
  const size_t tiles = (samples.shape(1) + kTile - 1) / kTile;
  require(labels.shape(1) == samples.shape(0), "each trace needs its labels");
  require(sums.shape(0) == tiles && sums.size() == tiles * labels.shape(0) * kLabels * kTile &&
              totals.size() == tiles * 2 * kTile,
          "the sums do not fit the samples");
  struct alignas(64) Scratch {
    float values[kTilesPerPack * kLabelRows * kTile];
  };
  const std::unique_ptr<Scratch> scratch(new Scratch);
  vector_path().add_labelled({matrix_of(samples, origin), origin.data(), labels.data(),
                              labels.shape(0), sums.data(), totals.data(), scratch->values});
}

void find_peaks(Array<const double, 4> sums, Array<const double, 2> counts,
                Array<const double, 2> means, Array<const double, 2> weights,
                Array<const double, 2> spectra, Array<double, 3> peaks, Array<int64_t, 3> places) {
  const size_t tiles = sums.shape(0), variables = sums.shape(1), models = spectra.shape(0);
  require(sums.size() == tiles * variables * kLabels * kTile &&
              counts.size() == variables * kLabels && means.size() == tiles * kTile &&
              weights.size() == means.size() && spectra.shape(1) == kLabels &&
              peaks.size() == variables * models * kLabels && places.size() == peaks.size(),
          "the arrays do not fit the sums");
  vector_path().find_peaks({sums.data(), tiles, variables, models, counts.data(), means.data(),
                            weights.data(), spectra.data(), peaks.data(), places.data()});
}

// Copies some points of each trace, from their origins, and adds them to the sums of its label.
template <typename Sample>
void gather_labelled(nb::ndarray<const Sample, nb::ndim<2>, nb::device::cpu> samples,
                     Array<const int64_t, 1> points, Array<const double, 1> origin,
                     Array<const uint16_t, 1> labels, Array<double, 2> sums,
                     Array<float, 2> gathered) {
  const size_t traces = samples.shape(0), width = points.size();
  require(samples.shape(1) <= 1 || samples.stride(1) == 1, "traces must be contiguous");
  require(origin.size() == width && sums.shape(1) == width && labels.size() == traces &&
              gathered.shape(0) == traces && gathered.shape(1) == width,
          "the arrays do not fit the points");
  const int64_t* const places = points.data();
  require(std::all_of(places, places + width,
                      [&](int64_t at) { return static_cast<size_t>(at) < samples.shape(1); }),
          "a point is not among the samples");
  const double* const from = origin.data();
  for (size_t trace = 0; trace < traces; trace++) {
    require(labels(trace) < sums.shape(0), "a label has no sums");
    const Sample* const row = samples.data() + static_cast<int64_t>(trace) * samples.stride(0);
    double* const sum = sums.data() + labels(trace) * width;
    float* const copy = gathered.data() + trace * width;
    for (size_t i = 0; i < width; i++) {
      const double value = row[places[i]] - from[i];
      sum[i] += value, copy[i] = static_cast<float>(value);
    }
  }
}

template <typename... Sample>
void bind_gathering(nb::module_& module) {
  using namespace nb::literals;
  (module.def("gather_labelled", &gather_labelled<Sample>, "samples"_a.noconvert(), "points"_a,
              "origin"_a, "labels"_a, "sums"_a.noconvert(), "gathered"_a.noconvert(), ReleaseGil()),
   ...);
}

}  // namespace

void bind_analysis(nb::module_& module) {
  using namespace nb::literals;
  module.def("add_powers", &add_powers, "samples"_a, "rows"_a, "origin"_a, "sums"_a.noconvert(),
             ReleaseGil());
  module.def("add_pairs", &add_pairs, "samples"_a, "rows"_a, "origin"_a, "sums"_a.noconvert(),
             "begin"_a, "end"_a, ReleaseGil());
  module.def("add_labelled", &add_labelled, "samples"_a, "labels"_a, "origin"_a,
             "sums"_a.noconvert(), "totals"_a.noconvert(), ReleaseGil());
  module.def("find_peaks", &find_peaks, "sums"_a, "counts"_a, "means"_a, "weights"_a, "spectra"_a,
             "peaks"_a.noconvert(), "places"_a.noconvert(), ReleaseGil());
  bind_gathering<uint8_t, int8_t, uint16_t, int16_t, float, double>(module);
}

}  // namespace leaklab

#include "native/bindings.h"

#include <algorithm>

namespace leaklab {
namespace {

template <typename Sample>
void add_sums(nb::ndarray<const Sample, nb::ndim<2>, nb::device::cpu> rows,
              Array<const uint8_t, 1> groups, Array<uint64_t, 2> sums, Array<uint64_t, 2> squares) {
  const size_t traces = rows.shape(1);
  if (traces == 0 || rows.shape(0) == 0) return;
  require(rows.stride(0) >= 0 && (traces == 1 || rows.stride(1) == 1), "rows must be contiguous");
  require(groups.shape(0) == traces, "each trace needs a group");
  require(*std::max_element(groups.data(), groups.data() + traces) < sums.shape(0),
          "a group has no sums");
  require(sums.shape(1) >= rows.shape(0), "a sample has no sums");
  require(sums.shape(0) == squares.shape(0) && sums.shape(1) == squares.shape(1),
          "sums and squares differ in shape");
  for (size_t first = 0; first < traces; first += kBlockTraces) {
    vector_path().add_sums({rows.data() + first, sizeof(Sample) > 1, rows.shape(0),
                            static_cast<size_t>(rows.stride(0)),
                            std::min(kBlockTraces, traces - first), groups.data() + first,
                            sums.data(), squares.data(), sums.shape(1)});
  }
}

template <typename Sample>
void bind_add_sums(nb::module_& module) {
  using namespace nb::literals;
  module.def("add_sums", &add_sums<Sample>, "rows"_a.noconvert(), "groups"_a, "sums"_a.noconvert(),
             "squares"_a.noconvert(), ReleaseGil());
}

}  // namespace

void bind_analysis(nb::module_& module) {
  bind_add_sums<uint8_t>(module);
  bind_add_sums<uint16_t>(module);
}

}  // namespace leaklab

// What the parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <stdexcept>

#include "native/vector_path.h"

namespace leaklab {

namespace nb = nanobind;

template <typename T, size_t kDimensions>
using Array = nb::ndarray<T, nb::ndim<kDimensions>, nb::c_contig, nb::device::cpu>;

using ReleaseGil = nb::call_guard<nb::gil_scoped_release>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

void bind_vector_paths(nb::module_& module);
void bind_analysis(nb::module_& module);
void bind_emulation(nb::module_& module);
void bind_sinks(nb::module_& module);
void bind_segments(nb::module_& module);
void bind_sim(nb::module_& module);
void bind_timed(nb::module_& module);
void bind_prover(nb::module_& module);

}  // namespace leaklab

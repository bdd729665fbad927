// The extension module. _native.pyi gives its types and says what each function does.
#include <algorithm>
#include <cstring>

#include "native/bindings.h"

namespace leaklab {
namespace {

void random_planes(const nb::bytes& key, uint64_t first_block, int rounds, Array<uint8_t, 3> out,
                   size_t first_plane, size_t end_plane) {
  uint32_t words[8];
  require(key.size() == sizeof words, "the key must have 32 bytes");
  require(out.shape(2) == kPlaneBytes, "a plane has 64 bytes");
  require(first_plane % 16 == 0, "planes are made sixteen at a time");
  std::memcpy(words, key.c_str(), sizeof words);
  nb::gil_scoped_release released;
  for (size_t block = 0; block < out.shape(0); block++) {
    vector_path().random_planes(words, first_block + block, rounds, first_plane,
                                std::min(end_plane, out.shape(1)),
                                out.data() + block * out.shape(1) * kPlaneBytes);
  }
}

void transpose_bits(Array<uint8_t, 2> rows) {
  require(rows.shape(1) == kBlockTraces, "a row has 512 bytes");
  for (size_t row = 0; row < rows.shape(0); row++) {
    uint8_t* data = rows.data() + row * kBlockTraces;
    vector_path().transpose(data, data);
  }
}

}  // namespace
}  // namespace leaklab

NB_MODULE(_native, module) {
  using namespace leaklab;
  using namespace nb::literals;
  // Workers' frames can outlive the interpreter after Ctrl-C, which is no leak worth a warning.
  nb::set_leak_warnings(false);
  module.def("random_planes", &random_planes, "key"_a, "first_block"_a, "rounds"_a,
             "out"_a.noconvert(), "first_plane"_a = 0, "end_plane"_a = SIZE_MAX);
  module.def("transpose_bits", &transpose_bits, "rows"_a.noconvert(), ReleaseGil());
  bind_vector_paths(module);
  bind_analysis(module);
  bind_emulation(module);
  bind_sinks(module);
  bind_sim(module);
  bind_segments(module);
  bind_timed(module);
  bind_prover(module);
}

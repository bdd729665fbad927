// Chooses the widest vector path that this processor runs.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <cstdlib>
#include <stdexcept>

#include "native/bindings.h"

namespace leaklab {

namespace portable {
extern const VectorPath kPath;
}
namespace avx2 {
extern const VectorPath kPath;
}
namespace avx512 {
extern const VectorPath kPath;
}
namespace avx512vnni {
extern const VectorPath kPath;
}

namespace {

std::vector<const VectorPath*> supported_paths() {
  std::vector<const VectorPath*> paths = {&portable::kPath};
#ifdef LEAKLAB_X86
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    paths.push_back(&avx2::kPath);
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
      paths.push_back(&avx512::kPath);
      if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vbmi")) {
        paths.push_back(&avx512vnni::kPath);
      }
    }
  }
#endif
  return paths;
}

// An unknown name is refused by the Python side, which can say why.
const VectorPath* first_choice() {
  const char* forced = std::getenv("LEAKLAB_VECTOR_PATH");
  for (const VectorPath* path : supported_paths()) {
    if (forced && std::string(forced) == path->name) return path;
  }
  return supported_paths().back();
}

std::atomic<const VectorPath*> chosen{first_choice()};

}  // namespace

const VectorPath& vector_path() { return *chosen; }

void bind_vector_paths(nb::module_& module) {
  module.def("vector_paths", [] {
    std::vector<std::string> names;
    for (const VectorPath* path : supported_paths()) names.emplace_back(path->name);
    return names;
  });
  module.def("vector_path", [] { return vector_path().name; });
  module.def("use_vector_path", [](const std::string& name) {
    for (const VectorPath* path : supported_paths()) {
      if (name == path->name) {
        chosen = path;
        return;
      }
    }
    throw std::invalid_argument("this processor has no vector path " + name);
  });
}

}  // namespace leaklab

// Tables of words, as they cross between C++ and Python.
#pragma once

#include <cstring>
#include <vector>

#include "native/bindings.h"

namespace leaklab {

using Column = Array<const uint32_t, 1>;
using Table = Array<const uint32_t, 2>;

// Every record that crosses to Python is a row of 32-bit words.
template <typename Row>
std::vector<Row> rows_of(const Table& table) {
  require(table.shape(1) * sizeof(uint32_t) == sizeof(Row), "a table has the wrong width");
  const Row* first = reinterpret_cast<const Row*>(table.data());
  return {first, first + table.shape(0)};
}

inline std::vector<uint32_t> words_of(const Column& column) {
  return {column.data(), column.data() + column.shape(0)};
}

inline std::vector<uint8_t> bytes_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.c_str() + bytes.size()};
}

template <typename Row>
nb::ndarray<nb::numpy, uint32_t> table_of(const std::vector<Row>& rows) {
  constexpr size_t kWidth = sizeof(Row) / sizeof(uint32_t);
  uint32_t* words = new uint32_t[rows.size() * kWidth];
  nb::capsule owner(words, [](void* data) noexcept { delete[] static_cast<uint32_t*>(data); });
  if (!rows.empty()) std::memcpy(words, rows.data(), rows.size() * sizeof(Row));
  return {words, {rows.size(), kWidth}, owner};
}

}  // namespace leaklab

// Takes samples from the evaluator while they are still in the cache, so that no trace is stored.
#pragma once

#include "native/vector_path.h"

namespace leaklab {

class RowSink {
 public:
  virtual ~RowSink() = default;

  // Throws unless it has room for a batch of this shape.
  virtual void expect(size_t blocks, size_t samples) const = 0;
  virtual void start_block(size_t block) = 0;
  virtual void add(const Rows& rows) = 0;

  // Unless this is null, the block's `SplitSums` will do in place of its rows.
  virtual const uint8_t* first_class() const { return nullptr; }
  virtual void add_split(const SplitSums*, size_t /* first */, size_t /* count */) {}
};

}  // namespace leaklab

// How a float32 matrix is kept in bfloat16 or int8 for the matrix product.
//
// It is cut into panels of `width` columns, and the last is filled up with zeros. A panel is rows
// of 32-bit words, one word for each column. A word holds two or four consecutive elements of its
// column, the first in the low bits, as the processors' dot products take them. A panel of int8
// ends in two rows of floats: what a unit stands for in each column, and each column's sum in
// units.

#ifndef RUNNEL_KERNELS_NARROW_PANELS_H_
#define RUNNEL_KERNELS_NARROW_PANELS_H_

#include <cstdint>

#include "core/dtype.h"
#include "core/shape.h"

namespace runnel::internal {

struct NarrowPanels {
  // A matrix unit takes this many rows of words at once, so zeros fill them up to a multiple.
  static constexpr int64_t kWordsTogether = 16;

  int64_t per_word() const { return element == DType::kInt8 ? 4 : 2; }

  // Down one column: the words that hold elements, and those with the zeros after them.
  int64_t words() const { return CeilDiv(depth, per_word()); }
  int64_t padded_words() const { return RoundUp(words(), kWordsTogether); }

  // In words.
  int64_t panel_size() const {
    return (padded_words() + (element == DType::kInt8 ? 2 : 0)) * width;
  }
  int64_t size() const { return CeilDiv(columns, width) * panel_size(); }

  // Of the Value that holds them, whose dtype is `element`.
  Shape StoredShape() const { return {size() * per_word()}; }

  DType element;
  int64_t depth;
  int64_t columns;
  int64_t width;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_NARROW_PANELS_H_

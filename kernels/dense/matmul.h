// What a matrix multiplication op is asked to do, apart from how it is done.

#ifndef RUNNEL_KERNELS_DENSE_MATMUL_H_
#define RUNNEL_KERNELS_DENSE_MATMUL_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/op.h"

namespace runnel::internal {

// The attribute "transposes" of a float32 matrix product: permutations of its operands and of its
// result, which it makes through strides. Empty means none. Those of `a` and of the result keep the
// last dimension last. A node that permutes its result has no addend, which could be meant for
// either order.
struct Transposes {
  static constexpr std::string_view kAttrType = "Transposes";

  static Transposes Of(const Attr& attr) {
    const auto transposes = attr.As<Transposes>();
    return transposes != nullptr ? *transposes : Transposes();
  }

  bool empty() const { return a.empty() && b.empty() && result.empty(); }
  std::string ToString() const {
    return absl::StrCat("a", Shape(a), " b", Shape(b), " result", Shape(result));
  }

  Dims a;
  Dims b;
  Dims result;
};

// For each position in `batch`, an [m, k] matrix times a [k, n] one.
struct MatrixProduct {
  int64_t m = 0;
  int64_t k = 0;
  int64_t n = 0;
  bool transpose_a = false;  // It is stored as [k, m].
  bool transpose_b = false;  // It is stored as [n, k].
  bool conjugate = false;    // A transposed operand is conjugated too.
  Shape batch_a;             // The operands' leading dimensions, which broadcast to `batch`.
  Shape batch_b;
  Shape batch;
  Transposes transposes;  // The sizes above are those between them.

  Shape OutputShape() const { return batch + Shape{m, n}; }
  double flops() const {
    return 2 * static_cast<double>(OutputShape().size()) * static_cast<double>(k);
  }
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_DENSE_MATMUL_H_

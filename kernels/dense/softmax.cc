// Softmax over the last dimension.

#include <algorithm>
#include <cmath>

#include "kernels/op.h"
#include "kernels/simd/simd.h"

namespace runnel::internal {
namespace {

template <bool kLog, class T>
void SoftmaxRow(const T* x, T* y, int64_t length) {
  const T largest = *std::max_element(x, x + length);
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) {
    const T shifted = x[i] - largest;
    const T power = std::exp(shifted);
    y[i] = kLog ? shifted : power;
    sum += power;
  }
  const auto normaliser = static_cast<T>(kLog ? std::log(sum) : sum);
  for (int64_t i = 0; i < length; ++i) y[i] = kLog ? y[i] - normaliser : y[i] / normaliser;
}

template <bool kLog>
absl::StatusOr<Kernel> Softmax(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "logits", 1));
  const Shape& shape = op.shape(0);
  op.Output(0, shape, MayOverwrite(0));
  const int64_t rows = shape.outer();
  const int64_t length = shape.back();
  if (op.dtype(0) == DType::kFloat64) {
    return [=](const Call& call) {
      for (int64_t r = 0; r < rows; ++r) {
        SoftmaxRow<kLog>(call.in<double>(0) + r * length, call.out<double>(0) + r * length, length);
      }
    };
  }
  const double row_nanoseconds = 20 + 0.8 * static_cast<double>(length);
  op.ParallelCost(row_nanoseconds * static_cast<double>(rows));
  return [=](const Call& call) {
    call.ParallelFor(rows, row_nanoseconds, [&](int64_t begin, int64_t end) {
      Simd().softmax(call.in<float>(0) + begin * length, call.out<float>(0) + begin * length,
                     end - begin, length, kLog);
    });
  };
}

constexpr OpDef kOps[] = {
    {"Softmax", "logits: T -> softmax: T; T: float", Softmax<false>, kWidenHalves},
    {"LogSoftmax", "logits: T -> logsoftmax: T; T: float", Softmax<true>, kWidenHalves},
};

}  // namespace

OpTable SoftmaxOps() { return kOps; }

}  // namespace runnel::internal

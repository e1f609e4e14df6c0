// The float32 reductions that the passes put in place of the general ones.

#include <algorithm>

#include "kernels/dense/tuned.h"

namespace runnel::internal {
namespace {

constexpr double kElementNanoseconds = 0.15;
constexpr double kRowNanoseconds = 4;

// Reduces the middle dimension of the input seen as [outer, count, inner].
absl::StatusOr<Kernel> Reduce(OpBuilder& op) {
  const auto kind = static_cast<ReduceOp>(op.Int("kind"));
  const int64_t count = op.Int("count");
  const int64_t inner = op.Int("inner");
  const Shape& shape = *op.attr("shape").AsShape();
  const int64_t results = shape.size();
  if (results * count != op.shape(0).size() || results % inner != 0)
    return Invalid(op.shape(0), " does not reduce to ", shape, " by ", count, " terms ", inner,
                   " apart");
  const float divisor = op.Bool("average") ? static_cast<float>(count) : 1;
  const double each =
      kElementNanoseconds * static_cast<double>(count) + (inner == 1 ? kRowNanoseconds : 0);
  op.Output(0, shape);
  op.ParallelCost(each * static_cast<double>(results));
  if (inner == 1) {
    return [=](const Call& call) {
      call.ParallelFor(results, each, [&](int64_t begin, int64_t end) {
        Simd().reduce_rows(kind, call.in<float>(0) + begin * count, call.out<float>(0) + begin,
                           end - begin, count, divisor);
      });
    };
  }
  constexpr int64_t kBand = 128;  // Columns.
  const int64_t bands = CeilDiv(inner, kBand);
  return [=](const Call& call) {
    call.ParallelFor(results / inner * bands, each * static_cast<double>(std::min(inner, kBand)),
                     [&](int64_t begin, int64_t end) {
                       for (int64_t item = begin; item < end; ++item) {
                         const int64_t start = item / bands * inner;
                         const int64_t column = item % bands * kBand;
                         Simd().reduce_columns(kind, call.in<float>(0) + start * count + column,
                                               call.out<float>(0) + start + column, count,
                                               std::min(kBand, inner - column), inner, divisor);
                       }
                     });
  };
}

// Unless `centered`, it is an RMS norm: x * rsqrt(mean(x^2) + epsilon) * scale + shift.
absl::StatusOr<Kernel> LayerNorm(OpBuilder& op) {
  const int64_t columns = op.shape(1).size();
  const int64_t rows = op.shape(0).size() / columns;
  const Shape& shape = *op.attr("shape").AsShape();
  if (op.shape(2) != op.shape(1) || rows * columns != op.shape(0).size() ||
      shape.size() != op.shape(0).size())
    return Invalid(op.shape(0), " and ", shape, " are not both rows of ", op.shape(1));
  const double each = 3 * (kRowNanoseconds + kElementNanoseconds * static_cast<double>(columns));
  op.Output(0, shape, MayOverwrite(0));
  op.ParallelCost(each * static_cast<double>(rows));
  return [=, epsilon = op.Float("epsilon"), centered = op.Bool("centered")](const Call& call) {
    call.ParallelFor(rows, each, [&](int64_t begin, int64_t end) {
      Simd().layer_norm(call.in<float>(0) + begin * columns, call.out<float>(0) + begin * columns,
                        end - begin, columns, epsilon, centered, call.in<float>(1),
                        call.in<float>(2));
    });
  };
}

constexpr OpDef kOps[] = {
    {"_Reduce", "x: float32 -> y: float32; kind: i, average: b, count: i, inner: i, shape: shape",
     Reduce},
    {"_LayerNorm",
     "x: float32, scale: float32, shift: float32 -> y: float32; epsilon: f, shape: shape, "
     "centered: b = true",
     LayerNorm},
};

}  // namespace

OpTable TunedReduceOps() { return kOps; }

}  // namespace runnel::internal

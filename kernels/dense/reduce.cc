// The float32 reductions that the passes put in place of the general ones.

#include <algorithm>

#include "kernels/dense/tuned.h"
#include "kernels/math/reduction.h"

namespace runnel::internal {
namespace {

constexpr double kElementNanoseconds = 0.15;
constexpr double kRowNanoseconds = 4;

// A Sum, Mean, Max or Min, as the attribute "of" says, of the middle dimension of the input seen as
// [outer, count, inner]. It expands into that op if the input cannot be seen so.
absl::StatusOr<Kernel> Reduce(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Reduction reduction, ReadReduction(op));
  const std::string& of = op.String("of");
  const int64_t count = reduction.count;
  const int64_t results = reduction.result.size();
  int axis = op.shape(0).rank();
  while (axis > 0 && op.shape(0)[axis - 1] == reduction.kept[axis - 1]) --axis;
  const int64_t inner = reduction.kept.size(axis, reduction.kept.rank());
  int64_t adjacent = 1;
  while (axis > 0 && reduction.kept[axis - 1] == 1) adjacent *= op.shape(0)[--axis];
  if (count <= 1 || results == 0 || adjacent != count) {
    Expansion e;
    const auto plain =
        e.Op(of, {Expansion::Input(0), Expansion::Input(1)}, {{"keep_dims", op.Bool("keep_dims")}});
    return op.Expand(std::move(e), {plain});
  }
  const ReduceOp kind = of == "Max"   ? ReduceOp::kMax
                        : of == "Min" ? ReduceOp::kMin
                                      : ReduceOp::kSum;
  const float divisor = of == "Mean" ? static_cast<float>(count) : 1;
  const double each =
      kElementNanoseconds * static_cast<double>(count) + (inner == 1 ? kRowNanoseconds : 0);
  op.Output(0, reduction.result);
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
  if (op.shape(2) != op.shape(1) || rows * columns != op.shape(0).size())
    return Invalid(op.shape(0), " is not rows of ", op.shape(1));
  const double each = 3 * (kRowNanoseconds + kElementNanoseconds * static_cast<double>(columns));
  op.Output(0, op.shape(0), MayOverwrite(0));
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
    {"_Reduce", "x: float32, axes: index -> y: float32; of: s, keep_dims: b", Reduce},
    {"_LayerNorm",
     "x: float32, scale: float32, shift: float32 -> y: float32; epsilon: f, centered: b = true",
     LayerNorm},
};

}  // namespace

OpTable TunedReduceOps() { return kOps; }

}  // namespace runnel::internal

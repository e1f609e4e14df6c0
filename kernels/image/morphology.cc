// Maxima over windows that the tuned pools do not take: with their places, or with a filter added.

#include <algorithm>
#include <limits>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/index_output.h"
#include "kernels/nn/window.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Declares output 0, and returns the cost of one of its pixels.
absl::StatusOr<double> DeclareOutput(OpBuilder& op, const Window& window) {
  const Shape shape = window.OutputShape(window.channels);
  RETURN_IF_ERROR(CheckShape(op.dtype(0), shape));
  op.Output(0, shape);
  const double cost = static_cast<double>(window.taps()) * static_cast<double>(5 + window.channels);
  op.ParallelCost(cost * static_cast<double>(window.output_pixels()));
  return cost;
}

// Ties go to the first.
absl::StatusOr<Kernel> MaxPoolWithArgmax(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 4));
  ASSIGN_OR_RETURN(const Window window, MakeWindow(op.shape(0), {.sizes = op.Ints("ksize"),
                                                                 .strides = op.Ints("strides"),
                                                                 .padding = op.String("padding")}));
  ASSIGN_OR_RETURN(const double cost, DeclareOutput(op, window));
  op.Output(1, window.OutputShape(window.channels));
  const int64_t period = op.shape(0).size(op.Bool("include_batch_in_index") ? 0 : 1, 3);
  return Dispatch(
      kFloats + kIndices + Types<uint32_t, uint64_t>(), op.dtype(0),
      [&]<class T>() -> absl::StatusOr<Kernel> {
        return [=, n = window.channels, index_type = op.output_dtype(1)](const Call& call) {
          const IndexOutput places(index_type, call.out(1));
          call.ParallelFor(window.output_pixels(), cost, [&](int64_t begin, int64_t end) {
            for (int64_t pixel = begin; pixel < end; ++pixel) {
              T* const best = call.out<T>(0) + pixel * n;
              bool first = true;
              window.ForEachTap(pixel, [&](int64_t, int64_t source) {
                const T* const x = call.in<T>(0) + source * n;
                const int64_t place = source % period * n;
                for (int64_t c = 0; c < n; ++c) {
                  if (!first && !(best[c] < x[c])) continue;
                  best[c] = x[c];
                  places.Set(pixel * n + c, place + c);
                }
                first = false;
              });
            }
          });
        };
      });
}

// In float32, but a window that meets no input gives the lowest number of the op's own type.
Kernel DilateHalves(OpBuilder& op) {
  const double lowest = op.dtype(0) == DType::kFloat16 ? -0x1.FFCp15 : -0x1.FEp127;
  Expansion e;
  const auto wide = [&](int i) { return e.Cast(Expansion::Input(i), DType::kFloat32); };
  const auto maxima = e.Op(op.op_name(), {wide(0), wide(1)}, *op.request().attrs);
  const auto result =
      e.Cast(e.Op("Maximum", {maxima, e.Number(DType::kFloat32, lowest)}), op.dtype(0));
  return op.Expand(std::move(e), {result});
}

absl::StatusOr<Kernel> Dilation(OpBuilder& op) {
  if (op.dtype(0) == DType::kFloat16 || op.dtype(0) == DType::kBFloat16) return DilateHalves(op);
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 4));
  RETURN_IF_ERROR(op.ExpectRank(1, "filter", 3));
  const Shape& filter = op.shape(1);
  if (filter[2] != op.shape(0)[3])
    return Invalid("input ", op.shape(0), " and filter ", filter, " differ in their channels");
  const Dims sizes = {1, filter[0], filter[1], 1};
  ASSIGN_OR_RETURN(const Window window, MakeWindow(op.shape(0), {.sizes = sizes,
                                                                 .strides = op.Ints("strides"),
                                                                 .dilations = op.Ints("rates"),
                                                                 .padding = op.String("padding")}));
  ASSIGN_OR_RETURN(const double cost, DeclareOutput(op, window));
  return Dispatch(kFloats + kIntegers, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=, n = window.channels](const Call& call) {
      call.ParallelFor(window.output_pixels(), cost, [&](int64_t begin, int64_t end) {
        for (int64_t pixel = begin; pixel < end; ++pixel) {
          T* const best = call.out<T>(0) + pixel * n;
          std::fill_n(best, n, std::numeric_limits<T>::lowest());
          window.ForEachTap(pixel, [&](int64_t tap, int64_t source) {
            const T* const x = call.in<T>(0) + source * n;
            const T* const offsets = call.in<T>(1) + tap * n;
            for (int64_t c = 0; c < n; ++c) best[c] = std::max<T>(best[c], kAdd(x[c], offsets[c]));
          });
        }
      });
    };
  });
}

constexpr OpDef kOps[] = {
    {"MaxPoolWithArgmax",
     "input: T -> output: T, argmax: Targmax; T: real, Targmax: index = int64, ksize: list(i), "
     "strides: list(i), padding: s, include_batch_in_index: b = false",
     MaxPoolWithArgmax, kWidenHalves | kWidenSmallIntegers},
    {"Dilation2D",
     "input: T, filter: T -> output: T; T: real, strides: list(i), rates: list(i), padding: s",
     Dilation},
};

}  // namespace

OpTable MorphologyOps() { return kOps; }

}  // namespace runnel::internal

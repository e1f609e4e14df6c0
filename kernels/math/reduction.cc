// Reductions and scans along axes.

#include "kernels/math/reduction.h"

#include <bitset>
#include <limits>

#include "core/limits.h"
#include "kernels/engine/combiner.h"
#include "kernels/engine/loop_nest.h"
#include "kernels/engine/rows.h"

namespace runnel::internal {

absl::StatusOr<Reduction> ReadReduction(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const Dims axes, op.IntsOf(1));
  std::bitset<kMaxRank> reduced;
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
    if (reduced[axis]) return Invalid("axis ", axis, " is given twice");
    reduced[axis] = true;
  }
  const bool keep_dims = op.Bool("keep_dims");
  Reduction reduction;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (reduced[axis]) reduction.count *= shape[axis];
    reduction.kept.Append(reduced[axis] ? 1 : shape[axis]);
    if (keep_dims || !reduced[axis]) reduction.result.Append(reduction.kept.back());
  }
  return reduction;
}

namespace {

absl::StatusOr<Kernel> Fold(OpBuilder& op, Combine how, bool average) {
  ASSIGN_OR_RETURN(const Reduction reduction, ReadReduction(op));
  if (reduction.count == 1) {
    op.Alias(0, 0, reduction.result);
    return Kernel();
  }
  op.Output(0, reduction.result);
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const Combiner combiner, Combiner::For(how, op.dtype(0)));
  const LoopNest nest(shape,
                      std::array{shape.Strides(), BroadcastStrides(reduction.kept, shape.rank())});
  // The mean of nothing is NaN, or 0 for integers.
  const bool integer = op.dtype(0) == DType::kInt64 || op.dtype(0) == DType::kUint64;
  const bool divide = average && !(integer && reduction.count == 0);
  return [=, elements = Rows(op.dtype(0)), size = reduction.result.size(),
          count = static_cast<double>(reduction.count)](const Call& call) {
    elements.Fill(combiner.identity.data(), call.out(0), 0, size);
    const auto fold = nest.inner().step[1] == 0 ? combiner.all : combiner.each;
    nest.ForEachRun(0, nest.size(), [&](const LoopNest::Offsets& at, int64_t length) {
      fold(elements.At(call.in(0), at[0]), elements.At(call.out(0), at[1]), length);
    });
    if (divide) DivideElements(elements.dtype(), call.out(0), size, count);
  };
}

template <Combine how>
absl::StatusOr<Kernel> Reduce(OpBuilder& op) {
  return Fold(op, how, /*average=*/false);
}

absl::StatusOr<Kernel> Mean(OpBuilder& op) {
  const DType dtype = op.dtype(0);
  // TensorFlow's mean of no complex numbers is 0, and not NaN.
  const bool zero =
      op.shape(0).size() == 0 && (dtype == DType::kComplex64 || dtype == DType::kComplex128);
  if (SizeOf(dtype) >= sizeof(int64_t) || dtype == DType::kFloat32)
    return Fold(op, Combine::kAdd, /*average=*/!zero);
  // Narrow integers are summed without wrapping.
  Expansion e;
  const auto wide = e.Cast(Expansion::Input(0), DType::kInt64);
  const auto mean = e.Cast(
      e.Op("Mean", {wide, Expansion::Input(1)}, {{"keep_dims", op.Bool("keep_dims")}}), dtype);
  return op.Expand(std::move(e), {mean});
}

// A tensor seen as [outer, length, inner] around the axis that input 1 gives.
struct AroundAxis {
  int axis;
  int64_t outer;
  int64_t length;
  int64_t inner;
};

absl::StatusOr<AroundAxis> ReadAxis(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  RETURN_IF_ERROR(op.ExpectRank(1, "the axis", 0));
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(1));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
  return AroundAxis{axis, shape.size(0, axis), shape[axis], shape.size(axis + 1, shape.rank())};
}

template <Combine how>
absl::StatusOr<Kernel> Scan(OpBuilder& op) {
  ASSIGN_OR_RETURN(const AroundAxis view, ReadAxis(op));
  ASSIGN_OR_RETURN(const Combiner combiner, Combiner::For(how, op.dtype(0)));
  op.Output(0, op.shape(0), MayOverwrite(0));
  return [view, scan = combiner.scan, elements = Rows(op.dtype(0)), reverse = op.Bool("reverse"),
          inclusive = !op.Bool("exclusive")](const Call& call) {
    for (int64_t o = 0; o < view.outer; ++o) {
      const int64_t first = (o * view.length + (reverse ? view.length - 1 : 0)) * view.inner;
      for (int64_t i = first; i < first + view.inner; ++i) {
        scan(elements.At(call.in(0), i), elements.At(call.out(0), i), view.length,
             reverse ? -view.inner : view.inner, inclusive);
      }
    }
  };
}

// Ties go to the first index, and NaN never wins.
template <bool kLargest, class T>
void FindExtremes(const T* x, const AroundAxis& view, int64_t* found) {
  for (int64_t o = 0; o < view.outer; ++o, x += view.length * view.inner) {
    for (int64_t i = 0; i < view.inner; ++i) {
      T best = kLargest ? std::numeric_limits<T>::lowest() : std::numeric_limits<T>::max();
      int64_t index = 0;
      for (int64_t k = 0; k < view.length; ++k) {
        const T value = x[k * view.inner + i];
        if (kLargest ? value > best : value < best) {
          best = value;
          index = k;
        }
      }
      *found++ = index;
    }
  }
}

template <bool kLargest>
absl::StatusOr<Kernel> ArgExtreme(OpBuilder& op) {
  if (op.output_dtype(0) != DType::kInt64) {
    Expansion e;
    const auto wide = e.Op(op.op_name(), {Expansion::Input(0), Expansion::Input(1)});
    const auto narrow = e.Cast(wide, op.output_dtype(0));
    return op.Expand(std::move(e), {narrow});
  }
  ASSIGN_OR_RETURN(const AroundAxis view, ReadAxis(op));
  Shape shape = op.shape(0);
  if (view.length == 0) return Invalid("axis ", view.axis, " of ", shape, " is empty");
  shape.Erase(view.axis);
  op.Output(0, shape);
  return Dispatch(kFloats + kIntegers + Types<bool>(), op.dtype(0),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [view](const Call& call) {
                      FindExtremes<kLargest>(call.in<T>(0), view, call.out<int64_t>(0));
                    };
                  });
}

constexpr std::string_view kOfNumbers =
    "input: T, reduction_indices: index -> output: T; T: number, keep_dims: b = false";
constexpr std::string_view kOfReals =
    "input: T, reduction_indices: index -> output: T; T: real, keep_dims: b = false";
constexpr std::string_view kOfBools =
    "input: bool, reduction_indices: index -> output: bool; keep_dims: b = false";
constexpr std::string_view kScan =
    "x: T, axis: index -> out: T; T: number, exclusive: b = false, reverse: b = false";
constexpr std::string_view kArg =
    "input: T, dimension: index -> output: output_type; T: real|bool, "
    "output_type: index|int16|uint16 = int64";

constexpr OpDef kOps[] = {
    {"Sum", kOfNumbers, Reduce<Combine::kAdd>, kWidenHalves},
    {"Prod", kOfNumbers, Reduce<Combine::kMultiply>, kWidenHalves},
    {"Mean", kOfNumbers, Mean, kWidenHalves},
    {"Max", kOfReals, Reduce<Combine::kMax>, kWidenHalves},
    {"Min", kOfReals, Reduce<Combine::kMin>, kWidenHalves},
    {"All", kOfBools, Reduce<Combine::kMin>},
    {"Any", kOfBools, Reduce<Combine::kMax>},
    {"Cumsum", kScan, Scan<Combine::kAdd>, kWidenHalves},
    {"Cumprod", kScan, Scan<Combine::kMultiply>, kWidenHalves},
    {"ArgMax", kArg, ArgExtreme<true>, kWidenHalves},
    {"ArgMin", kArg, ArgExtreme<false>, kWidenHalves},
};

}  // namespace

OpTable ReductionOps() { return kOps; }

}  // namespace runnel::internal

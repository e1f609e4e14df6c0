// The Fourier transform ops, over the last one, two or three dimensions.

#include <algorithm>
#include <numeric>

#include "kernels/media/fft.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;

// Declares an output with rows of `width`, and runs `transform(plan, row, work)` for each.
template <class Plan, class Transform>
absl::StatusOr<Kernel> ForEachRow(OpBuilder& op, int64_t length, int64_t width,
                                  Transform transform) {
  Shape shape = op.shape(0);
  shape[shape.rank() - 1] = width;
  op.Output(0, shape);
  if (shape.size() == 0) return Kernel();
  RETURN_IF_ERROR(CheckFftLength(length));
  if (op.shapes_only()) return Kernel();
  Plan plan(length);
  const int64_t work_size = length + plan.work_size();
  op.Scratch(op.threads() * work_size * static_cast<int64_t>(sizeof(Complex128)));
  op.ParallelCost(plan.nanoseconds() * static_cast<double>(shape.outer()));
  return [=, plan = std::move(plan), rows = shape.outer()](const Call& call) {
    call.ParallelForLanes(rows, plan.nanoseconds(), [&](int64_t begin, int64_t end, int lane) {
      for (int64_t row = begin; row < end; ++row)
        transform(call, plan, row, call.scratch<Complex128>() + lane * work_size);
    });
  };
}

template <bool kInverse>
absl::StatusOr<Kernel> ComplexRows(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 1));
  const int64_t n = op.shape(0).back();
  return Dispatch(kComplexes, op.dtype(0), [&]<class T>() {
    return ForEachRow<Fft>(
        op, n, n, [n](const Call& call, const Fft& fft, int64_t row, Complex128* work) {
          std::copy_n(call.in<T>(0) + row * n, n, work);
          fft.Transform(work, work + n);
          // The inverse is the forward transform, scaled and read backward.
          if (kInverse) std::reverse(work + 1, work + n);
          const double scale = kInverse ? 1 / static_cast<double>(n) : 1;
          std::transform(work, work + n, call.out<T>(0) + row * n,
                         [&](Complex128 z) { return static_cast<T>(z * scale); });
        });
  });
}

// The lengths of a real transform over `rank` dimensions. The input is cut to fit them, and must be
// long enough or else empty, which stands for zeros.
absl::StatusOr<Shape> ReadLengths(OpBuilder& op, int rank, bool inverse) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", rank));
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(Shape lengths, op.ShapeOf(1));
  if (op.shape(1) != Shape{rank})
    return Invalid("fft_length is ", op.shape(1), " but must have ", rank, " elements");
  const DType real = inverse ? op.output_dtype(0) : op.dtype(0);
  const DType complex = inverse ? op.dtype(0) : op.output_dtype(0);
  if (2 * SizeOf(real) != SizeOf(complex))
    return Invalid("the parts of ", complex, " are not ", real);
  for (int d = 0; d < rank; ++d) {
    const int64_t size = shape[shape.rank() - rank + d];
    const int64_t needed = inverse && d == rank - 1 ? lengths[d] / 2 + 1 : lengths[d];
    if (lengths[d] < 0 || (size != 0 && size < needed))
      return Invalid("fft_length ", lengths, " does not fit an input of ", shape);
  }
  return lengths;
}

absl::StatusOr<Kernel> RealRows(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape lengths, ReadLengths(op, 1, /*inverse=*/false));
  const int64_t n = lengths[0];
  const int64_t given = op.shape(0).back();
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() {
    return ForEachRow<RealFft>(
        op, n, n == 0 ? 0 : n / 2 + 1,
        [=](const Call& call, const RealFft& fft, int64_t row, Complex128* work) {
          const T* const x = call.in<T>(0) + row * given;
          for (int64_t i = 0; i < n; ++i)
            reinterpret_cast<double*>(work)[i] = given == 0 ? 0 : x[i];
          fft.Transform(work);
          std::copy_n(work, fft.bins(), call.out<std::complex<T>>(0) + row * fft.bins());
        });
  });
}

absl::StatusOr<Kernel> InverseRealRows(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape lengths, ReadLengths(op, 1, /*inverse=*/true));
  const int64_t n = lengths[0];
  const int64_t given = op.shape(0).back();
  return Dispatch(kFloats, op.output_dtype(0), [&]<class T>() {
    return ForEachRow<Fft>(
        op, n, n, [=](const Call& call, const Fft& fft, int64_t row, Complex128* work) {
          const std::complex<T>* const bins = call.in<std::complex<T>>(0) + row * given;
          for (int64_t k = 0; k < n; ++k)
            work[k] = given == 0 ? 0 : k <= n / 2 ? std::conj(bins[k]) : bins[n - k];
          fft.Transform(work, work + n);
          std::transform(work, work + n, call.out<T>(0) + row * n, [&](Complex128 z) {
            return static_cast<T>(z.real() / static_cast<double>(n));
          });
        });
  });
}

// Applies the row transform `name` along the `count` dimensions before the last.
Ref AlongOuterAxes(Expansion& e, std::string_view name, Ref x, int rank, int count) {
  for (int axis = rank - 1 - count; axis < rank - 1; ++axis) {
    Dims swap(rank);
    std::iota(swap.begin(), swap.end(), 0);
    std::swap(swap[axis], swap.back());
    x = e.Transpose(e.Op(name, {e.Transpose(x, swap)}), swap);
  }
  return x;
}

template <int kRank, bool kInverse>
absl::StatusOr<Kernel> ComplexBlocks(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", kRank));
  const std::string_view name = kInverse ? "IFFT" : "FFT";
  Expansion e;
  const Ref result =
      AlongOuterAxes(e, name, e.Op(name, {Expansion::Input(0)}), op.shape(0).rank(), kRank - 1);
  return op.Expand(std::move(e), {result});
}

template <int kRank, bool kInverse>
absl::StatusOr<Kernel> RealBlocks(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape lengths, ReadLengths(op, kRank, kInverse));
  const Shape& shape = op.shape(0);
  const int rank = shape.rank();
  const Shape cut = shape.Sub(0, rank - kRank) + lengths.Sub(0, kRank - 1) + Shape{shape.back()};
  Expansion e;
  Ref x = shape.size() == 0
              ? e.Op("Fill", {e.Ints(cut.dims()), e.Number(op.dtype(0), 0)})
              : e.Op("Slice", {Expansion::Input(0), e.Ints(Dims(rank, 0)), e.Ints(cut.dims())});
  const Ref last = e.Const(Value::OfIndices(DType::kInt32, {1}, lengths.dims().last(1)));
  if (kInverse) {
    x = e.Op("IRFFT", {AlongOuterAxes(e, "IFFT", x, rank, kRank - 1), last},
             {{"Treal", op.output_dtype(0)}});
  } else {
    x = AlongOuterAxes(e, "FFT", e.Op("RFFT", {x, last}, {{"Tcomplex", op.output_dtype(0)}}), rank,
                       kRank - 1);
  }
  return op.Expand(std::move(e), {x});
}

constexpr std::string_view kComplex = "input: Tcomplex -> output: Tcomplex; Tcomplex: complex";
constexpr std::string_view kFromReal =
    "input: float32|float64, fft_length: int32 -> output: Tcomplex; Tcomplex: complex = complex64";
constexpr std::string_view kToReal =
    "input: complex, fft_length: int32 -> output: Treal; Treal: float32|float64 = float32";

constexpr OpDef kOps[] = {
    {"FFT", kComplex, ComplexRows<false>},
    {"FFT2D", kComplex, ComplexBlocks<2, false>},
    {"FFT3D", kComplex, ComplexBlocks<3, false>},
    {"IFFT", kComplex, ComplexRows<true>},
    {"IFFT2D", kComplex, ComplexBlocks<2, true>},
    {"IFFT3D", kComplex, ComplexBlocks<3, true>},
    {"RFFT", kFromReal, RealRows},
    {"RFFT2D", kFromReal, RealBlocks<2, false>},
    {"RFFT3D", kFromReal, RealBlocks<3, false>},
    {"IRFFT", kToReal, InverseRealRows},
    {"IRFFT2D", kToReal, RealBlocks<2, true>},
    {"IRFFT3D", kToReal, RealBlocks<3, true>},
};

}  // namespace

OpTable SpectralOps() { return kOps; }

}  // namespace runnel::internal

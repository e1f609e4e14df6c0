// Changes of type.

#include <bit>
#include <cmath>
#include <limits>

#include "kernels/engine/elementwise.h"
#include "kernels/math/float8.h"

namespace runnel::internal {
namespace {

template <class To, class From>
To Convert(From x) {
  if constexpr (Half<From>) {
    return Convert<To>(static_cast<float>(x));
  } else if constexpr (Complex<From> && Complex<To>) {
    return static_cast<To>(x);
  } else if constexpr (std::is_same_v<To, bool>) {
    return x != From{0};
  } else if constexpr (Complex<From>) {
    return Convert<To>(x.real());
  } else if constexpr (Complex<To>) {
    return static_cast<typename To::value_type>(x);
  } else if constexpr (Half<To>) {
    return To(static_cast<float>(x));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return ToInteger<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

// The bits after the point in the significand of a floating-point or complex type, else 0.
constexpr int FractionBits(DType dtype) {
  switch (dtype) {
    case DType::kBFloat16:
      return 7;
    case DType::kFloat16:
      return 10;
    case DType::kFloat32:
    case DType::kComplex64:
      return 23;
    case DType::kFloat64:
    case DType::kComplex128:
      return 52;
    default:
      return 0;
  }
}

// Clears the `bits` lowest bits of the significand, so that a conversion has nothing to round.
template <class T>
T Truncate(T x, int bits) {
  if constexpr (Complex<T>) {
    return {Truncate(x.real(), bits), Truncate(x.imag(), bits)};
  } else {
    using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    return std::isnan(x) ? x : std::bit_cast<T>(std::bit_cast<Bits>(x) >> bits << bits);
  }
}

// The run's attribute says whether to truncate.
template <class To, class From>
void CastLoop(const ElementRun& run) {
  const From* const x = static_cast<const From*>(run.in[0]);
  To* const y = static_cast<To*>(run.out);
  const int64_t count = run.count;
  constexpr int kKept = FractionBits(kDTypeOf<To>);
  constexpr int kLost = FractionBits(kDTypeOf<From>) - kKept;
  if constexpr (kKept > 0 && kLost > 0 && !Half<From>) {
    if (run.attribute != 0) {
      for (int64_t i = 0; i < count; ++i) y[i] = Convert<To>(Truncate(x[i], kLost));
      return;
    }
  }
  for (int64_t i = 0; i < count; ++i) y[i] = Convert<To>(x[i]);
}

template <class From, class... Tos>
ElementLoop FindCastFrom(DType to) {
  ElementLoop loop = nullptr;
  ((loop = to == kDTypeOf<Tos> ? CastLoop<Tos, From> : loop), ...);
  return loop;
}

template <class... Ts>
ElementLoop FindCast(Types<Ts...>, DType from, DType to) {
  ElementLoop loop = nullptr;
  ((loop = from == kDTypeOf<Ts> ? FindCastFrom<Ts, Ts...>(to) : loop), ...);
  return loop;
}

absl::StatusOr<Kernel> Cast(OpBuilder& op) {
  const DType from = PlainType(op.dtype(0));
  const DType to = PlainType(op.output_dtype(0));
  if (from == to) {
    op.Alias(0, 0, op.shape(0));
    return Kernel();
  }
  if (IsFloat8(from) || IsFloat8(to)) return CastFloat8(op);
  const ElementLoop loop =
      FindCast(kFloats + kHalves + kIntegers + kComplexes + Types<bool>(), from, to);
  if (loop == nullptr) return Unsupported("there is no cast from ", from, " to ", to);
  return Elementwise(op, loop, op.Bool("Truncate") ? 1 : 0);
}

absl::StatusOr<Kernel> Bitcast(OpBuilder& op) {
  const auto from = static_cast<int64_t>(SizeOf(op.dtype(0)));
  const auto to = static_cast<int64_t>(SizeOf(op.output_dtype(0)));
  Shape shape = op.shape(0);
  if (from > to) shape.Append(from / to);
  if (from >= to) {
    op.Alias(0, 0, shape);
    return Kernel();
  }
  if (shape.rank() == 0 || shape.back() != to / from) {
    return Invalid("to make ", op.output_dtype(0), " from ", op.dtype(0), ", the last size of ",
                   shape, " must be ", to / from);
  }
  // A copy, since the input may not be aligned for the wider type.
  op.Output(0, shape.Sub(0, shape.rank() - 1));
  return [dtype = op.dtype(0), size = shape.size()](const Call& call) {
    CopyElements(dtype, call.in(0), call.out(0), size);
  };
}

constexpr OpDef kOps[] = {
    {"Cast", "x: SrcT -> y: DstT; Truncate: b = false", Cast},
    {"Bitcast", "input: T -> output: type; T: number|quantized, type: number|quantized", Bitcast},
};

}  // namespace

OpTable CastOps() { return kOps; }

}  // namespace runnel::internal

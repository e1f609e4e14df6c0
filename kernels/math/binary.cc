// Elementwise arithmetic on two or more tensors that has no vector form.

#include <algorithm>
#include <cmath>

#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

constexpr auto kReals = kFloats + kIntegers;

// The remainder with the sign of x.
constexpr auto kTruncateMod = []<class T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return kSubtract(x, kMultiply(kDivide(x, y), y));
  } else {
    return std::fmod(x, y);
  }
};

// The remainder with the sign of y.
constexpr auto kFloorMod = []<class T>(T x, T y) -> T {
  const T rest = kTruncateMod(x, y);
  return rest != 0 && std::signbit(rest) != std::signbit(y) ? kAdd(rest, y) : rest;
};

constexpr auto kTruncateDiv = []<class T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return kDivide(x, y);
  } else {
    return std::trunc(x / y);
  }
};

constexpr auto kFloorDiv = []<class T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return kDivide(x, y) - (kTruncateMod(x, y) != kFloorMod(x, y));
  } else {
    return std::floor(x / y);
  }
};

template <class T>
T ShiftCount(T count) {
  return std::clamp<T>(count, 0, 8 * sizeof(T) - 1);
}

constexpr auto kLeftShift = []<class T>(T x, T y) {
  return static_cast<Computed<T>>(x) << ShiftCount(y);
};
constexpr auto kRightShift = [](auto x, auto y) { return x >> ShiftCount(y); };

template <auto types, auto f>
absl::StatusOr<Kernel> Dividing(OpBuilder& op) {
  return Guarded(op, FindBinaryLoop<f>(types, op.dtype(0)), kDivisor);
}

absl::StatusOr<Kernel> MakeComplex(OpBuilder& op) {
  if (2 * SizeOf(op.dtype(0)) != SizeOf(op.output_dtype(0))) {
    return Invalid("the parts of ", op.output_dtype(0), " are not ", op.dtype(0));
  }
  return Binary<kFloats, [](auto x, auto y) { return std::complex(x, y); }>(op);
}

absl::StatusOr<Kernel> AddN(OpBuilder& op) {
  if (op.input_count() == 0) return Invalid("there is nothing to add");
  RETURN_IF_ERROR(ExpectSameShapes(op));
  Expansion e;
  Expansion::Ref sum = Expansion::Input(0);
  if (op.input_count() == 1) sum = e.Op("Identity", {sum});
  for (int i = 1; i < op.input_count(); ++i) sum = e.Op("AddV2", {sum, Expansion::Input(i)});
  return op.Expand(std::move(e), {sum});
}

absl::StatusOr<Kernel> ClipByValue(OpBuilder& op) {
  for (const int bound : {1, 2}) {
    if (op.shape(bound).rank() != 0 && op.shape(bound) != op.shape(0)) {
      return Invalid("a bound is ", op.shape(bound), " but must be a scalar or ", op.shape(0));
    }
  }
  Expansion e;
  const auto capped = e.Op("Minimum", {Expansion::Input(0), Expansion::Input(2)});
  const auto clipped = e.Op("Maximum", {capped, Expansion::Input(1)});
  return op.Expand(std::move(e), {clipped});
}

constexpr std::string_view kOfReals = "x: T, y: T -> z: T; T: real";
constexpr std::string_view kOfIntegers = "x: T, y: T -> z: T; T: int";

constexpr OpDef kOps[] = {
    {"AddN", "inputs: N * T -> sum: T; T: number", AddN, kWidenHalves},
    {"AccumulateNV2", "inputs: N * T -> sum: T; T: number", AddN, kWidenHalves},
    {"ClipByValue", "t: T, clip_value_min: T, clip_value_max: T -> output: T; T: real", ClipByValue,
     kWidenHalves},

    {"FloorDiv", kOfReals, Dividing<kReals, kFloorDiv>, kWidenHalves},
    {"FloorMod", kOfReals, Dividing<kReals, kFloorMod>, kWidenHalves},
    {"TruncateDiv", kOfReals, Dividing<kReals, kTruncateDiv>, kWidenHalves},
    {"TruncateMod", kOfReals, Dividing<kReals, kTruncateMod>, kWidenHalves},
    {"Mod", kOfReals, Dividing<kReals, kTruncateMod>, kWidenHalves},

    {"Atan2", "y: T, x: T -> z: T; T: float",
     Binary<kFloats, [](auto y, auto x) { return std::atan2(y, x); }>, kWidenHalves},
    {"Complex", "real: T, imag: T -> out: Tout; T: float32|float64, Tout: complex = complex64",
     MakeComplex},

    {"BitwiseAnd", kOfIntegers, Binary<kIntegers, [](auto x, auto y) { return x & y; }>},
    {"BitwiseOr", kOfIntegers, Binary<kIntegers, [](auto x, auto y) { return x | y; }>},
    {"BitwiseXor", kOfIntegers, Binary<kIntegers, [](auto x, auto y) { return x ^ y; }>},
    {"LeftShift", kOfIntegers, Binary<kIntegers, kLeftShift>},
    {"RightShift", kOfIntegers, Binary<kIntegers, kRightShift>},
};

}  // namespace

OpTable BinaryOps() { return kOps; }

}  // namespace runnel::internal

// Elementwise arithmetic on two or more tensors.

#include <algorithm>
#include <cmath>

#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

constexpr auto kReals = kFloats + kIntegers;
constexpr auto kFields = kFloats + kComplexes;
constexpr auto kNumbers = kReals + kComplexes;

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

constexpr auto kPower = []<class T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    T power = 1;
    for (; y > 0; y /= 2, x = kMultiply(x, x)) {
      if (y % 2 == 1) power = kMultiply(power, x);
    }
    return power;
  } else {
    return y == T{0} ? T{1} : std::pow(x, y);
  }
};

constexpr auto kSquaredDifference = [](auto x, auto y) {
  const auto difference = kSubtract(x, y);
  return kMultiply(kConjugate(difference), difference);
};

constexpr auto kXlog1py = []<class T>(T x, T y) {
  if constexpr (Complex<T>) {
    return x == T{0} ? x : x * std::log(y + T{1});
  } else {
    return x == 0 ? x : x * std::log1p(y);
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

// What an integer op requires of each element of its second input.
struct Requirement {
  bool zero;
  bool negative;
  const char* complaint;
};
constexpr Requirement kDivisor = {
    .zero = false, .negative = true, .complaint = "integer division by zero"};
constexpr Requirement kExponent = {.zero = true,
                                   .negative = false,
                                   .complaint = "an integer cannot be raised to a negative power"};

absl::StatusOr<Kernel> Guarded(OpBuilder& op, ElementLoop loop, const Requirement& allows) {
  ASSIGN_OR_RETURN(Kernel kernel, Elementwise(op, loop));
  using Scan = bool (*)(const Call&, int64_t, const Requirement&);
  const auto passes = Dispatch(kIntegers, op.dtype(1), []<class T>() -> absl::StatusOr<Scan> {
    return [](const Call& call, int64_t count, const Requirement& allowed) {
      return std::all_of(call.in<T>(1), call.in<T>(1) + count,
                         [&](T y) { return y > 0 || (y == 0 ? allowed.zero : allowed.negative); });
    };
  });
  if (!passes.ok()) return kernel;  // Not an integer.
  return [kernel = std::move(kernel), passes = *passes, count = op.shape(1).size(),
          allows](const Call& call) {
    return passes(call, count, allows) ? kernel(call) : Invalid(allows.complaint);
  };
}

template <auto types, auto f, const Requirement& allows = kDivisor>
absl::StatusOr<Kernel> Checked(OpBuilder& op) {
  return Guarded(op, FindBinaryLoop<f>(types, op.dtype(0)), allows);
}

absl::StatusOr<Kernel> Add(OpBuilder& op) {
  if (op.dtype(0) != DType::kString) return Binary<kNumbers, kAdd>(op);
  return Binary<Types<std::string>{},
                [](const std::string& x, const std::string& y) { return x + y; }>(op);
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

constexpr std::string_view kOfNumbers = "x: T, y: T -> z: T; T: number";
constexpr std::string_view kOfReals = "x: T, y: T -> z: T; T: real";
constexpr std::string_view kOfFields = "x: T, y: T -> z: T; T: float|complex";
constexpr std::string_view kOfIntegers = "x: T, y: T -> z: T; T: int";

constexpr OpDef kOps[] = {
    {"Add", "x: T, y: T -> z: T; T: number|string", Add, kWidenHalves},
    {"AddV2", kOfNumbers, Add, kWidenHalves},
    {"AddN", "inputs: N * T -> sum: T; T: number", AddN, kWidenHalves},
    {"AccumulateNV2", "inputs: N * T -> sum: T; T: number", AddN, kWidenHalves},
    {"Sub", kOfNumbers, Binary<kNumbers, kSubtract>, kWidenHalves},
    {"Mul", kOfNumbers, Binary<kNumbers, kMultiply>, kWidenHalves},
    {"SquaredDifference", kOfNumbers, Binary<kNumbers, kSquaredDifference>, kWidenHalves},
    {"Pow", kOfNumbers, Checked<kNumbers, kPower, kExponent>, kWidenHalves},
    {"Maximum", kOfReals, Binary<kReals, kMaximum>, kWidenHalves},
    {"Minimum", kOfReals, Binary<kReals, kMinimum>, kWidenHalves},
    {"ClipByValue", "t: T, clip_value_min: T, clip_value_max: T -> output: T; T: real", ClipByValue,
     kWidenHalves},

    {"Div", kOfNumbers, Checked<kNumbers, kDivide>, kWidenHalves},
    {"RealDiv", kOfNumbers, Checked<kNumbers, kDivide>, kWidenHalves},
    {"FloorDiv", kOfReals, Checked<kReals, kFloorDiv>, kWidenHalves},
    {"FloorMod", kOfReals, Checked<kReals, kFloorMod>, kWidenHalves},
    {"TruncateDiv", kOfReals, Checked<kReals, kTruncateDiv>, kWidenHalves},
    {"TruncateMod", kOfReals, Checked<kReals, kTruncateMod>, kWidenHalves},
    {"Mod", kOfReals, Checked<kReals, kTruncateMod>, kWidenHalves},

    {"DivNoNan", kOfFields,
     Binary<kFields, []<class T>(T x, T y) { return y == T{0} ? T{0} : x / y; }>, kWidenHalves},
    {"MulNoNan", kOfFields,
     Binary<kFields, []<class T>(T x, T y) { return y == T{0} ? T{0} : x * y; }>, kWidenHalves},
    {"Xdivy", kOfFields, Binary<kFields, []<class T>(T x, T y) { return x == T{0} ? x : x / y; }>,
     kWidenHalves},
    {"Xlogy", kOfFields,
     Binary<kFields, []<class T>(T x, T y) { return x == T{0} ? x : x * std::log(y); }>,
     kWidenHalves},
    {"Xlog1py", kOfFields, Binary<kFields, kXlog1py>, kWidenHalves},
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

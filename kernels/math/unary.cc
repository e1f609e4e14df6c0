// Elementwise functions of one tensor.

#include <cmath>

#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

constexpr auto kNegate = []<class T>(T x) {
  return std::is_integral_v<T> ? kSubtract(T{0}, x) : static_cast<T>(-x);
};
constexpr auto kReciprocal = []<class T>(T x) { return T{1} / x; };
constexpr auto kRound = []<class T>(T x) {
  if constexpr (std::is_floating_point_v<T>) x = std::nearbyint(x);
  return x;
};

constexpr auto kAbs = []<class T>(T x) {
  if constexpr (std::is_integral_v<T>) {
    return x < 0 ? kNegate(x) : x;
  } else {
    return std::abs(x);
  }
};

constexpr auto kSign = []<class T>(T x) -> T {
  if constexpr (Complex<T>) {
    return x == T{0} ? x : x / std::abs(x);
  } else {
    return std::isnan(x) ? x : static_cast<T>((x > 0) - (x < 0));
  }
};

constexpr auto kExpm1 = []<class T>(T x) {
  if constexpr (Complex<T>) {
    return std::exp(x) - T{1};
  } else {
    return std::expm1(x);
  }
};

constexpr auto kLog1p = []<class T>(T x) {
  if constexpr (Complex<T>) {
    return std::log(x + T{1});
  } else {
    return std::log1p(x);
  }
};

// std::lgamma() writes a global.
constexpr auto kLgamma = [](double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
};

constexpr auto kFields = kFloats + kComplexes;
constexpr auto kSigned = kFloats + kIndices + Types<int8_t, int16_t>();

constexpr std::string_view kOfFloat = "x: T -> y: T; T: float";
constexpr std::string_view kOfField = "x: T -> y: T; T: float|complex";
constexpr std::string_view kOfSigned = "x: T -> y: T; T: float|index|int8|int16|complex";
constexpr std::string_view kTest = "x: T -> y: bool; T: float";

// The output has the precision of the input, which the file states a second time.
template <auto types, auto f>
absl::StatusOr<Kernel> ComplexPart(OpBuilder& op) {
  if (2 * SizeOf(op.output_dtype(0)) != SizeOf(op.dtype(0))) {
    return Invalid("the parts of ", op.dtype(0), " are not ", op.output_dtype(0));
  }
  return Unary<types, f>(op);
}
constexpr std::string_view kPart =
    "input: T -> output: Tout; T: complex, Tout: float32|float64 = float32";

constexpr OpDef kOps[] = {
    {"Abs", "x: T -> y: T; T: float|index|int8|int16", Unary<kSigned, kAbs>, kWidenHalves},
    {"Neg", kOfSigned, Unary<kSigned + kComplexes, kNegate>, kWidenHalves},
    {"Sign", kOfSigned, Unary<kSigned + kComplexes, kSign>, kWidenHalves},
    {"Square", "x: T -> y: T; T: number",
     Unary<kFields + kIntegers, [](auto x) { return kMultiply(x, x); }>, kWidenHalves},
    {"Inv", kOfField, Unary<kFields, kReciprocal>, kWidenHalves},
    {"Reciprocal", kOfField, Unary<kFields, kReciprocal>, kWidenHalves},
    {"Sqrt", kOfField, Unary<kFields, [](auto x) { return std::sqrt(x); }>, kWidenHalves},
    {"Rsqrt", kOfField, Unary<kFields, [](auto x) { return kReciprocal(std::sqrt(x)); }>,
     kWidenHalves},

    {"Ceil", kOfFloat, Unary<kFloats, [](auto x) { return std::ceil(x); }>, kWidenHalves},
    {"Floor", kOfFloat, Unary<kFloats, [](auto x) { return std::floor(x); }>, kWidenHalves},
    {"Rint", kOfFloat, Unary<kFloats, kRound>, kWidenHalves},
    {"Round", "x: T -> y: T; T: float|index", Unary<kFloats + kIndices, kRound>, kWidenHalves},

    {"Exp", kOfField, Unary<kFields, [](auto x) { return std::exp(x); }>, kWidenHalves},
    {"Expm1", kOfField, Unary<kFields, kExpm1>, kWidenHalves},
    {"Log", kOfField, Unary<kFields, [](auto x) { return std::log(x); }>, kWidenHalves},
    {"Log1p", kOfField, Unary<kFields, kLog1p>, kWidenHalves},
    {"Sigmoid", kOfField,
     Unary<kFields, []<class T>(T x) { return kReciprocal(T{1} + std::exp(-x)); }>, kWidenHalves},
    {"Erf", kOfFloat, Unary<kFloats, [](auto x) { return std::erf(x); }>, kWidenHalves},
    {"Erfc", kOfFloat, Unary<kFloats, [](auto x) { return std::erfc(x); }>, kWidenHalves},
    {"Lgamma", kOfFloat, Unary<kFloats, kLgamma>, kWidenHalves},

    {"Sin", kOfField, Unary<kFields, [](auto x) { return std::sin(x); }>, kWidenHalves},
    {"Cos", kOfField, Unary<kFields, [](auto x) { return std::cos(x); }>, kWidenHalves},
    {"Tan", kOfField, Unary<kFields, [](auto x) { return std::tan(x); }>, kWidenHalves},
    {"Asin", kOfField, Unary<kFields, [](auto x) { return std::asin(x); }>, kWidenHalves},
    {"Acos", kOfField, Unary<kFields, [](auto x) { return std::acos(x); }>, kWidenHalves},
    {"Atan", kOfField, Unary<kFields, [](auto x) { return std::atan(x); }>, kWidenHalves},
    {"Sinh", kOfField, Unary<kFields, [](auto x) { return std::sinh(x); }>, kWidenHalves},
    {"Cosh", kOfField, Unary<kFields, [](auto x) { return std::cosh(x); }>, kWidenHalves},
    {"Tanh", kOfField, Unary<kFields, [](auto x) { return std::tanh(x); }>, kWidenHalves},
    {"Asinh", kOfField, Unary<kFields, [](auto x) { return std::asinh(x); }>, kWidenHalves},
    {"Acosh", kOfField, Unary<kFields, [](auto x) { return std::acosh(x); }>, kWidenHalves},
    {"Atanh", kOfField, Unary<kFields, [](auto x) { return std::atanh(x); }>, kWidenHalves},

    {"IsFinite", kTest, Unary<kFloats, [](auto x) { return std::isfinite(x); }>, kWidenHalves},
    {"IsInf", kTest, Unary<kFloats, [](auto x) { return std::isinf(x); }>, kWidenHalves},
    {"IsNan", kTest, Unary<kFloats, [](auto x) { return std::isnan(x); }>, kWidenHalves},
    {"LogicalNot", "x: bool -> y: bool", Unary<Types<bool>{}, [](bool x) { return !x; }>},
    {"Invert", "x: T -> y: T; T: int", Unary<kIntegers, [](auto x) { return ~x; }>},

    {"Real", kPart, ComplexPart<kComplexes, [](auto z) { return z.real(); }>},
    {"Imag", kPart, ComplexPart<kComplexes, [](auto z) { return z.imag(); }>},
    {"Angle", kPart, ComplexPart<kComplexes, [](auto z) { return std::arg(z); }>},
    {"ComplexAbs", "x: T -> y: Tout; T: complex, Tout: float32|float64 = float32",
     ComplexPart<kComplexes, kAbs>},
    {"Conj", "input: T -> output: T; T: complex", Unary<kComplexes, kConjugate>},
};

}  // namespace

OpTable UnaryOps() { return kOps; }

}  // namespace runnel::internal

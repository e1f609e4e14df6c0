// The elementwise ops that have a vector form, each defined once. A row gives an op its signature,
// its loop for every type (kernels/math/vectorized.cc), and on float32 its instruction in fused
// programs for every instruction set (kernels/simd/map.cc).

#ifndef RUNNEL_KERNELS_SIMD_FUNCTIONS_H_
#define RUNNEL_KERNELS_SIMD_FUNCTIONS_H_

#include "kernels/engine/activation_constants.h"
#include "kernels/simd/math.h"

namespace runnel::internal::elementwise {

// The types that a row is compiled for, and what else its op does.
enum Traits : unsigned {
  kFloat = 1 << 0,
  kComplex = 1 << 1,
  kIndex = 1 << 2,
  kSmallSigned = 1 << 3,
  kUnsigned = 1 << 4,
  kBool = 1 << 5,
  kString = 1 << 6,
  kField = kFloat | kComplex,
  kSigned = kFloat | kIndex | kSmallSigned,
  kReal = kSigned | kUnsigned,
  kNumber = kReal | kComplex,

  kCommutes = 1 << 7,
  kDivides = 1 << 8,    // An integer divisor of zero is an error,
  kRaises = 1 << 9,     // and so is a negative integer exponent.
  kCompares = 1 << 10,  // The result is a bool, and of vectors a mask.
  kEquates = 1 << 11,   // Shapes that do not broadcast may count as unequal.
};

template <unsigned kTraits>
struct Domain {
  const char* signature;
};

inline constexpr Domain<kFloat> kOfFloat{"x: T -> y: T; T: float"};
inline constexpr Domain<kField> kOfField{"x: T -> y: T; T: float|complex"};
inline constexpr Domain<kSigned | kComplex> kOfSigned{
    "x: T -> y: T; T: float|index|int8|int16|complex"};
inline constexpr Domain<kReal> kRectifier{"features: T -> activations: T; T: real"};
inline constexpr Domain<kFloat> kActivation{"features: T -> activations: T; T: float"};
template <unsigned kMore = 0>
inline constexpr Domain<kNumber | kMore> kOfNumbers{"x: T, y: T -> z: T; T: number"};
inline constexpr Domain<kReal | kCommutes> kExtreme{"x: T, y: T -> z: T; T: real"};
inline constexpr Domain<kField> kOfFields{"x: T, y: T -> z: T; T: float|complex"};
inline constexpr Domain<kReal | kCompares> kOrder{"x: T, y: T -> z: bool; T: real"};
inline constexpr Domain<kNumber | kBool | kString | kCompares | kEquates> kEquality{
    "x: T, y: T -> z: bool; T: number|bool|string, incompatible_shape_error: b = true"};

// Rough nanoseconds for one vector. A row that states none takes 1.
inline constexpr int kSlow = 5;
inline constexpr int kVerySlow = 25;

inline constexpr auto kReciprocal = []<class T>(T x) { return Number<T>(1) / x; };
inline constexpr auto kRelu = []<class T>(T x) { return x < T{} ? T{} : x; };
inline constexpr auto kRound = [](auto x) { return Round(x); };

// Calls `row(name, domain, function, nanoseconds)` for each op. An instruction is a position here.
template <class Row>
constexpr void ForEachFunction(Row&& row) {
  // clang-format off
  row("Abs", Domain<kSigned>{"x: T -> y: T; T: float|index|int8|int16"}, [](auto x) { return Abs(x); });
  row("Neg", kOfSigned, [](auto x) { return Negate(x); });
  row("Sign", kOfSigned, [](auto x) { return Sign(x); });
  row("Square", Domain<kNumber>{"x: T -> y: T; T: number"}, [](auto x) { return kMultiply(x, x); });
  row("Inv", kOfField, kReciprocal);
  row("Reciprocal", kOfField, kReciprocal);
  row("Sqrt", kOfField, [](auto x) { return psqrt(x); });
  row("Rsqrt", kOfField, [](auto x) { return kReciprocal(psqrt(x)); });
  row("Ceil", kOfFloat, [](auto x) { return pceil(x); });
  row("Floor", kOfFloat, [](auto x) { return pfloor(x); });
  row("Rint", kOfFloat, kRound);
  row("Round", Domain<kFloat | kIndex>{"x: T -> y: T; T: float|index"}, kRound);

  row("Exp", kOfField, [](auto x) { return pexp(x); }, kSlow);
  row("Expm1", kOfField, [](auto x) { return pexpm1(x); }, 2 * kSlow);
  row("Log", kOfField, [](auto x) { return plog(x); }, kSlow);
  row("Log1p", kOfField, [](auto x) { return plog1p(x); }, kSlow);
  row("Sin", kOfField, [](auto x) { return psin(x); }, kSlow);
  row("Cos", kOfField, [](auto x) { return pcos(x); }, kSlow);
  row("Tanh", kOfField, [](auto x) { return ptanh(x); }, kSlow);
  row("Sigmoid", kOfField, [](auto x) { return Sigmoid(x); }, kSlow);
  row("Erf", kOfFloat, [](auto x) { return Erf(x); }, kSlow);
  row("Erfc", kOfFloat, [](auto x) { return Erfc(x); }, kSlow);

  row("Relu", kRectifier, kRelu);
  row("Relu6", kRectifier, []<class T>(T x) { return x > Number<T>(6) ? Number<T>(6) : kRelu(x); });
  row("Elu", kActivation, [](auto x) { return x < 0 ? ExpUpToOne(x) - 1 : x; }, kSlow);
  row("Selu", kActivation, []<class T>(T x) {
    return x < 0 ? Number<T>(kSeluScaleAlpha) * (ExpUpToOne(x) - 1) : Number<T>(kSeluScale) * x;
  }, kSlow);
  row("Softplus", kActivation, [](auto x) { return kRelu(x) + plog1p(ExpUpToOne(-Abs(x))); }, 2 * kSlow);
  row("Softsign", kActivation, [](auto x) { return x / (1 + Abs(x)); });
  row("_Gelu", kActivation, [](auto x) { return x * NormalCdf(x); }, kSlow);
  row("_GeluTanh", kActivation, []<class T>(T x) {
    return x * Sigmoid(x * (Number<T>(2 * kGeluScale) + Number<T>(2 * kGeluScale * kGeluCube) * x * x));
  }, kSlow);
  row("_PRelu", Domain<kFloat>{"x: T, slope: T -> y: T; T: float"}, [](auto x, auto slope) { return x > 0 ? x : x * slope; });

  row("Add", Domain<kNumber | kString>{"x: T, y: T -> z: T; T: number|string"}, kAdd);
  row("AddV2", kOfNumbers<kCommutes>, kAdd);
  row("Sub", kOfNumbers<>, kSubtract);
  row("Mul", kOfNumbers<kCommutes>, kMultiply);
  row("Div", kOfNumbers<kDivides>, kDivide);
  row("RealDiv", kOfNumbers<kDivides>, kDivide);
  row("Pow", kOfNumbers<kRaises>, [](auto x, auto y) { return Power(x, y); }, kVerySlow);
  row("Maximum", kExtreme, kMaximum);
  row("Minimum", kExtreme, kMinimum);
  row("SquaredDifference", kOfNumbers<kCommutes>, [](auto x, auto y) {
    return kMultiply(kConjugate(kSubtract(x, y)), kSubtract(x, y));
  });
  row("DivNoNan", kOfFields, []<class T>(T x, T y) { return y == T{} ? T{} : x / y; });
  row("MulNoNan", kOfFields, []<class T>(T x, T y) { return y == T{} ? T{} : x * y; });
  row("Xdivy", kOfFields, []<class T>(T x, T y) { return x == T{} ? x : x / y; });
  row("Xlogy", kOfFields, []<class T>(T x, T y) { return x == T{} ? x : x * plog(y); }, kSlow);
  row("Xlog1py", kOfFields, []<class T>(T x, T y) { return x == T{} ? x : x * plog1p(y); }, kSlow);

  row("Equal", kEquality, [](const auto& x, const auto& y) { return x == y; });
  row("NotEqual", kEquality, [](const auto& x, const auto& y) { return x != y; });
  row("Less", kOrder, [](auto x, auto y) { return x < y; });
  row("LessEqual", kOrder, [](auto x, auto y) { return x <= y; });
  row("Greater", kOrder, [](auto x, auto y) { return x > y; });
  row("GreaterEqual", kOrder, [](auto x, auto y) { return x >= y; });
  // clang-format on
}

inline constexpr int kFunctionCount = [] {
  int count = 0;
  ForEachFunction([&](auto&&...) { ++count; });
  return count;
}();

}  // namespace runnel::internal::elementwise

#endif  // RUNNEL_KERNELS_SIMD_FUNCTIONS_H_

// Elementwise functions of one tensor that have no vector form.

#include <cmath>

#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

// std::lgamma() writes a global.
constexpr auto kLgamma = [](double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
};

constexpr auto kFields = kFloats + kComplexes;

constexpr std::string_view kOfFloat = "x: T -> y: T; T: float";
constexpr std::string_view kOfField = "x: T -> y: T; T: float|complex";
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

    {"Lgamma", kOfFloat, Unary<kFloats, kLgamma>, kWidenHalves},

    {"Tan", kOfField, Unary<kFields, [](auto x) { return std::tan(x); }>, kWidenHalves},
    {"Asin", kOfField, Unary<kFields, [](auto x) { return std::asin(x); }>, kWidenHalves},
    {"Acos", kOfField, Unary<kFields, [](auto x) { return std::acos(x); }>, kWidenHalves},
    {"Atan", kOfField, Unary<kFields, [](auto x) { return std::atan(x); }>, kWidenHalves},
    {"Sinh", kOfField, Unary<kFields, [](auto x) { return std::sinh(x); }>, kWidenHalves},
    {"Cosh", kOfField, Unary<kFields, [](auto x) { return std::cosh(x); }>, kWidenHalves},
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
     ComplexPart<kComplexes, [](auto z) { return std::abs(z); }>},
    {"Conj", "input: T -> output: T; T: complex", Unary<kComplexes, kConjugate>},
};

}  // namespace

OpTable UnaryOps() { return kOps; }

}  // namespace runnel::internal

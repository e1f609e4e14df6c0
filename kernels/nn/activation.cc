// The gradients of activation functions. Those themselves are in kernels/simd/functions.h.

#include <array>
#include <cmath>

#include "kernels/engine/activation_constants.h"
#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> LeakyRelu(OpBuilder& op) {
  Expansion e;
  const auto y = e.Op("_PRelu", {Expansion::Input(0), e.Number(op.dtype(0), op.Float("alpha"))});
  return op.Expand(std::move(e), {y});
}

// `condition ? a : b` with no branch, which the signs of activations would mispredict half the
// time.
template <class T>
T Pick(bool condition, T a, T b) {
  return std::array{b, a}[condition ? 1 : 0];
}

// Gradients, from the incoming gradient `g` and the function's input `x` or its output `y`.
constexpr auto kReluGrad = []<class T>(T g, T x) { return g * Pick<T>(x > 0, 1, 0); };
constexpr auto kRelu6Grad = []<class T>(T g, T x) {
  return kReluGrad(g, x) * Pick<T>(x < 6, 1, 0);
};
constexpr auto kEluGrad = [](auto g, auto y) { return Pick(y < 0, g * (y + 1), g); };
constexpr auto kSeluGrad = [](auto g, auto y) {
  return g * Pick(y < 0, y + kSeluScaleAlpha, kSeluScale);
};
constexpr auto kSoftplusGrad = [](auto g, auto x) { return g / (1 + std::exp(-x)); };
constexpr auto kSoftsignGrad = [](auto g, auto x) {
  return g / ((1 + std::abs(x)) * (1 + std::abs(x)));
};
constexpr auto kSigmoidGrad = []<class T>(T y, T g) { return g * y * (T{1} - y); };
constexpr auto kTanhGrad = []<class T>(T y, T g) { return g * (T{1} - y * y); };
constexpr auto kSqrtGrad = []<class T>(T y, T g) { return T{0.5} * g / kConjugate(y); };
constexpr auto kRsqrtGrad = []<class T>(T y, T g) { return T{-0.5} * g * kConjugate(y * y * y); };
constexpr auto kReciprocalGrad = [](auto y, auto g) { return -g * kConjugate(y * y); };

template <auto types, auto f>
absl::StatusOr<Kernel> Gradient(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSameShapes(op));
  return Binary<types, f>(op);
}

absl::StatusOr<Kernel> LeakyReluGrad(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSameShapes(op));
  constexpr auto kLeaky = [](auto g, auto x, auto alpha) { return Pick(x > 0, g, alpha * g); };
  return Elementwise(op, FindBinaryLoop<kLeaky>(kFloats, op.dtype(0)), op.Float("alpha"));
}

constexpr auto kReals = kFloats + kIntegers;
constexpr auto kFields = kFloats + kComplexes;

constexpr std::string_view kRealBackprop = "gradients: T, features: T -> backprops: T; T: real";
constexpr std::string_view kBackprop = "gradients: T, features: T -> backprops: T; T: float";
constexpr std::string_view kFromOutput = "y: T, dy: T -> z: T; T: float|complex";

constexpr OpDef kOps[] = {
    {"LeakyRelu", "features: T -> activations: T; T: float, alpha: f = 0.2", LeakyRelu,
     kWidenHalves | kAnyShape},

    {"ReluGrad", kRealBackprop, Gradient<kReals, kReluGrad>, kWidenHalves},
    {"Relu6Grad", kRealBackprop, Gradient<kReals, kRelu6Grad>, kWidenHalves},
    {"LeakyReluGrad", "gradients: T, features: T -> backprops: T; T: float, alpha: f = 0.2",
     LeakyReluGrad, kWidenHalves},
    {"EluGrad", kBackprop, Gradient<kFloats, kEluGrad>, kWidenHalves},
    {"SeluGrad", kBackprop, Gradient<kFloats, kSeluGrad>, kWidenHalves},
    {"SoftplusGrad", kBackprop, Gradient<kFloats, kSoftplusGrad>, kWidenHalves},
    {"SoftsignGrad", kBackprop, Gradient<kFloats, kSoftsignGrad>, kWidenHalves},
    {"SigmoidGrad", kFromOutput, Gradient<kFields, kSigmoidGrad>, kWidenHalves},
    {"TanhGrad", kFromOutput, Gradient<kFields, kTanhGrad>, kWidenHalves},
    {"SqrtGrad", kFromOutput, Gradient<kFields, kSqrtGrad>, kWidenHalves},
    {"RsqrtGrad", kFromOutput, Gradient<kFields, kRsqrtGrad>, kWidenHalves},
    {"InvGrad", kFromOutput, Gradient<kFields, kReciprocalGrad>, kWidenHalves},
    {"ReciprocalGrad", kFromOutput, Gradient<kFields, kReciprocalGrad>, kWidenHalves},
};

}  // namespace

OpTable ActivationOps() { return kOps; }

}  // namespace runnel::internal

// The functions behind the densities and cumulative distributions of statistics, from Eigen.

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/engine/elementwise.h"
#include "kernels/op.h"
#include "unsupported/Eigen/SpecialFunctions"

namespace runnel::internal {
namespace {

namespace eigen = Eigen::numext;

// Zeta adds a term for each integer from its offset up to 0, so below this it would all but hang.
constexpr double kLeastOffset = -(1 << 23);

template <class T>
T UnlessEndless(T offset) {
  const bool endless = offset < kLeastOffset && offset != std::floor(offset);
  return endless ? std::numeric_limits<T>::quiet_NaN() : offset;
}

constexpr auto kDigamma = []<class T>(T x) {
  return x == 0 ? -std::numeric_limits<T>::infinity() : eigen::digamma(x);
};
constexpr auto kZeta = [](auto x, auto q) { return eigen::zeta(x, UnlessEndless(q)); };
constexpr auto kPolygamma = [](auto n, auto x) {
  return eigen::polygamma(n, n == 0 ? x : UnlessEndless(x));
};
constexpr auto kErfinv = []<class T>(T x) {
  return eigen::ndtri<T>(x / 2 + T{0.5}) / std::numbers::sqrt2_v<T>;
};
constexpr auto kNextAfter = [](auto from, auto to) { return std::nextafter(from, to); };

template <class T>
void BetaincLoop(const ElementRun& run) {
  for (int64_t i = 0; i < run.count; ++i) {
    const auto in = [&](int k) { return static_cast<const T*>(run.in[k])[i * run.step[k]]; };
    static_cast<T*>(run.out)[i] = eigen::betainc(in(0), in(1), in(2));
  }
}

absl::StatusOr<Kernel> Betainc(OpBuilder& op) {
  for (int i = 0; i < 3; ++i) {
    const Shape& a = op.shape(i);
    const Shape& b = op.shape((i + 1) % 3);
    if (a.rank() > 0 && b.rank() > 0 && a != b)
      return Invalid("the inputs must be scalars or have one shape, but two are ", a, " and ", b);
  }
  return Elementwise(op, op.dtype(0) == DType::kFloat32 ? BetaincLoop<float> : BetaincLoop<double>);
}

absl::StatusOr<Kernel> CumulativeLogsumexp(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "axis", 0));
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const int64_t given, op.IntOf(1));
  ASSIGN_OR_RETURN(const int axis, CanonicalAxis(given, shape.rank()));
  op.Output(0, shape);
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [length = shape[axis], inner = shape.size(axis + 1, shape.rank()), size = shape.size(),
            exclusive = op.Bool("exclusive"), reverse = op.Bool("reverse")](const Call& call) {
      constexpr T kNothing = -std::numeric_limits<T>::infinity();
      for (int64_t line = 0; line < size / length; ++line) {
        T total = kNothing;
        for (int64_t k = 0; k < length; ++k) {
          const int64_t at =
              (line / inner * length + (reverse ? length - 1 - k : k)) * inner + line % inner;
          const T x = call.in<T>(0)[at];
          const T before = total;
          if (x != kNothing)
            total = std::max(total, x) + std::log1p(std::exp(-std::abs(total - x)));
          call.out<T>(0)[at] = exclusive ? before : total;
        }
      }
    };
  });
}

constexpr std::string_view kOfOne = "x: T -> y: T; T: float";
constexpr std::string_view kOfTwo = "a: T, x: T -> z: T; T: float";

// NOLINTBEGIN(bugprone-macro-parentheses): `f` is a name.
#define OF_ONE(f) kOfOne, Unary<kFloats, [](auto x) { return eigen::f(x); }>, kWidenHalves
#define OF_TWO(f) \
  kOfTwo, Binary<kFloats, [](auto a, auto x) { return eigen::f(a, x); }>, kWidenHalves
// NOLINTEND(bugprone-macro-parentheses)

constexpr OpDef kOps[] = {
    {"BesselI0", OF_ONE(bessel_i0)},
    {"BesselI0e", OF_ONE(bessel_i0e)},
    {"BesselI1", OF_ONE(bessel_i1)},
    {"BesselI1e", OF_ONE(bessel_i1e)},
    {"BesselJ0", OF_ONE(bessel_j0)},
    {"BesselJ1", OF_ONE(bessel_j1)},
    {"BesselK0", OF_ONE(bessel_k0)},
    {"BesselK0e", OF_ONE(bessel_k0e)},
    {"BesselK1", OF_ONE(bessel_k1)},
    {"BesselK1e", OF_ONE(bessel_k1e)},
    {"BesselY0", OF_ONE(bessel_y0)},
    {"BesselY1", OF_ONE(bessel_y1)},
    {"Digamma", kOfOne, Unary<kFloats, kDigamma>, kWidenHalves},
    {"Ndtri", OF_ONE(ndtri)},
    {"Igamma", OF_TWO(igamma)},
    {"Igammac", OF_TWO(igammac)},
    {"IgammaGradA", OF_TWO(igamma_der_a)},
    {"Erfinv", kOfOne, Unary<kFloats, kErfinv>, kWidenHalves},
    {"Polygamma", kOfTwo, Binary<kFloats, kPolygamma>, kWidenHalves},
    {"Zeta", kOfTwo, Binary<kFloats, kZeta>, kWidenHalves},
    {"NextAfter", "x1: T, x2: T -> output: T; T: float32|float64", Binary<kFloats, kNextAfter>},
    {"Betainc", "a: T, b: T, x: T -> z: T; T: float32|float64", Betainc},
    {"CumulativeLogsumexp",
     "x: T, axis: index -> out: T; T: float, exclusive: b = false, reverse: b = false",
     CumulativeLogsumexp, kWidenHalves},
};

#undef OF_ONE
#undef OF_TWO

}  // namespace

OpTable SpecialFunctionOps() { return kOps; }

}  // namespace runnel::internal

// The engine of the ops that map broadcast inputs to an output, element by element. All that is
// compiled for an op and a type is one loop:
//
//   {"BitwiseOr", "x: T, y: T -> z: T; T: int", Binary<kIntegers, std::bit_or{}>}

#ifndef RUNNEL_KERNELS_ENGINE_ELEMENTWISE_H_
#define RUNNEL_KERNELS_ENGINE_ELEMENTWISE_H_

#include <array>
#include <cstdint>
#include <type_traits>

#include "kernels/engine/arithmetic.h"
#include "kernels/engine/loop_nest.h"
#include "kernels/op.h"

namespace runnel::internal {

// Adjacent output elements, and the inputs that they come from.
struct ElementRun {
  std::array<const void*, LoopNest::kMaxOperands> in;
  LoopNest::Offsets step;  // 1, or 0 for an input that is broadcast along the run.
  void* out;
  int64_t count;
  float attribute;
};
using ElementLoop = void (*)(const ElementRun&);

// Declares the output of an op whose inputs, up to three, all broadcast together.
absl::StatusOr<Kernel> Elementwise(OpBuilder& op, ElementLoop loop, float attribute = 0);

// What an integer op requires of each element of its second input.
struct Requirement {
  bool zero;
  bool negative;
  const char* complaint;
};
inline constexpr Requirement kDivisor = {
    .zero = false, .negative = true, .complaint = "integer division by zero"};
inline constexpr Requirement kExponent = {
    .zero = true,
    .negative = false,
    .complaint = "an integer cannot be raised to a negative power"};

// Elementwise(), with a kernel that first checks the second input if that holds integers.
absl::StatusOr<Kernel> Guarded(OpBuilder& op, ElementLoop loop, const Requirement& allows);

// Fails unless all the op's inputs have one shape.
absl::Status ExpectSameShapes(const OpBuilder& op);

// `f(xs...)`, with the run's attribute after them if `f` takes it. The result is a T unless it is a
// bool or passes between real and complex, so that `f` need not undo C++'s promotions.
template <auto f, class T, class... Ts>
auto Apply(float attribute, const T& x, const Ts&... xs) {
  if constexpr (std::is_invocable_v<decltype(f), T, Ts...>) {
    using Result = decltype(f(x, xs...));
    constexpr bool kOwnType = std::is_same_v<Result, bool> || Complex<Result> != Complex<T>;
    return static_cast<std::conditional_t<kOwnType, Result, T>>(f(x, xs...));
  } else {
    return f(x, xs..., static_cast<T>(attribute));
  }
}

template <auto f, class T>
void UnaryLoop(const ElementRun& run) {
  const T* const x = static_cast<const T*>(run.in[0]);
  auto* const y = static_cast<decltype(Apply<f>(0, *x))*>(run.out);
  for (int64_t i = 0, n = run.count; i < n; ++i) y[i] = Apply<f>(run.attribute, x[i]);
}

template <auto f, class T>
void BinaryLoop(const ElementRun& run) {
  const T* x = static_cast<const T*>(run.in[0]);
  const T* y = static_cast<const T*>(run.in[1]);
  auto* const z = static_cast<decltype(Apply<f>(0, *x, *y))*>(run.out);
  const LoopNest::Offsets step = run.step;
  for (int64_t i = 0, n = run.count; i < n; ++i, x += step[0], y += step[1]) {
    z[i] = Apply<f>(run.attribute, *x, *y);
  }
}

// The loop for `dtype`, or null, which Elementwise() reports.
template <auto f, class... Ts>
ElementLoop FindUnaryLoop(Types<Ts...>, DType dtype) {
  ElementLoop loop = nullptr;
  ((loop = dtype == kDTypeOf<Ts> ? UnaryLoop<f, Ts> : loop), ...);
  return loop;
}

template <auto f, class... Ts>
ElementLoop FindBinaryLoop(Types<Ts...>, DType dtype) {
  ElementLoop loop = nullptr;
  ((loop = dtype == kDTypeOf<Ts> ? BinaryLoop<f, Ts> : loop), ...);
  return loop;
}

template <auto types, auto f>
absl::StatusOr<Kernel> Unary(OpBuilder& op) {
  return Elementwise(op, FindUnaryLoop<f>(types, op.dtype(0)));
}

template <auto types, auto f>
absl::StatusOr<Kernel> Binary(OpBuilder& op) {
  return Elementwise(op, FindBinaryLoop<f>(types, op.dtype(0)));
}

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_ELEMENTWISE_H_

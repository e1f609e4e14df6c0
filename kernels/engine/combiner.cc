#include "kernels/engine/combiner.h"

#include <cstring>
#include <limits>

#include "kernels/engine/arithmetic.h"

namespace runnel::internal {
namespace {

constexpr auto kEither = [](bool x, bool y) { return x || y; };

// The largest finite values.
constexpr float kFloat16Max = 65504;
constexpr float kBFloat16Max = 0x1.fep127F;

template <class T>
T Extreme(bool highest, bool finite) {
  if constexpr (std::is_integral_v<T>) {
    return highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  } else {
    using Limits = std::numeric_limits<Computed<T>>;
    Computed<T> size = finite ? Limits::max() : Limits::infinity();
    if (finite && Half<T>) size = std::is_same_v<T, Float16> ? kFloat16Max : kBFloat16Max;
    return static_cast<T>(highest ? size : -size);
  }
}

template <class T, Combine how>
T Identity(bool finite) {
  if constexpr (how == Combine::kMin || how == Combine::kMax) {
    return Extreme<T>(how == Combine::kMin, finite);
  } else {
    return static_cast<T>(how == Combine::kMultiply ? 1.0F : 0.0F);
  }
}

template <class T, Combine how, auto fold>
Combiner Make() {
  Combiner combiner{};
  combiner.each = [](const std::byte* from, std::byte* to, int64_t count) {
    const T* const x = reinterpret_cast<const T*>(from);
    T* const y = reinterpret_cast<T*>(to);
    for (int64_t i = 0; i < count; ++i) y[i] = fold(y[i], x[i]);
  };
  combiner.all = [](const std::byte* from, std::byte* to, int64_t count) {
    // A long sum of floats would lose its small terms.
    using Total = std::conditional_t<std::is_same_v<T, float> && how == Combine::kAdd, double, T>;
    const T* const x = reinterpret_cast<const T*>(from);
    Total total = *reinterpret_cast<T*>(to);
    for (int64_t i = 0; i < count; ++i) total = fold(total, static_cast<Total>(x[i]));
    *reinterpret_cast<T*>(to) = static_cast<T>(total);
  };
  combiner.scan = [](const std::byte* from, std::byte* to, int64_t count, int64_t step,
                     bool inclusive) {
    const T* const x = reinterpret_cast<const T*>(from);
    T* const y = reinterpret_cast<T*>(to);
    T before = Identity<T, how>(false);
    for (int64_t i = 0; i < count; ++i) {
      const T after = fold(before, x[i * step]);
      y[i * step] = inclusive ? after : before;
      before = after;
    }
  };
  const T identities[] = {Identity<T, how>(false), Identity<T, how>(true)};
  std::memcpy(combiner.identity.data(), &identities[0], sizeof(T));
  std::memcpy(combiner.finite_identity.data(), &identities[1], sizeof(T));
  return combiner;
}

template <Combine how, auto fold, class... Ts>
absl::StatusOr<Combiner> Find(Types<Ts...> types, DType dtype) {
  return Dispatch(types, dtype,
                  []<class T>() -> absl::StatusOr<Combiner> { return Make<T, how, fold>(); });
}

constexpr auto kReals = kFloats + kHalves + kIntegers;

}  // namespace

absl::StatusOr<Combiner> Combiner::For(Combine how, DType dtype) {
  switch (how) {
    case Combine::kAdd:
      if (dtype == DType::kBool) return Make<bool, Combine::kAdd, kEither>();
      return Find<Combine::kAdd, kAdd>(kReals + kComplexes, dtype);
    case Combine::kSubtract:
      return Find<Combine::kSubtract, kSubtract>(kReals + kComplexes, dtype);
    case Combine::kMultiply:
      return Find<Combine::kMultiply, kMultiply>(kReals + kComplexes, dtype);
    case Combine::kMin:
      return Find<Combine::kMin, kMinimum>(kReals + Types<bool>(), dtype);
    case Combine::kMax:
      break;
  }
  return Find<Combine::kMax, kMaximum>(kReals + Types<bool>(), dtype);
}

void DivideElements(DType dtype, std::byte* elements, int64_t count, double divisor) {
  Dispatch(kFloats + kIntegers + kComplexes, dtype, [&]<class T>() {
    using Divisor = std::conditional_t<std::is_integral_v<T>, int64_t, decltype(std::real(T()))>;
    T* const x = reinterpret_cast<T*>(elements);
    for (int64_t i = 0; i < count; ++i) x[i] = static_cast<T>(x[i] / static_cast<Divisor>(divisor));
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace runnel::internal

#include "kernels/train/rules.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "absl/strings/strip.h"
#include "core/status.h"

namespace runnel::internal {
namespace {

template <class T>
using Scalars = std::array<T, UpdateOperands::kMaxScalars>;

// Each rule calls `loop` once, with the update of one element: the gradient, and then references to
// the variable and its slots.

constexpr auto kGradientDescent = []<class T>(const Scalars<T>& s, bool, auto loop) {
  loop([rate = s[0]](T g, T& x) { x -= rate * g; });
};

constexpr auto kMomentum = []<class T>(const Scalars<T>& s, bool nesterov, auto loop) {
  loop([=, rate = s[0], momentum = s[1]](T g, T& x, T& sum) {
    sum = sum * momentum + g;
    x -= nesterov ? g * rate + sum * momentum * rate : sum * rate;
  });
};

constexpr auto kKerasMomentum = []<class T>(const Scalars<T>& s, bool nesterov, auto loop) {
  loop([=, rate = s[0], momentum = s[1]](T g, T& x, T& sum) {
    sum = sum * momentum - g * rate;
    x += nesterov ? sum * momentum - g * rate : sum;
  });
};

// Adam's scalars are the two betas' powers, the rate, the betas, and epsilon.
template <class T>
T AdamRate(const Scalars<T>& s) {
  return s[2] * std::sqrt(1 - s[1]) / (1 - s[0]);
}

constexpr auto kAdam = []<class T>(const Scalars<T>& s, bool nesterov, auto loop) {
  loop([=, rate = AdamRate(s), beta1 = s[3], beta2 = s[4], epsilon = s[5]](T g, T& x, T& m, T& v) {
    m += (g - m) * (1 - beta1);
    v += (g * g - v) * (1 - beta2);
    x -= (nesterov ? g * (1 - beta1) + beta1 * m : m) * rate / (std::sqrt(v) + epsilon);
  });
};

constexpr auto kAmsgrad = []<class T>(const Scalars<T>& s, bool, auto loop) {
  loop([rate = AdamRate(s), beta1 = s[3], beta2 = s[4], epsilon = s[5]](T g, T& x, T& m, T& v,
                                                                        T& most) {
    m += (g - m) * (1 - beta1);
    v += (g * g - v) * (1 - beta2);
    most = most < v ? v : most;
    x -= m * rate / (std::sqrt(most) + epsilon);
  });
};

// The first version of the op has no epsilon, which reads as zero.
constexpr auto kAdagrad = []<class T>(const Scalars<T>& s, bool update_slots, auto loop) {
  loop([=, rate = s[0], epsilon = s[1]](T g, T& x, T& squares) {
    squares += update_slots ? g * g : 0;
    x -= g * rate / (std::sqrt(squares) + epsilon);
  });
};

constexpr auto kRmsProp = []<class T>(const Scalars<T>& s, bool, auto loop) {
  loop([rate = s[0], rho = s[1], momentum = s[2], epsilon = s[3]](T g, T& x, T& square, T& step) {
    square += (g * g - square) * (1 - rho);
    step = step * momentum + g * rate / std::sqrt(square + epsilon);
    x -= step;
  });
};

constexpr auto kCenteredRmsProp = []<class T>(const Scalars<T>& s, bool, auto loop) {
  loop([rate = s[0], rho = s[1], momentum = s[2], epsilon = s[3]](T g, T& x, T& mean, T& square,
                                                                  T& step) {
    square += (g * g - square) * (1 - rho);
    mean += (g - mean) * (1 - rho);
    step = step * momentum + g * rate / std::sqrt(square - mean * mean + epsilon);
    x -= step;
  });
};

// With `scaled`, the linear slot holds its value times the rate.
constexpr auto kFtrlV2 = []<class T>(const Scalars<T>& s, bool scaled, auto loop) {
  const T scale = scaled ? s[0] : 1;
  const T divisor = scaled ? 1 : s[0];
  const auto with = [&](auto power) {
    loop([=, l1 = s[1] * scale, l2 = s[2] * scale, shrinkage = s[3]](T g, T& x, T& squares,
                                                                     T& linear) {
      const T before = power(squares);
      squares += g * g;
      const T after = power(squares);
      linear += (g + 2 * shrinkage * x) * scale - (after - before) / divisor * x;
      const T shrunk = (std::copysign(l1, linear) - linear) / (after / divisor + 2 * l2);
      x = std::abs(linear) > l1 ? shrunk : 0;
    });
  };
  if (s[4] == T{-0.5}) {
    with([](T x) { return std::sqrt(x); });
  } else {
    with([exponent = -s[4]](T x) { return std::pow(x, exponent); });
  }
};

constexpr auto kFtrl = []<class T>(const Scalars<T>& s, bool scaled, auto loop) {
  kFtrlV2(Scalars<T>{s[0], s[1], s[2], 0, s[3]}, scaled, loop);
};

// Elements are stored as Stored. The 16-bit types are computed in float32.
template <const auto& kRule, class Stored, size_t... kSlots>
void Update(const UpdateOperands& operands, std::index_sequence<kSlots...>) {
  using T = std::conditional_t<std::is_same_v<Stored, double>, double, float>;
  Scalars<T> scalars = {};
  for (size_t i = 0; i < scalars.size() && operands.scalars[i] != nullptr; ++i) {
    scalars[i] = static_cast<T>(*static_cast<const Stored*>(operands.scalars[i]));
  }
  kRule(scalars, operands.option, [&](const auto step) {
    const auto* const gradient = static_cast<const Stored*>(operands.gradient);
    Stored* const variables[] = {static_cast<Stored*>(operands.variables[kSlots])...};
    const int64_t count = operands.count;
#pragma GCC ivdep
    for (int64_t i = 0; i < count; ++i) {
      T values[] = {static_cast<T>(variables[kSlots][i])...};
      step(static_cast<T>(gradient[i]), values[kSlots]...);
      ((variables[kSlots][i] = static_cast<Stored>(values[kSlots])), ...);
    }
  });
}

template <const auto& kRule, int kVariables>
constexpr UpdateRule Rule(std::string_view name, int scalars, int gradient,
                          std::string_view option = {}) {
  const auto function = [](DType dtype) {
    return Dispatch(kFloats + kHalves, dtype,
                    []<class T>() -> absl::StatusOr<UpdateRule::Function> {
                      return +[](const UpdateOperands& operands) {
                        Update<kRule, T>(operands, std::make_index_sequence<kVariables>());
                      };
                    });
  };
  return {name, kVariables, scalars, gradient, option, function};
}

constexpr UpdateRule kRules[] = {
    Rule<kGradientDescent, 1>("GradientDescent", 1, 2),
    Rule<kMomentum, 2>("Momentum", 2, 3, "use_nesterov"),
    Rule<kKerasMomentum, 2>("KerasMomentum", 2, 3, "use_nesterov"),
    Rule<kAdam, 3>("Adam", 6, 9, "use_nesterov"),
    Rule<kAmsgrad, 4>("AdamWithAmsgrad", 6, 10),
    Rule<kAdagrad, 2>("Adagrad", 1, 3, "update_slots"),
    Rule<kAdagrad, 2>("AdagradV2", 2, 4, "update_slots"),
    Rule<kRmsProp, 3>("RMSProp", 4, 7),
    Rule<kCenteredRmsProp, 4>("CenteredRMSProp", 4, 8),
    Rule<kFtrl, 3>("Ftrl", 4, 3, "multiply_linear_by_lr"),
    Rule<kFtrlV2, 3>("FtrlV2", 5, 3, "multiply_linear_by_lr"),
};

}  // namespace

const UpdateRule* RuleOf(std::string_view op) {
  absl::ConsumePrefix(&op, "Resource");
  absl::ConsumePrefix(&op, "Sparse");
  if (!absl::ConsumePrefix(&op, "Apply")) return nullptr;
  const auto* found = std::ranges::find(kRules, op, &UpdateRule::name);
  return found != std::end(kRules) ? found : nullptr;
}

}  // namespace runnel::internal

// Truth values, and choosing by them.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>

#include "kernels/engine/elementwise.h"

namespace runnel::internal {
namespace {

constexpr Types<bool> kBool;

absl::StatusOr<Kernel> ApproximateEqual(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSameShapes(op));
  constexpr auto kNear = [](auto x, auto y, auto tolerance) {
    return std::abs(x - y) <= tolerance;
  };
  return Elementwise(op, FindBinaryLoop<kNear>(kFloats, op.dtype(0)), op.Float("tolerance"));
}

template <class T>
void SelectLoop(const ElementRun& run) {
  const bool* condition = static_cast<const bool*>(run.in[0]);
  const T* x = static_cast<const T*>(run.in[1]);
  const T* y = static_cast<const T*>(run.in[2]);
  T* const z = static_cast<T*>(run.out);
  const LoopNest::Offsets step = run.step;
  for (int64_t i = 0, n = run.count; i < n; ++i, condition += step[0], x += step[1], y += step[2]) {
    const T* const choices[] = {y, x};  // Indexed, since a branch on a mask is hard to predict.
    z[i] = *choices[*condition];
  }
}

absl::StatusOr<Kernel> SelectV2(OpBuilder& op) {
  if (op.dtype(1) == DType::kString) return Elementwise(op, SelectLoop<std::string>);
  switch (SizeOf(op.dtype(1))) {
    case 1:
      return Elementwise(op, SelectLoop<std::array<std::byte, 1>>);
    case 2:
      return Elementwise(op, SelectLoop<std::array<std::byte, 2>>);
    case 4:
      return Elementwise(op, SelectLoop<std::array<std::byte, 4>>);
    case 8:
      return Elementwise(op, SelectLoop<std::array<std::byte, 8>>);
    default:
      return Elementwise(op, SelectLoop<Complex128>);
  }
}

// The condition is a scalar, has the shape of the others, or picks their outermost slices.
absl::StatusOr<Kernel> Select(OpBuilder& op) {
  const Shape& shape = op.shape(1);
  Shape condition = op.shape(0);
  if (op.shape(2) != shape) return Invalid("t is ", shape, " but e is ", op.shape(2));
  if (condition.rank() == 0 || condition == shape) return SelectV2(op);
  if (condition.rank() != 1 || shape.rank() == 0 || condition[0] != shape[0]) {
    return Invalid("a condition of shape ", condition, " cannot select from ", shape);
  }
  while (condition.rank() < shape.rank()) condition.Append(1);
  Expansion e;
  const auto chosen = e.Op("SelectV2", {e.Reshape(Expansion::Input(0), condition),
                                        Expansion::Input(1), Expansion::Input(2)});
  return op.Expand(std::move(e), {chosen});
}

absl::StatusOr<Kernel> CheckNumerics(OpBuilder& op) {
  op.Output(0, op.shape(0), MayOverwrite(0));
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [size = op.shape(0).size(), message = op.String("message")](const Call& call) {
      const T* const x = call.in<T>(0);
      const T* const bad = std::find_if(x, x + size, [](T value) { return !std::isfinite(value); });
      if (bad != x + size) {
        return Invalid(message, ": element ", bad - x, " is ", std::isnan(*bad) ? "NaN" : "Inf");
      }
      std::memmove(call.out(0), x, size * sizeof(T));
      return absl::OkStatus();
    };
  });
}

constexpr std::string_view kConnective = "x: bool, y: bool -> z: bool";
constexpr std::string_view kSelect =
    "condition: bool, t: T, e: T -> output: T; T: number|bool|string|quantized";

constexpr OpDef kOps[] = {
    {"ApproximateEqual", "x: T, y: T -> z: bool; T: float, tolerance: f = 1e-5", ApproximateEqual,
     kWidenHalves},
    {"LogicalAnd", kConnective, Binary<kBool, std::logical_and{}>},
    {"LogicalOr", kConnective, Binary<kBool, std::logical_or{}>},
    {"Select", kSelect, Select},
    {"SelectV2", kSelect, SelectV2},
    {"CheckNumerics", "tensor: T -> output: T; T: float, message: s", CheckNumerics, kWidenHalves},
};

}  // namespace

OpTable LogicOps() { return kOps; }

}  // namespace runnel::internal

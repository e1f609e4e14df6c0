// The ops of kernels/simd/functions.h on their own, for every type.

#include "kernels/math/vectorized.h"

#include <algorithm>
#include <array>
#include <string>

#include "kernels/engine/elementwise.h"
#include "kernels/simd/functions.h"

namespace runnel::internal {
namespace {

namespace ew = elementwise;

template <bool kWanted, class... Ts>
constexpr auto If(Types<Ts...> types) {
  if constexpr (kWanted) {
    return types;
  } else {
    return Types<>();
  }
}

template <unsigned kTraits>
constexpr auto kTypesOf =
    If<(kTraits & ew::kFloat) != 0>(kFloats) + If<(kTraits & ew::kComplex) != 0>(kComplexes) +
    If<(kTraits & ew::kIndex) != 0>(kIndices) +
    If<(kTraits & ew::kSmallSigned) != 0>(Types<int8_t, int16_t>()) +
    If<(kTraits & ew::kUnsigned) != 0>(Types<uint8_t, uint16_t, uint32_t, uint64_t>()) +
    If<(kTraits & ew::kBool) != 0>(Types<bool>()) +
    If<(kTraits & ew::kString) != 0>(Types<std::string>());

template <class Function>
constexpr int kOperands = std::is_invocable_v<Function, float> ? 1 : 2;

absl::StatusOr<Kernel> WithLoop(OpBuilder& op, unsigned traits, ElementLoop loop) {
  if ((traits & ew::kDivides) != 0) return Guarded(op, loop, kDivisor);
  if ((traits & ew::kRaises) != 0) return Guarded(op, loop, kExponent);
  if ((traits & ew::kEquates) != 0 && !op.Bool("incompatible_shape_error") &&
      !Broadcast(op.shape(0), op.shape(1)).ok()) {
    op.Known(0, Value::Scalar(op.op_name() == "NotEqual"));
    return Kernel();
  }
  return Elementwise(op, loop);
}

template <unsigned kTraits, class Function>
absl::StatusOr<Kernel> Prepare(OpBuilder& op) {
  if constexpr (kOperands<Function> == 1) {
    return WithLoop(op, kTraits, FindUnaryLoop<Function{}>(kTypesOf<kTraits>, op.dtype(0)));
  } else {
    return WithLoop(op, kTraits, FindBinaryLoop<Function{}>(kTypesOf<kTraits>, op.dtype(0)));
  }
}

struct Tables {
  std::array<OpDef, ew::kFunctionCount> ops;
  std::array<VectorFunction, ew::kFunctionCount + 1> functions = {{{"Select", 3}}};
};

constexpr Tables kTables = [] {
  Tables tables;
  int row = 0;
  ew::ForEachFunction([&]<unsigned kTraits, class Function>(const char* name,
                                                            ew::Domain<kTraits> domain, Function,
                                                            int nanoseconds = 1) {
    const uint32_t commutes = (kTraits & ew::kCommutes) != 0 ? uint32_t{kCommutative} : 0;
    tables.ops[row] = {name, domain.signature, Prepare<kTraits, Function>,
                       kWidenHalves | kVectorized | commutes};
    tables.functions[++row] = {name, kOperands<Function>, nanoseconds};
  });
  return tables;
}();

}  // namespace

OpTable VectorizedOps() { return kTables.ops; }

std::span<const VectorFunction> VectorFunctions() { return kTables.functions; }

uint8_t VectorFunctionOf(std::string_view op) {
  const std::span<const VectorFunction> all = VectorFunctions();
  return std::ranges::find(all, op, &VectorFunction::op) - all.begin();
}

}  // namespace runnel::internal

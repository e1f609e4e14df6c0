// Facts about element types, and the way from a run-time DType to a template argument.

#ifndef RUNNEL_CORE_DTYPE_H_
#define RUNNEL_CORE_DTYPE_H_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/status.h"
#include "runnel/dtype.h"  // IWYU pragma: export

namespace runnel {

template <class Sink>
void AbslStringify(Sink& sink, DType dtype) {
  sink.Append(DTypeName(dtype));
}

namespace internal {

using Complex64 = std::complex<float>;
using Complex128 = std::complex<double>;

// The size of one element in memory, or 0 if `dtype` is no type that Runnel knows.
size_t SizeOf(DType dtype);

// Whether elements are objects (std::string or Handle), which memcpy must not touch.
constexpr bool IsBoxed(DType dtype) {
  return dtype == DType::kString || dtype == DType::kResource || dtype == DType::kVariant;
}

// The inverse of DTypeName().
std::optional<DType> ParseDType(std::string_view name);

template <class... Ts>
struct Types {};

template <class... As, class... Bs>
constexpr Types<As..., Bs...> operator+(Types<As...>, Types<Bs...>) {
  return {};
}

inline constexpr Types<float, double> kFloats;
inline constexpr Types<Float16, BFloat16> kHalves;
inline constexpr Types<Complex64, Complex128> kComplexes;
inline constexpr Types<int32_t, int64_t> kIndices;
inline constexpr Types<int8_t, int16_t, uint8_t, uint16_t> kSmallIntegers;
inline constexpr auto kIntegers = kIndices + kSmallIntegers + Types<uint32_t, uint64_t>();

// Returns `visit.operator()<T>()` for the T among `Ts` that `dtype` names, or else an error. The
// visitor returns a Status or a StatusOr:
//
//   return Dispatch(kFloats + kIndices, dtype, [&]<class T>() -> absl::StatusOr<Kernel> { ... });
template <class T, class... Ts, class Visitor>
auto Dispatch(Types<T, Ts...>, DType dtype, Visitor&& visit)
    -> decltype(visit.template operator()<T>()) {
  if (dtype == kDTypeOf<T>) return visit.template operator()<T>();
  if constexpr (sizeof...(Ts) > 0) {
    return Dispatch(Types<Ts...>(), dtype, visit);
  } else {
    return Unsupported("type ", dtype, " is not supported");
  }
}

}  // namespace internal
}  // namespace runnel

#endif  // RUNNEL_CORE_DTYPE_H_

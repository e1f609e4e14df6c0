#include "kernels/math/order_key.h"

#include <bit>
#include <cmath>

#include "kernels/engine/arithmetic.h"

namespace runnel::internal {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;

template <class T>
uint64_t KeyOf(T x) {
  if constexpr (std::is_unsigned_v<T>) {
    return x;
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(x) ^ kSignBit;
  } else {
    const double value = static_cast<Computed<T>>(x);
    if (std::isnan(value)) return kNanKey;
    const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
    return value < 0 ? kSignBit - magnitude : kSignBit + magnitude;
  }
}

}  // namespace

void OrderKeys(DType dtype, const std::byte* elements, int64_t count, uint64_t* keys) {
  Dispatch(kFloats + kIntegers + kHalves + Types<bool>(), dtype, [&]<class T>() {
    for (int64_t i = 0; i < count; ++i) keys[i] = KeyOf(reinterpret_cast<const T*>(elements)[i]);
    return absl::OkStatus();
  }).IgnoreError();
}

}  // namespace runnel::internal

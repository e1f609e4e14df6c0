#include "tensor_io/elements.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <type_traits>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "tensor_io/refusal.h"

namespace runnel::io {
namespace {

template <class T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// Calls `visit.operator()<T>()` with the C++ type of `dtype`'s numbers.
template <class Visitor>
void VisitNumbers(DType dtype, Visitor visit) {
  const auto among = [&]<class... Ts>() {
    return ((PlainType(dtype) == kDTypeOf<Ts> && (visit.template operator()<Ts>(), true)) || ...);
  };
  if (!among.template operator()<float, double, int32_t, int64_t, uint8_t, bool, int8_t, int16_t,
                                 uint16_t, uint32_t, uint64_t, Float16, BFloat16,
                                 std::complex<float>, std::complex<double>>()) {
    Refuse("the elements of a ", DTypeName(dtype), " tensor are not numbers");
  }
}

template <class T>
Number Widen(T element) {
  if constexpr (kIsHalf<T>) {
    return static_cast<float>(element);
  } else {
    return Number(element);
  }
}

template <class T>
std::optional<T> Narrow(Number number) {
  const long double real = number.real();
  const auto finite = [](Number n) { return std::isfinite(n.real()) && std::isfinite(n.imag()); };
  T element{};
  if constexpr (std::is_integral_v<T>) {
    if (!(real >= std::numeric_limits<T>::min() && real <= std::numeric_limits<T>::max()))
      return {};
    element = static_cast<T>(real);
    if (element != real) return {};
  } else if constexpr (kIsHalf<T> || std::is_floating_point_v<T>) {
    element = static_cast<T>(static_cast<double>(real));
  } else {
    element = T(number);
  }
  const Number stored = Widen(element);
  if (finite(number) != finite(stored) || (number.imag() != 0 && !IsComplex(kDTypeOf<T>)))
    return {};
  return element;
}

template <class T>
std::string Text(T element) {
  if constexpr (std::is_same_v<T, bool>) {
    return element ? "true" : "false";
  } else if constexpr (kIsHalf<T>) {
    return Text(static_cast<float>(element));
  } else if constexpr (std::is_arithmetic_v<T>) {
    if (std::isnan(element)) return "nan";
    char digits[64];
    return {digits, std::to_chars(digits, std::end(digits), element).ptr};
  } else {
    const std::string imaginary = Text(element.imag());
    return Text(element.real()) + (imaginary.starts_with('-') ? "" : "+") + imaginary + "j";
  }
}

template <class T>
std::optional<Number> ParseAs(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return Number(value);
}

}  // namespace

bool IsComplex(DType dtype) { return dtype == DType::kComplex64 || dtype == DType::kComplex128; }

bool IsFloating(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kFloat16 ||
         dtype == DType::kBFloat16 || IsComplex(dtype);
}

Number NumberAt(const Tensor& tensor, size_t i) {
  Number number;
  VisitNumbers(tensor.dtype(),
               [&]<class T>() { number = Widen(static_cast<const T*>(tensor.data())[i]); });
  return number;
}

void SetNumber(Tensor& tensor, size_t i, Number number) {
  VisitNumbers(tensor.dtype(), [&]<class T>() {
    const std::optional<T> element = Narrow<T>(number);
    if (!element) {
      Refuse("the value ",
             number.imag() == 0 ? Text(static_cast<double>(number.real()))
                                : Text(std::complex<double>(number)),
             " at ", IndexText(tensor, i), " does not fit ", DTypeName(tensor.dtype()));
    }
    static_cast<T*>(tensor.mutable_data())[i] = *element;
  });
}

std::optional<Number> ParseNumber(std::string_view text) {
  if (absl::EqualsIgnoreCase(text, "true")) return 1;
  if (absl::EqualsIgnoreCase(text, "false")) return 0;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto number = ParseAs<int64_t>(text)) return number;
  if (const auto number = ParseAs<uint64_t>(text)) return number;
  const std::optional<Number> number = ParseAs<double>(text);
  // Here a double has rounded what an integer type may hold exactly.
  const long double size = number ? std::abs(number->real()) : 0;
  return size >= 0x1p53L && size <= 0x1p64L ? std::strtold(std::string(text).c_str(), nullptr)
                                            : number;
}

std::string TextAt(const Tensor& tensor, size_t i) {
  if (tensor.dtype() == DType::kString) return tensor.values<std::string>()[i];
  std::string text;
  VisitNumbers(tensor.dtype(),
               [&]<class T>() { text = Text(static_cast<const T*>(tensor.data())[i]); });
  return text;
}

std::string QuotedAt(const Tensor& tensor, size_t i) {
  constexpr size_t kMaxShownBytes = 200;
  std::string text = TextAt(tensor, i);
  if (tensor.dtype() != DType::kString) return text;
  return absl::StrCat("\"", absl::Utf8SafeCEscape(text.substr(0, kMaxShownBytes)), "\"",
                      text.size() > kMaxShownBytes ? "..." : "");
}

Tensor Convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (tensor.dtype() == DType::kString || dtype == DType::kString) {
    Refuse("the data is ", TypeText(tensor), " but must be ", DTypeName(dtype));
  }
  Tensor converted(dtype, {tensor.shape().begin(), tensor.shape().end()});
  for (size_t i = 0, size = tensor.size(); i < size; ++i)
    SetNumber(converted, i, NumberAt(tensor, i));
  return converted;
}

std::string ShapeText(std::span<const int64_t> shape) {
  const auto size_text = [](std::string* text, int64_t size) {
    *text += size < 0 ? "?" : absl::StrCat(size);
  };
  return absl::StrCat("[", absl::StrJoin(shape, ",", size_text), "]");
}

std::string TypeText(const Tensor& tensor) {
  return absl::StrCat(DTypeName(tensor.dtype()), ShapeText(tensor.shape()));
}

std::string IndexText(const Tensor& tensor, size_t i) {
  std::vector<int64_t> index(tensor.shape().size());
  for (size_t axis = index.size(); axis-- > 0; i /= tensor.shape()[axis]) {
    index[axis] = static_cast<int64_t>(i % tensor.shape()[axis]);
  }
  return ShapeText(index);
}

}  // namespace runnel::io

// Assertions and printing. The library never prints, so printing ops only pass their inputs on.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>
#include <string>
#include <type_traits>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// As TensorFlow prints it: with 6 digits (15 for a double) if those read back as the same number,
// and else with 9 (17). A denormal is zero.
template <class T>
std::string FloatText(T number) {
  using Limits = std::numeric_limits<T>;
  if (std::abs(number) < Limits::min()) return std::signbit(number) ? "-0" : "0";
  const auto print = [&](int digits) {
    char text[32];
    char* const end =
        std::to_chars(text, std::end(text), number, std::chars_format::general, digits).ptr;
    return std::string(text, end);
  };
  const std::string brief = print(Limits::digits10);
  T read = 0;
  std::from_chars(brief.data(), brief.data() + brief.size(), read);
  return read == number ? brief : print(Limits::max_digits10);
}

std::string ElementText(const Value& value, int64_t i) {
  if (value.dtype() == DType::kString) return value.data<std::string>()[i];
  const auto number = [&]<class T>() -> absl::StatusOr<std::string> {
    const T element = value.data<T>()[i];
    if constexpr (std::is_class_v<T>) {
      return FloatText(static_cast<float>(element));
    } else if constexpr (std::is_floating_point_v<T>) {
      return FloatText(element);
    } else {
      return absl::StrCat(+element);
    }
  };
  return Dispatch(kFloats + kHalves + kIntegers + Types<bool>(), value.dtype(), number)
      .value_or("?");
}

// The first `most` elements, or all if that is negative.
std::string FlatSummary(const Value& value, int64_t most) {
  const int64_t count = most < 0 ? value.size() : std::min(most, value.size());
  std::string text;
  for (int64_t i = 0; i < count; ++i)
    absl::StrAppend(&text, i > 0 ? " " : "", ElementText(value, i));
  return count < value.size() ? text + "..." : text;
}

absl::StatusOr<Kernel> Assert(OpBuilder& op) {
  if (op.type(0).shape && op.shape(0).size() != 1) return op.ExpectRank(0, "condition", 0);
  if (op.constant(0) != nullptr && *op.constant(0)->data<bool>()) return op.Expand({}, {});
  return [count = op.input_count(), most = op.Int("summarize")](const Call& call) {
    const Value condition = call.Input(0);
    if (condition.size() != 1)
      return Invalid("condition must be a scalar but is ", condition.shape());
    if (*condition.data<bool>()) return absl::OkStatus();
    std::string message = "assertion failed:";
    for (int i = 1; i < count; ++i)
      absl::StrAppend(&message, " [", FlatSummary(call.Input(i), most), "]");
    return Invalid(message);
  };
}

// Appends the part of `value` from element `first` on that spans dimensions `axis` and later, in
// NumPy's layout, with `edge` entries at each end of a dimension. Recurses once for each dimension.
void AppendNested(const Value& value, int axis, int64_t first, int64_t edge, std::string& text) {
  const Shape& shape = value.shape();
  if (axis == shape.rank() && edge == 0) {
    text += "...";
    return;
  }
  if (axis == shape.rank()) {
    const bool quoted = value.dtype() == DType::kString;
    const std::string element = ElementText(value, first);
    text += quoted ? absl::StrCat("\"", absl::Utf8SafeCEscape(element), "\"") : element;
    return;
  }
  const int inner = shape.rank() - axis - 1;
  const std::string gap = inner == 0 ? " " : std::string(inner, '\n') + std::string(axis + 1, ' ');
  text += '[';
  for (int64_t i = 0; i < shape[axis]; ++i) {
    if (i > 0 || edge == 0) text += gap;
    if (i == edge && shape[axis] - edge > edge) {
      text += "...";
      i = shape[axis] - edge - 1;
    } else {
      AppendNested(value, axis + 1, first + i * shape.size(axis + 1, shape.rank()), edge, text);
    }
  }
  text += ']';
}

absl::StatusOr<Kernel> StringFormat(OpBuilder& op) {
  const std::vector<std::string> parts =
      absl::StrSplit(op.String("template"), op.String("placeholder"));
  if (std::ssize(parts) != op.input_count() + 1) {
    return Invalid("the template has ", std::ssize(parts) - 1, " placeholders for ",
                   op.input_count(), " inputs");
  }
  op.Output(0, {});
  return [parts, edge = op.Int("summarize")](const Call& call) {
    std::string& text = *call.out<std::string>(0) = parts[0];
    for (int i = 1; i < std::ssize(parts); ++i) {
      const Value input = call.Input(i - 1);
      AppendNested(input, 0, 0, input.size() > 0 ? edge : 0, text);
      text += parts[i];
    }
  };
}

absl::StatusOr<Kernel> Print(OpBuilder& op) {
  if (op.output_count() > 0) op.Alias(0, 0, op.shape(0));
  return Kernel();
}

constexpr OpDef kOps[] = {
    {"Assert", "condition: bool, data: T ->; T: list(type), summarize: i = 3", Assert,
     kHasEffect | kAnyShape},
    {"Print", "input: T, data: U -> output: T; U: list(type)", Print},
    {"PrintV2", "input: string ->", Print},
    {"StringFormat",
     "inputs: T -> output: string; "
     "T: list(type), template: s = '%s', placeholder: s = '%s', summarize: i = 3",
     StringFormat, kAnyShape},
};

}  // namespace

OpTable DiagnosticOps() { return kOps; }

}  // namespace runnel::internal

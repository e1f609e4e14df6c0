// Between strings and numbers, and between encodings of bytes.

#include <algorithm>
#include <type_traits>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "kernels/text/each_string.h"

namespace runnel::internal {
namespace {

// Far more digits than any number has.
constexpr int64_t kMaxFieldWidth = 4096;

// The printf format that AsString's attributes ask for, without its conversion letter.
absl::StatusOr<std::string> FormatPrefix(OpBuilder& op) {
  const std::string& fill = op.String("fill");
  if (fill.size() > 1 || fill.find_first_not_of(" +-0#") != std::string::npos) {
    return Invalid("fill must be one of the characters \" +-0#\" but is \"", fill, "\"");
  }
  const int64_t width = op.Int("width");
  const int64_t precision = op.Int("precision");
  if (std::max(width, precision) > kMaxFieldWidth) {
    return PastLimit("width or precision is above the limit of ", kMaxFieldWidth);
  }
  return absl::StrCat("%", fill, width > 0 ? absl::StrCat(width) : "",
                      precision >= 0 ? absl::StrCat(".", precision) : "");
}

template <class T>
std::string Format(const std::string& format, const T& element) {
  if constexpr (std::is_same_v<T, bool>) {
    return element ? "true" : "false";
  } else if constexpr (requires { element.imag(); }) {
    return absl::StrCat("(", Format(format, element.real()), ",", Format(format, element.imag()),
                        ")");
  } else {
    std::string text;
    const bool formatted =
        absl::FormatUntyped(&text, absl::UntypedFormatSpec(format), {absl::FormatArg(element)});
    return formatted ? text : "";
  }
}

absl::StatusOr<Kernel> AsString(OpBuilder& op) {
  const DType dtype = op.dtype(0);
  ASSIGN_OR_RETURN(const std::string prefix, FormatPrefix(op));
  const bool scientific = op.Bool("scientific");
  const bool shortest = op.Bool("shortest");
  if (scientific && shortest) return Invalid("scientific and shortest exclude each other");
  op.Output(0, op.shape(0));
  const auto types = kFloats + kIntegers + kComplexes + Types<bool, std::string>();
  return Dispatch(types, dtype, [&]<class T>() -> absl::StatusOr<Kernel> {
    char letter = scientific ? 'e' : shortest ? 'g' : 'f';
    if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::string>) {
      if (letter != 'f' || op.Int("precision") >= 0) {
        return Invalid("precision, scientific and shortest do not apply to ", dtype);
      }
      letter = !std::is_integral_v<T> ? 's' : std::is_signed_v<T> ? 'd' : 'u';
    }
    return [format = prefix + letter, count = op.shape(0).size()](const Call& call) {
      for (int64_t i = 0; i < count; ++i)
        call.out<std::string>(0)[i] = Format(format, call.in<T>(0)[i]);
    };
  });
}

bool Parse(std::string_view text, float* number) { return absl::SimpleAtof(text, number); }
bool Parse(std::string_view text, double* number) { return absl::SimpleAtod(text, number); }
bool Parse(std::string_view text, std::integral auto* number) {
  return absl::SimpleAtoi(text, number);
}

// As EachString(), for a `parse(string, &element)` that may return false.
template <class T, class Parser>
Kernel ParseEach(OpBuilder& op, std::string_view wanted, Parser parse) {
  op.Output(0, op.shape(0));
  return [=, count = op.shape(0).size()](const Call& call) {
    for (int64_t i = 0; i < count; ++i) {
      const std::string& text = call.in<std::string>(0)[i];
      if (!parse(text, call.out<T>(0) + i))
        return Invalid("\"", absl::CHexEscape(text.substr(0, 80)), "\" is not valid ", wanted);
    }
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> ToNumber(OpBuilder& op) {
  return Dispatch(kFloats + kIndices + Types<uint32_t, uint64_t>(), op.output_dtype(0),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return ParseEach<T>(
                        op, DTypeName(kDTypeOf<T>),
                        [](std::string_view text, T* number) { return Parse(text, number); });
                  });
}

absl::StatusOr<Kernel> DecodeBase64(OpBuilder& op) {
  return ParseEach<std::string>(op, "web-safe base 64",
                                [](std::string_view text, std::string* bytes) {
                                  return absl::WebSafeBase64Unescape(text, bytes);
                                });
}

absl::StatusOr<Kernel> EncodeBase64(OpBuilder& op) {
  return EachString(op, [pad = op.Bool("pad")](std::string_view bytes) {
    std::string text = absl::WebSafeBase64Escape(bytes);
    if (pad) text.resize(RoundUp(std::ssize(text), 4), '=');
    return text;
  });
}

absl::StatusOr<Kernel> DecodeRaw(OpBuilder& op) {
  const DType dtype = op.output_dtype(0);
  const size_t parts = dtype == DType::kComplex64 || dtype == DType::kComplex128 ? 2 : 1;
  const size_t reversed = op.Bool("little_endian") ? 1 : SizeOf(dtype) / parts;
  op.Dynamic(0);
  return [=, shape = op.shape(0)](const Call& call) -> absl::Status {
    const std::span<const std::string> strings(call.in<std::string>(0), shape.size());
    const size_t bytes = strings.empty() ? 0 : strings[0].size();
    if (bytes % SizeOf(dtype) != 0) return Invalid(bytes, " bytes are no whole number of ", dtype);
    for (const std::string& text : strings) {
      if (text.size() != bytes)
        return Invalid("the strings have ", bytes, " and ", text.size(), " bytes");
    }
    ASSIGN_OR_RETURN(char* out, call.Allocate<char>(
                                    0, shape + Shape{static_cast<int64_t>(bytes / SizeOf(dtype))}));
    for (const std::string& text : strings) {
      for (size_t i = 0; i < bytes; ++i) {
        const char byte = text[i ^ (reversed - 1)];
        *out++ = dtype == DType::kBool && byte != 0 ? '\1' : byte;
      }
    }
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"AsString",
     "input: number|bool|string -> output: string; "
     "precision: i = -1, scientific: b = false, shortest: b = false, width: i = -1, fill: s = ''",
     AsString, kWidenHalves},
    {"StringToNumber", "string_tensor: string -> output: out_type; out_type: real = float32",
     ToNumber},
    {"DecodeBase64", "input: string -> output: string", DecodeBase64},
    {"EncodeBase64", "input: string -> output: string; pad: b = false", EncodeBase64},
    {"DecodeRaw",
     "bytes: string -> output: out_type; out_type: number|bool, little_endian: b = true",
     DecodeRaw},
};

}  // namespace

OpTable ConversionOps() { return kOps; }

}  // namespace runnel::internal

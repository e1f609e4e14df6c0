#include "tensor_io/npy.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"
#include "tensor_io/unicode.h"

namespace runnel::io {
namespace {

// NumPy's letter for a kind of element, and its size in bytes.
using TypeCode = std::pair<std::string_view, DType>;
constexpr TypeCode kTypeCodes[] = {
    {"b1", DType::kBool},      {"i1", DType::kInt8},       {"i2", DType::kInt16},
    {"i4", DType::kInt32},     {"i8", DType::kInt64},      {"u1", DType::kUint8},
    {"u2", DType::kUint16},    {"u4", DType::kUint32},     {"u8", DType::kUint64},
    {"f2", DType::kFloat16},   {"f4", DType::kFloat32},    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64}, {"c16", DType::kComplex128}};

// The header is a Python dictionary. Returns its text from the value of `key` on.
std::string_view ValueOf(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) Refuse("the .npy header has no \"", key, "\"");
  return absl::StripLeadingAsciiWhitespace(dictionary.substr(colon + 1));
}

void ParseType(std::string_view text, NpyHeader& header) {
  if (!text.starts_with('\'') && !text.starts_with('"')) {
    Refuse("the array has named fields; save each as an array of its own");
  }
  std::string_view code = text.substr(1, text.find(text[0], 1) - 1);
  const bool big_endian = code.starts_with('>');
  code.remove_prefix(std::min(code.find_first_not_of("<>|="), code.size()));
  if (code.starts_with('O')) {
    Refuse("the array holds pickled Python objects; save it after .astype(float) or .astype(str)");
  }
  header.unicode = code.starts_with('U');
  const auto* known = std::ranges::find(kTypeCodes, code, &TypeCode::first);
  uint32_t size = 0;
  if ((known == std::end(kTypeCodes) && !header.unicode && !code.starts_with('S')) ||
      !absl::SimpleAtoi(code.substr(1), &size) || size == 0) {
    Refuse("NumPy's type \"", code, "\" is not supported");
  }
  header.item_bytes = header.unicode ? size * sizeof(char32_t) : size;
  if (known != std::end(kTypeCodes)) header.dtype = known->second;
  if (big_endian && header.unicode) header.swap_bytes = sizeof(char32_t);
  if (big_endian && header.dtype != DType::kString) {
    header.swap_bytes = IsComplex(header.dtype) ? size / 2 : size;
  }
}

// Where the row-major element `i` of `count` is in column-major order.
size_t FortranPosition(const std::vector<int64_t>& shape, size_t count, size_t i) {
  size_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0; i /= shape[axis]) {
    count /= shape[axis];
    position += i % shape[axis] * count;
  }
  return position;
}

std::string DecodeString(std::string item, bool unicode) {
  if (unicode) {
    std::u32string characters(item.size() / sizeof(char32_t), 0);
    std::memcpy(characters.data(), item.data(), item.size());
    item.clear();
    for (const char32_t c : characters) AppendCharacter(c, item);
  }
  item.erase(item.find_last_not_of('\0') + 1);
  return item;
}

}  // namespace

NpyHeader ConsumeNpyHeader(std::string_view& bytes) {
  if (!absl::ConsumePrefix(&bytes, kNpyMagic)) Refuse("it is not a .npy file");
  const auto consume = [&](size_t count) {
    if (bytes.size() < count) Refuse("the file is truncated in its header");
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  };
  const size_t length_bytes = consume(2)[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, consume(length_bytes).data(), length_bytes);
  const std::string_view dictionary = consume(length);

  NpyHeader header;
  ParseType(ValueOf(dictionary, "descr"), header);
  header.fortran_order = ValueOf(dictionary, "fortran_order").starts_with("True");
  const std::string_view shape = ValueOf(dictionary, "shape");
  // Python 2 wrote a size as "3L".
  for (const std::string_view size : absl::StrSplit(shape.substr(0, shape.find(')')),
                                                    absl::ByAnyChar("(, L"), absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(size, &header.shape.emplace_back()) || header.shape.back() < 0) {
      Refuse("the .npy header has a bad shape");
    }
  }
  return header;
}

Tensor DecodeNpy(std::string_view bytes) {
  const NpyHeader header = ConsumeNpyHeader(bytes);
  return DecodeNpyData(header, bytes);
}

Tensor DecodeNpyData(const NpyHeader& header, std::string_view bytes) {
  long double needed = header.item_bytes;
  for (const int64_t size : header.shape) needed *= size;
  if (!(needed <= bytes.size())) {
    Refuse("the file is truncated: ", bytes.size(), " bytes are too few for an array of shape ",
           ShapeText(header.shape));
  }
  Tensor tensor(header.dtype, header.shape);
  const size_t count = tensor.size();
  auto* out = static_cast<char*>(tensor.mutable_data());
  if (header.dtype != DType::kString && header.dtype != DType::kBool && !header.fortran_order &&
      header.swap_bytes == 1) {
    bytes.copy(out, tensor.bytes());
    return tensor;
  }
  for (size_t i = 0; i < count; ++i) {
    const size_t position = header.fortran_order ? FortranPosition(header.shape, count, i) : i;
    std::string item(bytes.substr(position * header.item_bytes, header.item_bytes));
    for (char* unit = item.data(); unit < item.data() + item.size(); unit += header.swap_bytes) {
      std::reverse(unit, unit + header.swap_bytes);
    }
    if (header.dtype == DType::kString) {
      tensor.mutable_values<std::string>()[i] = DecodeString(std::move(item), header.unicode);
    } else if (header.dtype == DType::kBool) {
      out[i] = item[0] != 0 ? 1 : 0;
    } else {
      std::ranges::copy(item, out + i * header.item_bytes);
    }
  }
  return tensor;
}

std::string EncodeNpyHeader(DType dtype, std::span<const int64_t> shape, size_t string_bytes) {
  std::string code = absl::StrCat("|S", string_bytes);
  if (dtype != DType::kString) {
    const auto* known = std::ranges::find(kTypeCodes, PlainType(dtype), &TypeCode::second);
    if (known == std::end(kTypeCodes)) Refuse("NumPy has no type for ", DTypeName(dtype));
    code = absl::StrCat("<", known->first);
  }
  // Version 1.0, and then the length of a header that is padded to align the data.
  constexpr size_t kPreambleBytes = kNpyMagic.size() + 4;
  constexpr size_t kAlignment = 64;
  constexpr size_t kMaxDigits = 19;
  std::string header = absl::StrCat("{'descr': '", code, "', 'fortran_order': False, 'shape': (",
                                    absl::StrJoin(shape, ", "), shape.size() == 1 ? "," : "", ")}");
  if (!shape.empty()) header.append(kMaxDigits - absl::AlphaNum(shape[0]).size(), ' ');
  header.append(kAlignment - 1 - (kPreambleBytes + header.size()) % kAlignment, ' ') += '\n';
  std::string file(kNpyMagic);
  file += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return file + header;
}

std::string EncodeNpy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kBFloat16) return EncodeNpy(Convert(tensor, DType::kFloat32));
  size_t width = 1;
  if (tensor.dtype() == DType::kString) {
    for (const std::string& item : tensor.values<std::string>())
      width = std::max(width, item.size());
  }
  std::string file = EncodeNpyHeader(tensor.dtype(), tensor.shape(), width);
  if (tensor.dtype() != DType::kString) {
    file.append(static_cast<const char*>(tensor.data()), tensor.bytes());
    return file;
  }
  for (const std::string& item : tensor.values<std::string>()) {
    file.append(item).append(width - item.size(), '\0');
  }
  return file;
}

}  // namespace runnel::io

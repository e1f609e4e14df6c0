#include "tensor_io/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/strings/escaping.h"
#include "tensor_io/elements.h"
#include "tensor_io/refusal.h"
#include "tensor_io/unicode.h"

namespace runnel::io {
namespace {

using Json = nlohmann::json;

std::string QuoteNonFinite(std::string_view text) {
  std::string quoted;
  bool in_string = false;
  while (!text.empty()) {
    size_t count = in_string && text[0] == '\\' ? 2 : 1;
    const char* quote = "";
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || !text.starts_with(word)) continue;
      count = word.size();
      quote = "\"";
    }
    in_string ^= text[0] == '"';
    absl::StrAppend(&quoted, quote, text.substr(0, count), quote);
    text.remove_prefix(std::min(count, text.size()));
  }
  return quoted;
}

Json Parse(std::string_view text) try {
  return Json::parse(QuoteNonFinite(text), nullptr, true, /*ignore_comments=*/true);
} catch (const Json::exception& error) {
  const std::string_view message = error.what();  // After the library's own code, in brackets.
  Refuse("it is not valid JSON: ", message.substr(message.find("] ") + 2));
}

// A part of a document.
struct Part {
  const Json* node;
  bool ours;  // Whether it is known to be for the input: by a name above it, or as the only input.
};

// What `part` stands for.
Part Select(Part part, const std::string& name) {
  while (part.node->is_object() && !part.node->contains("b64")) {
    const Json& object = *part.node;
    auto member = object.find(name);
    part.ours = part.ours || member != object.end();
    for (const char* key : {"instances", "inputs"}) {
      if (member == object.end()) member = object.find(key);
    }
    if (object.size() == 1 && part.ours) member = object.begin();
    if (member == object.end()) Refuse("a JSON object has no member \"", name, "\"");
    part.node = &*member;
  }
  return part;
}

void Store(const Json& leaf, Tensor& tensor, size_t i) {
  const auto* text = leaf.get_ptr<const std::string*>();
  if (tensor.dtype() == DType::kString) {
    std::string& element = tensor.mutable_values<std::string>()[i];
    const auto* coded = leaf.is_object() ? leaf["b64"].get_ptr<const std::string*>() : nullptr;
    if (coded != nullptr && absl::Base64Unescape(*coded, &element)) return;
    if (text == nullptr)
      Refuse("the ", leaf.type_name(), " at ", IndexText(tensor, i), " is no string");
    element = *text;
    return;
  }
  std::optional<Number> number;
  if (text != nullptr) number = ParseNumber(*text);
  if (leaf.is_boolean()) number = leaf.get<bool>() ? 1 : 0;
  if (leaf.is_number()) number = leaf.get<long double>();
  if (!number) Refuse("the ", leaf.type_name(), " at ", IndexText(tensor, i), " is not a number");
  SetNumber(tensor, i, *number);
}

std::string ElementJson(const Tensor& tensor, size_t i) {
  std::string text = TextAt(tensor, i);
  if (tensor.dtype() == DType::kString) {
    return IsUtf8(text) ? JsonString(text)
                        : absl::StrCat("{\"b64\":\"", absl::Base64Escape(text), "\"}");
  }
  if (IsComplex(tensor.dtype())) return JsonString(text);
  const long double number = NumberAt(tensor, i).real();
  if (std::isfinite(number)) return text;
  return std::isnan(number) ? "\"NaN\"" : number > 0 ? "\"Infinity\"" : "\"-Infinity\"";
}

// Recurses once for each dimension.
void AppendArray(const Tensor& tensor, size_t axis, size_t& next, std::string& text) {
  if (axis == tensor.shape().size()) {
    text += ElementJson(tensor, next++);
    return;
  }
  text += '[';
  for (int64_t i = 0; i < tensor.shape()[axis]; ++i) {
    if (i > 0) text += ',';
    AppendArray(tensor, axis + 1, next, text);
  }
  text += ']';
}

Tensor Decode(Part root, const TensorInfo& input) {
  std::vector<int64_t> shape;
  std::vector<Part> level = {Select(root, input.name)};
  while (!level.empty() && level[0].node->is_array()) {
    const size_t size = level[0].node->size();
    std::vector<Part> next;
    for (size_t i = 0; i < level.size(); ++i) {
      const auto [node, ours] = level[i];
      if (!node->is_array() || node->size() != size) {
        Refuse("the arrays are ragged: item ", i, " at depth ", shape.size(), " does not have ",
               size, " elements like the first");
      }
      for (const Json& child : *node) next.push_back(Select({&child, ours}, input.name));
    }
    shape.push_back(static_cast<int64_t>(size));
    level = std::move(next);
  }
  if (!std::ranges::all_of(level, &Part::ours))
    Refuse("there are several inputs, and no JSON object has a member \"", input.name, "\"");
  Tensor tensor(input.dtype, shape);
  for (size_t i = 0; i < level.size(); ++i) Store(*level[i].node, tensor, i);
  return tensor;
}

const Json& Member(const Json& record, const std::string& name) {
  if (!record.is_object()) Refuse("it is not a JSON object");
  const auto member = record.find(name);
  if (member == record.end()) Refuse("it has no member \"", name, "\"");
  return *member;
}

}  // namespace

std::vector<Tensor> DecodeJson(std::string_view text, std::span<const TensorInfo> inputs) {
  const Json root = Parse(text);
  std::vector<Tensor> tensors;
  for (const TensorInfo& input : inputs) {
    const auto decode = [&] { return Decode({&root, inputs.size() == 1}, input); };
    tensors.push_back(inputs.size() == 1 ? decode() : Within(JsonString(input.name), decode));
  }
  return tensors;
}

std::vector<Tensor> DecodeJsonMembers(std::string_view text, std::span<const TensorInfo> inputs) {
  const Json root = Parse(text);
  std::vector<Tensor> tensors;
  for (const TensorInfo& input : inputs) {
    const Json& member = Member(root, input.name);
    tensors.push_back(
        Within(JsonString(input.name), [&] { return Decode({&member, true}, input); }));
  }
  return tensors;
}

std::vector<Tensor> JsonMembersAsText(std::string_view text, std::span<const std::string> names) {
  const Json root = Parse(text);
  std::vector<Tensor> tensors;
  for (const std::string& name : names) {
    const Json& member = Member(root, name);
    if (member.is_structured())
      Refuse("\"", name, "\" is an ", member.type_name(), ", not one value");
    if (member.is_number_float() && std::abs(member.get<double>()) >= 0x1p53)
      Refuse("\"", name, "\" is a number too long to keep exactly; put it in quotes");
    tensors.push_back(
        Tensor::Scalar(member.is_string() ? member.get<std::string>() : member.dump()));
  }
  return tensors;
}

std::string EncodeJson(const Tensor& tensor) {
  std::string text;
  size_t next = 0;
  AppendArray(tensor, 0, next, text);
  return text + '\n';
}

std::string JsonString(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace runnel::io

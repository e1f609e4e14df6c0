#include "kernels/signature.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/limits.h"

namespace runnel::internal {
namespace {

using Kind = Attr::Kind;
using Text = std::string_view;

constexpr uint32_t kAnyType = ~uint32_t{1};

constexpr std::pair<Text, Kind> kKindCodes[] = {
    {"i", Kind::kInt},         {"f", Kind::kFloat},       {"b", Kind::kBool},
    {"s", Kind::kString},      {"shape", Kind::kShape},   {"tensor", Kind::kTensor},
    {"func", Kind::kFunction}, {"native", Kind::kNative}, {"type", Kind::kType}};

constexpr std::pair<Text, Text> kTypeClasses[] = {
    {"float", "float16|bfloat16|float32|float64"},
    {"index", "int32|int64"},
    {"int", "index|int8|int16|uint8|uint16|uint32|uint64"},
    {"complex", "complex64|complex128"},
    {"real", "float|int"},
    {"number", "real|complex"},
    {"quantized", "qint8|quint8|qint16|quint16|qint32"}};

uint32_t Bit(DType dtype) { return SizeOf(dtype) == 0 ? 0 : 1U << static_cast<int>(dtype); }

// The set that `text` names, or 0.
uint32_t ParseTypes(Text text) {
  uint32_t types = 0;
  for (const Text word : absl::StrSplit(text, '|')) {
    const auto* named = std::ranges::find(kTypeClasses, word, &std::pair<Text, Text>::first);
    if (named != std::end(kTypeClasses)) {
      types |= ParseTypes(named->second);
    } else if (const std::optional<DType> dtype = ParseDType(word)) {
      types |= Bit(*dtype);
    } else if (word == "any") {
      types = kAnyType;
    } else {
      return 0;
    }
  }
  return types;
}

std::string TypeNames(uint32_t types) {
  std::string names;
  for (; types != 0; types &= types - 1) {
    const auto dtype = static_cast<DType>(std::countr_zero(types));
    if (SizeOf(dtype) != 0) absl::StrAppend(&names, names.empty() ? "" : ", ", dtype);
  }
  return names;
}

std::string KindName(Kind kind, bool is_list) {
  constexpr Text kNames[] = {"nothing", "integer", "bool",         "type",
                             "float",   "string",  "function",     "placeholder",
                             "shape",   "tensor",  "native value", "broken"};
  return absl::StrCat(kNames[static_cast<int>(kind)], is_list ? " list" : "");
}

// The trimmed text before and after the first `separator`.
std::pair<Text, Text> Cut(Text text, Text separator) {
  const std::pair<Text, Text> parts = absl::StrSplit(text, absl::MaxSplits(separator, 1));
  return {absl::StripAsciiWhitespace(parts.first), absl::StripAsciiWhitespace(parts.second)};
}

// Splits at commas outside quotes.
std::vector<Text> Items(Text text) {
  std::vector<Text> items;
  bool quoted = false;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    quoted ^= text[i] == '\'';
    if (text[i] != ',' || quoted) continue;
    items.push_back(text.substr(start, i - start));
    start = i + 1;
  }
  if (start < text.size()) items.push_back(text.substr(start));
  return items;
}

bool AppendDefault(Text word, Attr& attr) {
  switch (attr.kind) {
    case Kind::kInt:
      return absl::SimpleAtoi(word, &attr.ints.emplace_back());
    case Kind::kFloat:
      return absl::SimpleAtof(word, &attr.floats.emplace_back());
    case Kind::kBool:
      attr.ints.push_back(word == "true" ? 1 : 0);
      return word == "true" || word == "false";
    case Kind::kType:
      attr.ints.push_back(static_cast<int64_t>(ParseDType(word).value_or(DType::kInvalid)));
      return ParseDType(word).has_value();
    case Kind::kString:
      if (!absl::ConsumePrefix(&word, "'") || !absl::ConsumeSuffix(&word, "'")) return false;
      attr.strings.emplace_back(word);
      return true;
    case Kind::kShape:
      attr.shapes.emplace_back();
      return word == "?";
    case Kind::kNative:
      return word == "null";
    default:
      return false;
  }
}

}  // namespace

class OpSignature::Parser {
 public:
  absl::StatusOr<OpSignature> Parse(Text text) {
    const auto [arguments, attrs] = Cut(text, ";");
    if (arguments.find("->") == Text::npos) return Invalid("there is no \"->\" before the outputs");
    const auto [inputs, outputs] = Cut(arguments, "->");
    for (const Text item : Items(attrs)) RETURN_IF_ERROR(AddAttr(item));
    for (const Text item : Items(inputs)) result_.inputs_.push_back(ParseArgument(item));
    for (const Text item : Items(outputs)) {
      const Argument& output = result_.outputs_.emplace_back(ParseArgument(item));
      if (output.variable.empty() && !std::has_single_bit(output.types)) {
        return Invalid("output \"", item, "\" needs one type");
      }
    }
    return std::move(result_);
  }

 private:
  absl::Status AddAttr(Text item) {
    const auto [name, rest] = Cut(item, ":");
    auto [kind, fallback] = Cut(rest, "=");
    AttrSpec& spec = result_.attrs_.emplace_back(AttrSpec{.name = std::string(name)});
    spec.is_list = absl::ConsumePrefix(&kind, "list(") && absl::ConsumeSuffix(&kind, ")");
    if (absl::ConsumePrefix(&kind, "native(") && absl::ConsumeSuffix(&kind, ")")) {
      spec.native_type = std::exchange(kind, "native");
    }
    const auto* code = std::ranges::find(kKindCodes, kind, &std::pair<Text, Kind>::first);
    spec.kind = code != std::end(kKindCodes) ? code->second : Kind::kType;
    spec.types = code != std::end(kKindCodes) ? kAnyType : ParseTypes(kind);
    if (spec.types == 0) return Invalid("attribute \"", item, "\" has an unknown kind");
    if (fallback.empty()) return absl::OkStatus();

    spec.has_default = true;
    spec.fallback.kind = spec.kind;
    spec.fallback.is_list = spec.is_list;
    std::vector<Text> words = {fallback};
    if (spec.is_list) words = absl::StrSplit(fallback, absl::ByAnyChar("[ ]"), absl::SkipEmpty());
    for (const Text word : words) {
      if (!AppendDefault(word, spec.fallback)) return Invalid("\"", item, "\" has a bad default");
    }
    return absl::OkStatus();
  }

  Argument ParseArgument(Text item) const {
    auto [name, type] = Cut(item, ":");
    Argument argument{.name = std::string(name)};
    std::tie(type, argument.condition) = Cut(type, " if ");
    if (const auto [count, element] = Cut(type, "*"); !element.empty()) {
      argument.count = count;
      type = element;
    }
    argument.types = ParseTypes(type);
    if (argument.types != 0) return argument;
    argument.variable = type;
    const auto spec = std::ranges::find(result_.attrs_, type, &AttrSpec::name);
    argument.types = spec != result_.attrs_.end() ? spec->types : kAnyType;
    argument.type_list = spec != result_.attrs_.end() && spec->is_list;
    return argument;
  }

  OpSignature result_;
};

// Matches one node against the signature.
class OpSignature::Binder {
 public:
  Binder(const OpSignature& signature, const Attrs& attrs) : signature_(signature), attrs_(attrs) {}

  absl::Status BindInputs(std::span<const DType> given) {
    const auto& inputs = signature_.inputs_;
    // A lone repeated input takes whatever the others leave.
    const bool lone = std::ranges::count_if(inputs, &Argument::repeated) == 1;
    absl::InlinedVector<int64_t, 8> counts;
    int64_t total = 0;
    for (const Argument& input : inputs) {
      int64_t count = std::max<int64_t>(0, std::ssize(given) + 1 - std::ssize(inputs));
      if (!input.condition.empty()) {
        const Attr* condition = attrs_.Find(input.condition);
        count = condition != nullptr && condition->kind == Kind::kNative && count > 0 ? 1 : 0;
      } else if (!lone || !input.repeated()) {
        ASSIGN_OR_RETURN(count, signature_.Count(attrs_, input));
      }
      total += counts.emplace_back(count);
    }
    if (total != std::ssize(given))
      return Invalid("takes ", total, " inputs but has ", given.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      RETURN_IF_ERROR(BindInput(inputs[i], given.first(counts[i])));
      given = given.subspan(counts[i]);
    }
    return absl::OkStatus();
  }

  absl::Status CheckAttrs() const {
    for (const AttrSpec& spec : signature_.attrs_) {
      if (Bound(spec.name) != nullptr) continue;
      const Attr* attr = signature_.Find(attrs_, spec.name);
      if (attr == nullptr) return Invalid("attribute \"", spec.name, "\" is missing");
      if (attr->kind == Kind::kBroken) return Invalid(attr->strings[0]);
      const bool empty_list = attr->kind == Kind::kNone && spec.is_list;
      if (!empty_list && (attr->kind != spec.kind || attr->is_list != spec.is_list)) {
        return Invalid("attribute \"", spec.name, "\" is of kind ",
                       KindName(attr->kind, attr->is_list), ", not ",
                       KindName(spec.kind, spec.is_list));
      }
      if (attr->kind == Kind::kNative && attr->native != nullptr &&
          attr->native_type->name != spec.native_type) {
        return Invalid("attribute \"", spec.name, "\" is a ", attr->native_type->name, ", not a ",
                       spec.native_type);
      }
      if (spec.kind != Kind::kType) continue;
      for (const int64_t number : attr->ints) {
        RETURN_IF_ERROR(CheckType(spec.name, spec.types, static_cast<DType>(number)));
      }
    }
    return absl::OkStatus();
  }

  absl::Status AppendOutput(const Argument& output, std::vector<DType>& dtypes) const {
    std::vector<DType> types = {static_cast<DType>(std::countr_zero(output.types))};
    if (const auto* bound = Bound(output.variable)) {
      types.assign(bound->begin(), bound->end());
    } else if (!output.variable.empty()) {
      const Attr* attr = signature_.Find(attrs_, output.variable);
      if (attr == nullptr || (!output.type_list && (attr->kind != Kind::kType || attr->is_list))) {
        return Invalid("type attribute \"", output.variable, "\" is missing");
      }
      types.clear();
      for (const int64_t number : attr->ints) {
        RETURN_IF_ERROR(CheckType(output.name, output.types, static_cast<DType>(number)));
        types.push_back(static_cast<DType>(number));
      }
    }
    if (output.type_list) {
      dtypes.insert(dtypes.end(), types.begin(), types.end());
    } else if (const auto* counted = Bound(output.count)) {
      dtypes.insert(dtypes.end(), counted->size(), types[0]);
    } else {
      ASSIGN_OR_RETURN(const int count, signature_.Count(attrs_, output));
      dtypes.insert(dtypes.end(), count, types[0]);
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status CheckType(Text name, TypeSet allowed, DType dtype) {
    if (SizeOf(dtype) == 0) return CheckShape(dtype, {});
    if ((allowed & Bit(dtype)) != 0) return absl::OkStatus();
    return Invalid(name, " is ", dtype, " but must be ",
                   std::has_single_bit(allowed) ? "" : "one of ", TypeNames(allowed));
  }

  absl::Status BindInput(const Argument& input, std::span<const DType> given) {
    if (!input.count.empty()) bound_.emplace_back(input.count, given);
    if (input.type_list) bound_.emplace_back(input.variable, given);
    for (const DType& dtype : given) {
      RETURN_IF_ERROR(CheckType(input.name, input.types, dtype));
      if (input.variable.empty() || input.type_list) continue;
      if (const auto* earlier = Bound(input.variable); earlier == nullptr) {
        bound_.emplace_back(input.variable, std::span(&dtype, 1));
      } else if (earlier->front() != dtype) {
        return Invalid(input.name, " is ", dtype, " but must be ", earlier->front(),
                       " like the inputs before it");
      }
    }
    return absl::OkStatus();
  }

  // The input types that bound a type variable or a count.
  const std::span<const DType>* Bound(Text name) const {
    for (const auto& [key, types] : bound_) {
      if (key == name) return &types;
    }
    return nullptr;
  }

  const OpSignature& signature_;
  const Attrs& attrs_;
  absl::InlinedVector<std::pair<Text, std::span<const DType>>, 4> bound_;
};

absl::StatusOr<OpSignature> OpSignature::Parse(Text text) { return Parser().Parse(text); }

absl::StatusOr<std::vector<DType>> OpSignature::Bind(const Attrs& attrs,
                                                     std::span<const DType> inputs) const {
  Binder binder(*this, attrs);
  RETURN_IF_ERROR(binder.BindInputs(inputs));
  RETURN_IF_ERROR(binder.CheckAttrs());
  std::vector<DType> dtypes;
  for (const Argument& output : outputs_) RETURN_IF_ERROR(binder.AppendOutput(output, dtypes));
  return dtypes;
}

absl::StatusOr<int> OpSignature::Count(const Attrs& attrs, const Argument& argument) const {
  if (!argument.repeated()) return 1;
  const std::string& name = argument.type_list ? argument.variable : argument.count;
  const Attr* attr = Find(attrs, name);
  if (attr == nullptr || (!argument.type_list && attr->ints.size() != 1)) {
    return Invalid("attribute \"", name, "\" is missing");
  }
  const int64_t count = argument.type_list ? std::ssize(attr->ints) : attr->ints[0];
  if (count < 0 || count > kMaxOutputs) {
    return Invalid("attribute \"", name, "\" is ", count, ", outside [0, ", kMaxOutputs, "]");
  }
  return static_cast<int>(count);
}

absl::StatusOr<int> OpSignature::OutputIndex(const Attrs& attrs, Text name, int index) const {
  for (const Argument& output : outputs_) {
    if (output.name == name) return index;
    ASSIGN_OR_RETURN(const int count, Count(attrs, output));
    index += count;
  }
  return Invalid("there is no output called \"", name, "\"");
}

absl::StatusOr<int> OpSignature::OutputLength(const Attrs& attrs, Text name) const {
  const auto output = std::ranges::find(outputs_, name, &Argument::name);
  if (output == outputs_.end()) return Invalid("there is no output called \"", name, "\"");
  return Count(attrs, *output);
}

Kind OpSignature::ListKind(Text name) const {
  const auto spec = std::ranges::find(attrs_, name, &AttrSpec::name);
  return spec != attrs_.end() && spec->is_list ? spec->kind : Kind::kNone;
}

const Attr* OpSignature::Find(const Attrs& attrs, Text name) const {
  if (const Attr* attr = attrs.Find(name)) return attr;
  const auto spec = std::ranges::find(attrs_, name, &AttrSpec::name);
  return spec != attrs_.end() && spec->has_default ? &spec->fallback : nullptr;
}

const Attr& OpSignature::Get(const Attrs& attrs, Text name) const {
  if (const Attr* found = Find(attrs, name)) return *found;
  throw std::logic_error(absl::StrCat("the op's signature lacks attribute \"", name, "\""));
}

bool OpSignature::HasOption(Text name) const {
  const auto spec = std::ranges::find(attrs_, name, &AttrSpec::name);
  return spec != attrs_.end() && spec->kind != Kind::kType;
}

bool OpSignature::TakesResource(int index) const {
  return index < std::ssize(inputs_) && inputs_[index].types == Bit(DType::kResource);
}

}  // namespace runnel::internal

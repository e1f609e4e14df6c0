// Ops that see strings as characters: lengths, substrings, case and code points.

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/utf8.h"
#include "kernels/text/each_string.h"

namespace runnel::internal {
namespace {

constexpr char32_t kReplacementCharacter = 0xFFFD;

// ---- Lengths and substrings

// Whether the op counts in UTF-8 characters, and not in bytes.
absl::StatusOr<bool> CountsCharacters(OpBuilder& op) {
  const std::string& unit = op.String("unit");
  if (unit != "BYTE" && unit != "UTF8_CHAR") return Invalid("unit \"", unit, "\" is unknown");
  return unit == "UTF8_CHAR";
}

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

int64_t Length(std::string_view text, bool characters) {
  return characters ? std::ranges::count_if(text, StartsCharacter) : std::ssize(text);
}

// The number of bytes in the first `count` units of `text`, or in all of it.
size_t BytesOf(std::string_view text, uint64_t count, bool characters) {
  if (!characters) return std::min<uint64_t>(count, text.size());
  size_t bytes = 0;
  while (bytes < text.size() && (!StartsCharacter(text[bytes]) || count-- > 0)) ++bytes;
  return bytes;
}

absl::StatusOr<Kernel> StringLength(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool characters, CountsCharacters(op));
  return EachString(
      op, [=](std::string_view text) { return static_cast<int32_t>(Length(text, characters)); });
}

absl::StatusOr<Kernel> Substr(OpBuilder& op) {
  ASSIGN_OR_RETURN(const bool characters, CountsCharacters(op));
  if (op.shape(1) != op.shape(2))
    return Invalid("pos is ", op.shape(1), " but len is ", op.shape(2));
  const int64_t stride = op.shape(1).rank() > 0 ? 1 : 0;
  if (stride != 0 && op.shape(0) != op.shape(1)) {
    ASSIGN_OR_RETURN(const Shape shape, Broadcast(op.shape(0), op.shape(1)));
    Expansion expansion;
    const auto spread = [&](int i) {
      return expansion.Op("BroadcastTo", {Expansion::Input(i), expansion.Ints(shape.dims())});
    };
    const Expansion::Ref result =
        expansion.Op("Substr", {spread(0), spread(1), spread(2)}, {{"unit", op.attr("unit")}});
    return op.Expand(std::move(expansion), {result});
  }
  op.Output(0, op.shape(0));
  return [=, count = op.shape(0).size()](const Call& call) {
    for (int64_t i = 0; i < count; ++i) {
      std::string_view text = call.in<std::string>(0)[i];
      const int64_t length = Length(text, characters);
      const int64_t position = call.indices(1)[i * stride];
      if (position < -length || position > length) {
        return Invalid("pos ", position, " is out of range for string ", i, ", of length ", length);
      }
      text.remove_prefix(BytesOf(text, position < 0 ? position + length : position, characters));
      // A negative len takes all the remaining bytes, but no characters.
      const int64_t wanted = call.indices(2)[i * stride];
      call.out<std::string>(0)[i] = text.substr(
          0, BytesOf(text, characters ? std::max<int64_t>(wanted, 0) : wanted, characters));
    }
    return absl::OkStatus();
  };
}

// ---- Case

// Maps case by the C library's Unicode tables, which are one to one, and by the rules that Latin
// and modern Greek text needs beyond them.
class CaseMapper {
 public:
  static absl::StatusOr<CaseMapper> Make() {
    const locale_t locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (locale == nullptr) return Unsupported("Unicode case needs the system's C.UTF-8 locale");
    CaseMapper mapper;
    mapper.locale_.reset(locale, freelocale);
    return mapper;
  }

  std::string Lower(std::string_view text) const {
    std::string lower;
    for (bool after_letter = false; !text.empty();) {
      const char32_t c = Consume(text);
      std::string_view rest = text;
      if (c == U'Σ' && after_letter && (rest.empty() || !IsCased(Consume(rest)))) {
        lower += "ς";
      } else if (c == U'İ') {
        lower += "i\u0307";
      } else {
        AppendUtf8(towlower_l(c, locale_.get()), lower);
      }
      after_letter = IsCased(c);
    }
    return lower;
  }

  std::string Upper(std::string_view text) const {
    using Spelling = std::pair<char32_t, std::string_view>;
    static constexpr Spelling kSpellings[] = {{U'ß', "SS"},
                                              {U'ŉ', "\u02BCN"},
                                              {U'ǰ', "J\u030C"},
                                              {U'ΐ', "\u0399\u0308\u0301"},
                                              {U'ΰ', "\u03A5\u0308\u0301"},
                                              {U'ﬀ', "FF"},
                                              {U'ﬁ', "FI"},
                                              {U'ﬂ', "FL"},
                                              {U'ﬃ', "FFI"},
                                              {U'ﬄ', "FFL"},
                                              {U'ﬅ', "ST"},
                                              {U'ﬆ', "ST"}};
    std::string upper;
    while (!text.empty()) {
      const char32_t c = Consume(text);
      if (const auto* found = std::ranges::find(kSpellings, c, &Spelling::first);
          found != std::end(kSpellings)) {
        upper += found->second;
      } else {
        AppendUtf8(towupper_l(c, locale_.get()), upper);
      }
    }
    return upper;
  }

 private:
  static char32_t Consume(std::string_view& text) {
    return ConsumeUtf8(text).value_or(kReplacementCharacter);
  }

  bool IsCased(char32_t c) const {
    return iswlower_l(c, locale_.get()) != 0 || iswupper_l(c, locale_.get()) != 0;
  }

  std::shared_ptr<std::remove_pointer_t<locale_t>> locale_;
};

absl::StatusOr<Kernel> ChangeCase(OpBuilder& op) {
  const bool upper = op.op_name() == "StringUpper";
  const std::string& encoding = op.String("encoding");
  if (encoding.empty()) {
    return EachString(op, [=](std::string_view text) {
      return upper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
    });
  }
  if (encoding != "utf-8")
    return Invalid("encoding must be \"\" or \"utf-8\" but is \"", encoding, "\"");
  ASSIGN_OR_RETURN(const CaseMapper mapper, CaseMapper::Make());
  return EachString(
      op, [=](std::string_view text) { return upper ? mapper.Upper(text) : mapper.Lower(text); });
}

// ---- Code points

// What becomes of something that is not a character.
struct ErrorPolicy {
  static absl::StatusOr<ErrorPolicy> Of(OpBuilder& op, std::string_view encoding_attribute) {
    const std::string& encoding = op.String(encoding_attribute);
    if (!absl::EqualsIgnoreCase(encoding, "UTF-8") && !absl::EqualsIgnoreCase(encoding, "UTF8")) {
      return Unsupported("encoding \"", encoding, "\" is not supported; use UTF-8");
    }
    const std::string& errors = op.String("errors");
    if (errors != "strict" && errors != "replace" && errors != "ignore")
      return Invalid("errors \"", errors, "\" is unknown");
    const int64_t replacement = op.Int("replacement_char");
    if (!std::in_range<uint32_t>(replacement) || !IsScalarValue(replacement)) {
      return Invalid("replacement_char ", replacement, " is not a character");
    }
    return ErrorPolicy{errors == "strict",
                       errors == "replace" ? std::optional<char32_t>(replacement) : std::nullopt};
  }

  bool strict;
  std::optional<char32_t> replacement;
};

absl::StatusOr<Kernel> UnicodeDecode(OpBuilder& op) {
  ASSIGN_OR_RETURN(const ErrorPolicy policy, ErrorPolicy::Of(op, "input_encoding"));
  const int64_t count = op.shape(0).size();
  op.Supplied(0, {op.output_dtype(0), Shape{count + 1}});
  for (int i = 1; i < op.output_count(); ++i) op.Dynamic(i);
  return [policy, count, dtype = op.output_dtype(0), with_offsets = op.output_count() > 2,
          no_controls = op.Bool("replace_control_characters")](const Call& call) {
    std::vector<int64_t> splits = {0};
    std::vector<int32_t> characters;
    std::vector<int64_t> offsets;
    for (const std::string& text : std::span(call.in<std::string>(0), count)) {
      for (std::string_view rest = text; !rest.empty();) {
        const int64_t offset = rest.data() - text.data();
        std::optional<char32_t> c = ConsumeUtf8(rest);
        if (!c && policy.strict)
          return Invalid("string ", splits.size() - 1, " is not valid UTF-8");
        if (!c || (no_controls && *c < ' '))
          c = policy.strict ? kReplacementCharacter : policy.replacement;
        if (!c) continue;
        characters.push_back(static_cast<int32_t>(*c));
        offsets.push_back(offset);
      }
      splits.push_back(std::ssize(characters));
    }
    call.Set(0, Value::OfIndices(dtype, {count + 1}, splits));
    call.Set(1, Value::Of<int32_t>({std::ssize(characters)}, characters));
    if (with_offsets) call.Set(2, Value::Of<int64_t>({std::ssize(offsets)}, offsets));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> UnicodeEncode(OpBuilder& op) {
  ASSIGN_OR_RETURN(const ErrorPolicy policy, ErrorPolicy::Of(op, "output_encoding"));
  RETURN_IF_ERROR(op.ExpectRank(0, "input_values", 1));
  RETURN_IF_ERROR(op.ExpectRank(1, "input_splits", 1));
  const int64_t rows = op.shape(1)[0] - 1;
  if (rows < 0) return Invalid("input_splits is empty");
  op.Output(0, {rows});
  return [policy, rows, size = op.shape(0)[0]](const Call& call) {
    const Indices splits = call.indices(1);
    bool valid = splits[0] == 0 && splits[rows] == size;
    for (int64_t row = 0; row < rows; ++row) valid &= splits[row] <= splits[row + 1];
    if (!valid) return Invalid("input_splits must rise from 0 to ", size);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
        const int32_t given = call.in<int32_t>(0)[i];
        if (!IsScalarValue(given) && policy.strict) return Invalid(given, " is not a code point");
        const std::optional<char32_t> code = IsScalarValue(given) ? given : policy.replacement;
        if (code) AppendUtf8(*code, call.out<std::string>(0)[row]);
      }
    }
    return absl::OkStatus();
  };
}

#define DECODE_ATTRS                                                                           \
  "; Tsplits: index = int64, input_encoding: s, errors: s = 'replace', replacement_char: i = " \
  "65533, replace_control_characters: b = false"

constexpr OpDef kOps[] = {
    {"StringLength", "input: string -> output: int32; unit: s = 'BYTE'", StringLength},
    {"Substr", "input: string, pos: T, len: T -> output: string; T: index, unit: s = 'BYTE'",
     Substr},
    {"StringLower", "input: string -> output: string; encoding: s = ''", ChangeCase},
    {"StringUpper", "input: string -> output: string; encoding: s = ''", ChangeCase},
    {"UnicodeDecode", "input: string -> row_splits: Tsplits, char_values: int32" DECODE_ATTRS,
     UnicodeDecode},
    {"UnicodeDecodeWithOffsets",
     "input: string -> row_splits: Tsplits, char_values: int32, char_to_byte_starts: "
     "int64" DECODE_ATTRS,
     UnicodeDecode},
    {"UnicodeEncode",
     "input_values: int32, input_splits: index -> output: string; "
     "output_encoding: s, errors: s = 'replace', replacement_char: i = 65533",
     UnicodeEncode},
};

}  // namespace

OpTable CharacterOps() { return kOps; }

}  // namespace runnel::internal

// Splitting strings into tokens, and joining tokens into strings.

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "kernels/text/each_string.h"

namespace runnel::internal {
namespace {

using Tokens = std::vector<std::string_view>;

// Appends the tokens of a text, given the op's separator.
using Tokenizer = std::function<void(std::string_view text, std::string_view separator, Tokens&)>;

// The outputs are a sparse matrix with a row of tokens for each string.
absl::StatusOr<Kernel> SplitEach(OpBuilder& op, Tokenizer tokenize) {
  RETURN_IF_ERROR(op.ExpectRank(0, "input", 1));
  RETURN_IF_ERROR(op.ExpectRank(1, "the separator", 0));
  op.Dynamic(0);
  op.Dynamic(1);
  op.Output(2, {2});
  return [tokenize = std::move(tokenize), rows = op.shape(0)[0]](const Call& call) -> absl::Status {
    Tokens tokens;
    std::vector<int64_t> starts = {0};
    for (int64_t row = 0; row < rows; ++row) {
      tokenize(call.in<std::string>(0)[row], *call.in<std::string>(1), tokens);
      starts.push_back(std::ssize(tokens));
    }
    ASSIGN_OR_RETURN(int64_t* indices, call.Allocate<int64_t>(0, {std::ssize(tokens), 2}));
    ASSIGN_OR_RETURN(std::string* const values,
                     call.Allocate<std::string>(1, {std::ssize(tokens)}));
    std::ranges::copy(tokens, values);
    int64_t widest = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t count = starts[row + 1] - starts[row];
      widest = std::max(widest, count);
      for (int64_t column = 0; column < count; ++column) {
        *indices++ = row;
        *indices++ = column;
      }
    }
    call.out<int64_t>(2)[0] = rows;
    call.out<int64_t>(2)[1] = widest;
    return absl::OkStatus();
  };
}

// At any of the separator's bytes, or with none, between all bytes.
absl::StatusOr<Kernel> Split(OpBuilder& op) {
  return SplitEach(op, [skip = op.Bool("skip_empty")](std::string_view text, std::string_view bytes,
                                                      Tokens& tokens) {
    if (text.empty()) return;
    for (const std::string_view token : absl::StrSplit(text, absl::ByAnyChar(bytes))) {
      if (!skip || !token.empty()) tokens.push_back(token);
    }
  });
}

// At the separator, or with none, at runs of whitespace. Unlike Python's split(), it keeps an empty
// remainder after the last split allowed.
absl::StatusOr<Kernel> SplitV2(OpBuilder& op) {
  return SplitEach(op, [most = op.Int("maxsplit")](std::string_view text,
                                                   std::string_view separator, Tokens& tokens) {
    for (int64_t splits = 0; splits != most; ++splits) {
      if (separator.empty()) text = absl::StripLeadingAsciiWhitespace(text);
      if (separator.empty() && text.empty()) return;
      const size_t end = separator.empty()
                             ? std::ranges::find_if(text, absl::ascii_isspace) - text.begin()
                             : text.find(separator);
      if (end == std::string_view::npos) break;
      tokens.push_back(text.substr(0, end));
      text.remove_prefix(end + separator.size());
      if (separator.empty()) text = absl::StripLeadingAsciiWhitespace(text);
    }
    tokens.push_back(text);
  });
}

absl::StatusOr<Kernel> Join(OpBuilder& op) {
  Shape shape;
  std::vector<int64_t> strides;
  for (int i = 0; i < op.input_count(); ++i) {
    strides.push_back(op.shape(i).rank() > 0 ? 1 : 0);
    if (shape.rank() == 0) shape = op.shape(i);
    if (strides.back() != 0 && op.shape(i) != shape)
      return Invalid("shapes ", shape, " and ", op.shape(i), " differ");
  }
  op.Output(0, shape);
  return [strides, count = shape.size(), separator = op.String("separator")](const Call& call) {
    for (int64_t k = 0; k < count; ++k) {
      for (int i = 0; i < std::ssize(strides); ++i) {
        absl::StrAppend(call.out<std::string>(0) + k, i > 0 ? separator : "",
                        call.in<std::string>(i)[k * strides[i]]);
      }
    }
  };
}

// Where element `i` is, counting through `axes` of `shape` with the first of them fastest.
int64_t Offset(const Shape& shape, const Dims& strides, const Dims& axes, int64_t i) {
  int64_t offset = 0;
  for (const int64_t axis : axes) {
    const int64_t size = shape[static_cast<int>(axis)];
    offset += i % size * strides[axis];
    i /= size;
  }
  return offset;
}

absl::StatusOr<Kernel> ReduceJoin(OpBuilder& op) {
  const Shape& shape = op.shape(0);
  ASSIGN_OR_RETURN(const Dims given, op.IntsOf(1));
  Dims joined;
  int64_t group = 1;
  for (const int64_t index : given) {
    ASSIGN_OR_RETURN(const int axis, CanonicalAxis(index, shape.rank()));
    if (std::ranges::count(joined, axis) > 0) return Invalid("axis ", axis, " is listed twice");
    joined.push_back(axis);
    group *= shape[axis];
  }
  Dims kept;
  Shape result;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool keep = std::ranges::count(joined, axis) == 0;
    if (keep) kept.insert(kept.begin(), axis);
    if (keep || op.Bool("keep_dims")) result.Append(keep ? shape[axis] : 1);
  }
  op.Output(0, result);
  return [=, strides = shape.Strides(), count = result.size(),
          separator = op.String("separator")](const Call& call) {
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t k = 0; k < group; ++k) {
        const int64_t at = Offset(shape, strides, kept, i) + Offset(shape, strides, joined, k);
        absl::StrAppend(call.out<std::string>(0) + i, k > 0 ? separator : "",
                        call.in<std::string>(0)[at]);
      }
    }
  };
}

struct NGrams {
  // Padding makes the output grow with the square of the width.
  static constexpr int64_t kMaxWidth = 1024;

  // Appends each run of `width` tokens from `row` with `padding` at both ends.
  void AppendWindows(std::span<const std::string> row, int64_t width, int64_t padding,
                     std::vector<std::string>& grams) const {
    const int64_t size = std::ssize(row);
    for (int64_t first = -padding; first + width <= size + padding; ++first) {
      std::string& gram = grams.emplace_back();
      for (int64_t i = first; i < first + width; ++i) {
        absl::StrAppend(&gram, i > first ? separator : "",
                        i < 0      ? left_pad
                        : i < size ? row[i]
                                   : right_pad);
      }
    }
  }

  absl::Status AppendRow(std::span<const std::string> row, std::vector<std::string>& grams) const {
    const size_t before = grams.size();
    for (const int64_t width : widths) {
      AppendWindows(row, width, pad_width < 0 ? width - 1 : std::min(pad_width, width - 1), grams);
    }
    if (!preserve_short || grams.size() > before || row.empty()) return absl::OkStatus();
    if (pad_width < 0) return Invalid("preserving a short sequence needs a pad_width of 0 or more");
    AppendWindows(row, std::ssize(row) + 2 * pad_width, pad_width, grams);
    return absl::OkStatus();
  }

  std::string separator;
  std::vector<int64_t> widths;
  std::string left_pad;
  std::string right_pad;
  int64_t pad_width;
  bool preserve_short;
};

absl::StatusOr<Kernel> StringNGrams(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "data", 1));
  RETURN_IF_ERROR(op.ExpectRank(1, "data_splits", 1));
  const NGrams ngrams{op.String("separator"),
                      op.Ints("ngram_widths"),
                      op.String("left_pad"),
                      op.String("right_pad"),
                      std::min(op.Int("pad_width"), NGrams::kMaxWidth),
                      op.Bool("preserve_short_sequences")};
  for (const int64_t width : ngrams.widths) {
    if (width < 1 || width > NGrams::kMaxWidth)
      return Invalid("the width ", width, " is outside [1, ", NGrams::kMaxWidth, "]");
  }
  op.Dynamic(0);
  op.Supplied(1, op.type(1));
  return [ngrams, size = op.shape(0)[0], count = op.shape(1)[0],
          dtype = op.dtype(1)](const Call& call) -> absl::Status {
    const Indices splits = call.indices(1);
    bool valid = count == 0 || (splits[0] == 0 && splits[count - 1] == size);
    for (int64_t i = 1; i < count; ++i) valid &= splits[i - 1] <= splits[i];
    if (!valid) return Invalid("data_splits must rise from 0 to ", size);
    std::vector<std::string> grams;
    std::vector<int64_t> ends(count);
    // With no data at all, TensorFlow makes no n-grams even of padding.
    for (int64_t i = 1; i < count && size > 0; ++i) {
      const std::string* data = call.in<std::string>(0);
      RETURN_IF_ERROR(ngrams.AppendRow({data + splits[i - 1], data + splits[i]}, grams));
      ends[i] = std::ssize(grams);
    }
    ASSIGN_OR_RETURN(std::string* const out, call.Allocate<std::string>(0, {std::ssize(grams)}));
    std::ranges::move(grams, out);
    call.Set(1, Value::OfIndices(dtype, {count}, ends));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Strip(OpBuilder& op) {
  return EachString(
      op, [](std::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); });
}

constexpr OpDef kOps[] = {
    {"StringSplit",
     "input: string, delimiter: string -> indices: int64, values: string, shape: int64; "
     "skip_empty: b = true",
     Split},
    {"StringSplitV2",
     "input: string, sep: string -> indices: int64, values: string, shape: int64; maxsplit: i = -1",
     SplitV2},
    {"StringJoin", "inputs: N * string -> output: string; separator: s = ''", Join},
    {"ReduceJoin",
     "inputs: string, reduction_indices: int32 -> output: string; keep_dims: b = false, separator: "
     "s = ''",
     ReduceJoin},
    {"StringNGrams",
     "data: string, data_splits: Tsplits -> ngrams: string, ngrams_splits: Tsplits; Tsplits: "
     "index, "
     "separator: s, ngram_widths: list(i), left_pad: s, right_pad: s, pad_width: i, "
     "preserve_short_sequences: b",
     StringNGrams},
    {"StringStrip", "input: string -> output: string", Strip},
};

}  // namespace

OpTable TokenOps() { return kOps; }

}  // namespace runnel::internal

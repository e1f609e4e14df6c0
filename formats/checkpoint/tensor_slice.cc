#include "formats/checkpoint/tensor_slice.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/limits.h"

namespace runnel::internal {
namespace {

// Keys are in an encoding that sorts as its values do. A signed number takes n bytes, big-endian,
// with its first n bits flipped to tell n.
void AppendOrdered(int64_t value, std::string& key) {
  const int bytes = std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value)) / 7 + 1;
  const __int128 marker = ((__int128{1} << bytes) - 1) << (7 * bytes);
  for (int i = bytes - 1; i >= 0; --i) key += static_cast<char>((value ^ marker) >> (8 * i));
}

}  // namespace

absl::StatusOr<TensorSlice> TensorSlice::Parse(std::string_view text, Shape& whole) {
  const auto malformed = [&] { return Invalid("\"", text, "\" is not a shape and a slice"); };
  const std::vector<std::string_view> words = absl::StrSplit(text, ' ');
  if (words.size() < 2) return malformed();
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    int64_t size = 0;
    if (!absl::SimpleAtoi(words[i], &size)) return malformed();
    whole.Append(size);
  }
  TensorSlice slice;
  for (const std::string_view extent : absl::StrSplit(words.back(), ':')) {
    const std::pair<std::string_view, std::string_view> numbers = absl::StrSplit(extent, ',');
    int64_t start = 0;
    int64_t length = kWhole;
    if (extent != "-" &&
        !(absl::SimpleAtoi(numbers.first, &start) && absl::SimpleAtoi(numbers.second, &length))) {
      return malformed();
    }
    slice.starts.push_back(start);
    slice.lengths.Append(length);
  }
  return slice;
}

absl::StatusOr<TensorSlice> TensorSlice::Resolve(const Shape& whole) const {
  TensorSlice resolved = *this;
  bool inside = lengths.rank() == whole.rank();
  for (int axis = 0; inside && axis < whole.rank(); ++axis) {
    int64_t& length = resolved.lengths[axis];
    if (length == kWhole) length = whole[axis];
    inside = starts[axis] >= 0 && length >= 0 && length <= whole[axis] - starts[axis];
  }
  if (inside) return resolved;
  return Invalid("the slice of sizes ", lengths, " at ", Shape(starts), " lies outside ", whole);
}

std::string TensorSlice::Key(std::string_view name) const {
  std::string key(1, '\0');
  for (const char c : name) {
    key += c;
    if (c == '\0' || c == '\xFF') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
  // The rank, after the number of bytes that it takes.
  static_assert(kMaxRank < 256);
  key += lengths.rank() > 0 ? std::string{'\1', static_cast<char>(lengths.rank())}
                            : std::string(1, '\0');
  for (int axis = 0; axis < lengths.rank(); ++axis) {
    AppendOrdered(starts[axis], key);
    AppendOrdered(lengths[axis], key);
  }
  return key;
}

TensorSlice Intersect(const TensorSlice& a, const TensorSlice& b) {
  TensorSlice both;
  for (int axis = 0; axis < a.lengths.rank(); ++axis) {
    const int64_t start = std::max(a.starts[axis], b.starts[axis]);
    const int64_t end =
        std::min(a.starts[axis] + a.lengths[axis], b.starts[axis] + b.lengths[axis]);
    both.starts.push_back(start);
    both.lengths.Append(std::max<int64_t>(end - start, 0));
  }
  return both;
}

void CopyOverlap(const Value& from, const TensorSlice& from_slice, const Value& to,
                 const TensorSlice& to_slice) {
  const TensorSlice both = Intersect(from_slice, to_slice);
  const int rank = both.lengths.rank();
  // Where the overlap's `element`-th element is in `value`.
  const auto locate = [&](int64_t element, const Value& value, const TensorSlice& slice) {
    int64_t offset = 0;
    int64_t stride = static_cast<int64_t>(SizeOf(value.dtype()));
    for (int axis = rank - 1; axis >= 0; --axis) {
      offset += (element % both.lengths[axis] + both.starts[axis] - slice.starts[axis]) * stride;
      element /= both.lengths[axis];
      stride *= slice.lengths[axis];
    }
    return value.data() + offset;
  };
  const int64_t run = rank > 0 ? both.lengths.back() : 1;
  for (int64_t i = 0, size = both.lengths.size(); i < size; i += run) {
    CopyElements(to.dtype(), locate(i, from, from_slice), locate(i, to, to_slice), run);
  }
}

}  // namespace runnel::internal

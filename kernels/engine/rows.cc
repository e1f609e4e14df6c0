#include "kernels/engine/rows.h"

#include <algorithm>

namespace runnel::internal {
namespace {

// The filled prefix is doubled up to this size, which stays in the first-level cache, and repeated.
constexpr int64_t kPatternBytes = 4096;

}  // namespace

void FillElements(DType dtype, const void* element, void* to, int64_t count) {
  if (count == 0) return;
  const auto size = static_cast<int64_t>(SizeOf(dtype));
  const auto* const bytes = static_cast<const std::byte*>(element);
  if (!IsBoxed(dtype) && std::count(bytes, bytes + size, bytes[0]) == size) {
    std::memset(to, static_cast<int>(bytes[0]), count * size);
    return;
  }
  CopyElements(dtype, element, to, 1);
  for (int64_t done = 1; done < count;) {
    const int64_t more = std::min({done, count - done, kPatternBytes / size});
    CopyElements(dtype, to, static_cast<std::byte*>(to) + done * size, more);
    done += more;
  }
}

absl::Status OutOfRange(std::string_view name, int64_t position, int64_t index, int64_t size) {
  return Invalid("index ", index, " at ", name, "[", position, "] is outside [0, ", size, ")");
}

}  // namespace runnel::internal

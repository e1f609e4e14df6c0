// Moving elements by index, for every type with one copy of the code.

#ifndef RUNNEL_KERNELS_ENGINE_ROWS_H_
#define RUNNEL_KERNELS_ENGINE_ROWS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/value.h"

namespace runnel::internal {

// What memory traffic costs a core, at about 10 GB/s.
inline constexpr double kNanosecondsPerByte = 0.1;

// Sets `count` elements of any type to the one at `element`.
void FillElements(DType dtype, const void* element, void* to, int64_t count);

// Sees tensors of one type as rows of `width` elements.
class Rows {
 public:
  explicit Rows(DType dtype, int64_t width = 1)
      : dtype_(dtype), width_(width), bytes_(width * static_cast<int64_t>(SizeOf(dtype))) {}

  DType dtype() const { return dtype_; }
  int64_t width() const { return width_; }
  int64_t bytes() const { return bytes_; }
  double nanoseconds() const { return 1 + kNanosecondsPerByte * static_cast<double>(bytes_); }

  template <class Byte>
  Byte* At(Byte* tensor, int64_t row) const {
    return tensor + row * bytes_;
  }

  // Assigns row `i` of `from` to row `j` of `to`.
  void Copy(const std::byte* from, int64_t i, std::byte* to, int64_t j) const {
    // No boxed element is this small, and a memcpy of a constant size is one instruction.
    if (bytes_ == 4) {
      std::memcpy(to + j * 4, from + i * 4, 4);
    } else if (bytes_ == 8) {
      std::memcpy(to + j * 8, from + i * 8, 8);
    } else if (IsBoxed(dtype_)) {
      CopyElements(dtype_, At(from, i), At(to, j), width_);
    } else if (bytes_ != 0) {
      std::memcpy(At(to, j), At(from, i), bytes_);
    }
  }

  // Sets every element of `count` rows to the one at `element`.
  void Fill(const std::byte* element, std::byte* to, int64_t first, int64_t count) const {
    FillElements(dtype_, element, At(to, first), count * width_);
  }

 private:
  DType dtype_;
  int64_t width_;
  int64_t bytes_;
};

// Whether `index` is in [0, size).
constexpr bool InRange(int64_t index, int64_t size) {
  return static_cast<uint64_t>(index) < static_cast<uint64_t>(size);
}

// The error for element `position` of the input called `name`, which is not InRange().
absl::Status OutOfRange(std::string_view name, int64_t position, int64_t index, int64_t size);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENGINE_ROWS_H_

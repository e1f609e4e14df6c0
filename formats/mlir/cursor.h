// Reading MLIR's bytecode. A module is checked as it is used, so this folder and the translation
// above it throw when it is wrong, and one place turns that into a Status.

#ifndef RUNNEL_FORMATS_MLIR_CURSOR_H_
#define RUNNEL_FORMATS_MLIR_CURSOR_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace runnel::internal::mlir {

template <class... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw std::invalid_argument(absl::StrCat(parts...));
}

class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Bytes(uint64_t count) {
    if (count > rest_.size()) Refuse("it is truncated or damaged");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  uint8_t Byte() { return Bytes(1)[0]; }

  // The trailing zeros of the first byte count the bytes that follow it.
  uint64_t Number() {
    const uint8_t first = Byte();
    const int more = std::countr_zero(first);
    uint64_t high = 0;
    std::memcpy(&high, Bytes(more).data(), more);
    return more == 8 ? high : high << (7 - more) | first >> (more + 1);
  }

  int64_t Signed() {
    const uint64_t zigzag = Number();
    return static_cast<int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  struct Flagged {
    uint64_t number;
    bool flag;
  };
  Flagged NumberAndFlag() {
    const uint64_t both = Number();
    return {both >> 1, (both & 1) != 0};
  }

  // The length of a list, each of whose items takes a byte at least.
  uint64_t Count() { return Fitting(Number()); }
  uint64_t Fitting(uint64_t count) const {
    if (count > rest_.size()) Refuse("a list is longer than its bytes");
    return count;
  }

 private:
  std::string_view rest_;
};

}  // namespace runnel::internal::mlir

#endif  // RUNNEL_FORMATS_MLIR_CURSOR_H_

#ifndef RUNNEL_FORMATS_IMAGE_GUARDED_H_
#define RUNNEL_FORMATS_IMAGE_GUARDED_H_

#include <array>
#include <csetjmp>
#include <cstdio>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/status.h"

namespace runnel::internal {

// Turns the errors of a C library whose handler must not return into a Status.
class Guarded {
 public:
  // `context` is a literal, which starts each error's message.
  explicit Guarded(std::string_view context) : context_(context) {}

  // Abandon() jumps out of `calls`, so nothing in there may need a destructor.
  absl::Status Run(absl::FunctionRef<void()> calls) {
    if (setjmp(exit_) != 0) return Invalid(context_, ": ", reason_.data());  // NOLINT
    calls();
    return absl::OkStatus();
  }

  // Only from within Run().
  [[noreturn]] void Abandon(const char* reason) {
    std::snprintf(reason_.data(), reason_.size(), "%s", reason);
    std::longjmp(exit_, 1);  // NOLINT
  }

 private:
  std::string_view context_;
  std::jmp_buf exit_ = {};
  std::array<char, 256> reason_ = {};
};

}  // namespace runnel::internal

#endif  // RUNNEL_FORMATS_IMAGE_GUARDED_H_

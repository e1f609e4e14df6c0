// How this folder, and the tools built on it, report bad input.

#ifndef RUNNEL_TENSOR_IO_REFUSAL_H_
#define RUNNEL_TENSOR_IO_REFUSAL_H_

#include <string_view>

#include "absl/strings/str_cat.h"
#include "runnel/error.h"

namespace runnel::io {

template <class... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  throw Error(ErrorCode::kInvalidArgument, absl::StrCat(parts...));
}

// Returns `action()`, and puts "where: " before the message of any Error that it throws.
template <class Action>
auto Within(std::string_view where, Action action) try {
  return action();
} catch (const Error& error) {
  throw Error(error.code(), absl::StrCat(where, ": ", error.what()));
}

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_REFUSAL_H_

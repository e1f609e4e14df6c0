// How failures travel inside the library.

#ifndef RUNNEL_CORE_STATUS_H_
#define RUNNEL_CORE_STATUS_H_

#include <utility>

#include "absl/status/status.h"    // IWYU pragma: export
#include "absl/status/statusor.h"  // IWYU pragma: export
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(...)                                                          \
  do {                                                                                \
    if (absl::Status runnel_status = (__VA_ARGS__); !runnel_status.ok()) [[unlikely]] \
      return runnel_status;                                                           \
  } while (false)

#define ASSIGN_OR_RETURN(target, ...) \
  RUNNEL_ASSIGN_OR_RETURN(RUNNEL_JOIN(runnel_result_, __LINE__), target, __VA_ARGS__)

#define RUNNEL_JOIN(a, b) RUNNEL_JOIN_EXPANDED(a, b)
#define RUNNEL_JOIN_EXPANDED(a, b) a##b
#define RUNNEL_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                       \
  if (!result.ok()) [[unlikely]]                     \
    return std::move(result).status();               \
  target = *std::move(result)

namespace runnel::internal {

// An error whose message is `parts` joined. Shapes and dtypes may be parts.
template <class... Parts>
[[gnu::cold, gnu::noinline]] absl::Status Failure(absl::StatusCode code, const Parts&... parts) {
  return absl::Status(code, absl::StrCat(parts...));
}

template <class... Parts>
absl::Status Invalid(const Parts&... parts) {
  return Failure(absl::StatusCode::kInvalidArgument, parts...);
}

template <class... Parts>
absl::Status Unsupported(const Parts&... parts) {
  return Failure(absl::StatusCode::kUnimplemented, parts...);
}

template <class... Parts>
absl::Status PastLimit(const Parts&... parts) {
  return Failure(absl::StatusCode::kResourceExhausted, parts...);
}

// The error `status` with "where: " before its message.
template <class... Parts>
absl::Status Within(const absl::Status& status, const Parts&... where) {
  return Failure(status.code(), where..., ": ", status.message());
}

// The exception being handled, as an error. Call it only inside a catch block. The standard
// containers, oneDNN and the StableHLO code throw; nothing else does, short of the public API.
absl::Status CurrentException();

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_STATUS_H_

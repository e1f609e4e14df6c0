// Where the library's insides meet the public API.

#ifndef RUNNEL_RUNTIME_BOUNDARY_H_
#define RUNNEL_RUNTIME_BOUNDARY_H_

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/value.h"
#include "runnel/error.h"
#include "runnel/profile.h"
#include "runnel/runnel.h"

namespace runnel::internal {

struct TensorAccess {
  static std::shared_ptr<Value>& Pointer(Tensor& tensor) { return tensor.value_; }
  static const Value* Get(const Tensor& tensor) { return tensor.value_.get(); }
  static Tensor Wrap(Value value) {
    Tensor tensor;
    tensor.value_ = std::make_shared<Value>(std::move(value));
    return tensor;
  }
};

struct SessionAccess {
  static const std::shared_ptr<SessionState>& Get(const Session& session) { return session.state_; }
};

struct CallableAccess {
  static const std::shared_ptr<Endpoint>& Get(const Callable& callable) {
    return callable.endpoint_;
  }
};

struct ProfileAccess {
  static const std::shared_ptr<Recorder>& Get(const Profile& profile) { return profile.recorder_; }
};

[[noreturn]] inline void Throw(const absl::Status& status) {
  throw Error(static_cast<ErrorCode>(status.code()), std::string(status.message()));
}

inline void Unwrap(const absl::Status& status) {
  if (!status.ok()) [[unlikely]]
    Throw(status);
}

template <class T>
T Unwrap(absl::StatusOr<T> result) {
  Unwrap(result.status());
  return *std::move(result);
}

// Returns `body()`. Whatever it throws leaves as an Error.
template <class Body>
auto AtBoundary(Body body) {
  try {
    return body();
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    Throw(CurrentException());
  }
}

// Calls `run`, which fills `outputs` and returns a Status. After a failure they hold no result.
template <class Run>
void IntoOutputs(std::vector<Tensor>& outputs, Run run) {
  try {
    AtBoundary([&] { Unwrap(run()); });
  } catch (const Error&) {
    outputs.clear();
    throw;
  }
}

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_BOUNDARY_H_

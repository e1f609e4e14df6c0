#ifndef RUNNEL_BINDINGS_C_STATUS_H_
#define RUNNEL_BINDINGS_C_STATUS_H_

#include <string>
#include <type_traits>

#include "google/protobuf/message.h"
#include "runnel/c_api.h"
#include "runtime/boundary.h"

struct TF_Status {
  TF_Code code = TF_OK;
  std::string message;
};

namespace runnel::capi {

using internal::Invalid;
using internal::Throw;
using internal::Unwrap;

// Returns `body()`. If that throws, `status` gets the error, and the result is `fallback` or zero.
template <class Body, class... Fallback>
auto Report(TF_Status* status, Body body, Fallback... fallback) {
  TF_Status unwanted;
  if (status == nullptr) status = &unwanted;
  try {
    TF_SetStatus(status, TF_OK, "");
    return internal::AtBoundary(body);
  } catch (const Error& error) {
    TF_SetStatus(status, static_cast<TF_Code>(error.code()), error.what());
    return std::invoke_result_t<Body>(fallback...);
  }
}

// Throws unless the bytes are such a message.
void Parse(const void* bytes, size_t length, google::protobuf::Message& message);

// `buffer` has no data yet.
void Serialize(const google::protobuf::Message& message, TF_Buffer* buffer);

}  // namespace runnel::capi

#endif  // RUNNEL_BINDINGS_C_STATUS_H_

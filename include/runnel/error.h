#ifndef RUNNEL_ERROR_H_
#define RUNNEL_ERROR_H_

#include <stdexcept>
#include <string>

#include "runnel/export.h"

namespace runnel {

// The numbers are TensorFlow's.
enum class ErrorCode : int {
  kCancelled = 1,
  kInvalidArgument = 3,  // A bad name, type, shape or value, in the call or in the model.
  kDeadlineExceeded = 4,
  kNotFound = 5,
  kPermissionDenied = 7,
  kResourceExhausted = 8,   // Out of memory, or past a limit.
  kFailedPrecondition = 9,  // A variable or table was used before it was initialised.
  kOutOfRange = 11,
  kUnimplemented = 12,  // An op or a type that Runnel lacks.
  kInternal = 13,
  kDataLoss = 15,  // A damaged file.
};

// The one exception that Runnel throws. Whatever threw it stays usable.
class RUNNEL_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace runnel

#endif  // RUNNEL_ERROR_H_

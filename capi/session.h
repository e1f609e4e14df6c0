#ifndef RUNNEL_CAPI_SESSION_H_
#define RUNNEL_CAPI_SESSION_H_

#include <memory>
#include <string>

#include "capi/status.h"
#include "runtime/session_state.h"

struct TF_SessionOptions {
  std::string target;
  int threads = 0;
  int64_t timeout_ms = 0;
};

namespace runnel::capi {

// With a Runtime of its own. `options` may be null.
std::shared_ptr<internal::SessionState> OpenSession(internal::Model model,
                                                    const TF_SessionOptions* options);

}  // namespace runnel::capi

#endif  // RUNNEL_CAPI_SESSION_H_

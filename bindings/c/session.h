#ifndef RUNNEL_BINDINGS_C_SESSION_H_
#define RUNNEL_BINDINGS_C_SESSION_H_

#include <memory>
#include <string>

#include "bindings/c/status.h"
#include "runtime/session_state.h"

struct TF_SessionOptions {
  std::string target;
  int intra_op_threads = 0;
  int inter_op_threads = 0;
  int64_t timeout_ms = 0;
  runnel::Precision precision = runnel::Precision::kFloat32;
};

namespace runnel::capi {

// On the Runtime of all other sessions with as many threads. `options` may be null.
std::shared_ptr<internal::SessionState> OpenSession(internal::Model model,
                                                    const TF_SessionOptions* options,
                                                    const RunOptions& startup = {});

}  // namespace runnel::capi

#endif  // RUNNEL_BINDINGS_C_SESSION_H_

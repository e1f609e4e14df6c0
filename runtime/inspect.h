#ifndef RUNNEL_RUNTIME_INSPECT_H_
#define RUNNEL_RUNTIME_INSPECT_H_

#include "runnel/model_info.h"
#include "runtime/session_state.h"

namespace runnel::internal {

// See Session::Inspect(). A `defect` of the whole model stops every signature.
absl::StatusOr<ModelInfo> Inspect(SessionState& session, const absl::Status& defect = {});

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_INSPECT_H_

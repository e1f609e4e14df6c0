#ifndef RUNNEL_RUNTIME_SHAPE_TRIALS_H_
#define RUNNEL_RUNTIME_SHAPE_TRIALS_H_

#include <span>
#include <string>

#include "core/shape.h"
#include "runnel/model_info.h"
#include "runtime/session_state.h"

namespace runnel::internal {

// The shape of `tensor` when `inputs` are fed, as the ops' rules give it. Past an op that has
// none, it comes from two trial sizes, and a size that differs between the two is unknown.
PartialShape PlannedShape(SessionState& session, std::span<const TensorInfo> inputs,
                          const std::string& tensor);

// Only the rank, for a tensor whose shape comes out of the computation, from a Run on zeros. That
// has effects, and gives zeros to the variables, so `session` is one to throw away.
PartialShape RankFromRun(SessionState& session, std::span<const TensorInfo> inputs,
                         const std::string& tensor);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SHAPE_TRIALS_H_

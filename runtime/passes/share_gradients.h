#ifndef RUNNEL_RUNTIME_PASSES_SHARE_GRADIENTS_H_
#define RUNNEL_RUNTIME_PASSES_SHARE_GRADIENTS_H_

#include <memory>

#include "kernels/environment.h"
#include "kernels/train/exchange.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

// Makes a training step's Apply ops take the weighted mean of all processes' gradients. The first
// `data_inputs` of its inputs differ between them. Fails if anything else that it writes would. The
// graph has to be specialised again.
absl::Status ShareGradients(Graph& graph, Environment& environment, int data_inputs,
                            const std::shared_ptr<const Exchange>& exchange);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_PASSES_SHARE_GRADIENTS_H_

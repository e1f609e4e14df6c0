#ifndef RUNNEL_RUNTIME_IMPORT_CALL_MODULE_H_
#define RUNNEL_RUNTIME_IMPORT_CALL_MODULE_H_

#include <span>

#include "runtime/import/model.h"

namespace runnel::internal {

// Adds functions to `model` that do what its XlaCallModule `nodes` do, and names each node's in its
// attribute "f". It is null in a build without //runtime/stablehlo.
[[gnu::weak]] void TranslateCallModules(std::span<ModelNode* const> nodes, Model& model);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_CALL_MODULE_H_

// A saver for variables that a model's own leaves out.

#ifndef RUNNEL_RUNTIME_IMPORT_SAVER_NODES_H_
#define RUNNEL_RUNTIME_IMPORT_SAVER_NODES_H_

#include <span>
#include <string>

#include "runtime/import/model.h"

namespace runnel::internal {

struct SavedNode {
  enum Kind { kResource, kReference, kConstant };  // The last is saved and not restored.

  std::string node;
  Kind kind;
  DType dtype;
  std::string key;  // In the checkpoint.
};

// Adds nodes to `model`, and makes them its saver. They first run the one that it had, if any.
void AddSaver(std::span<const SavedNode> saved, Model& model);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_SAVER_NODES_H_

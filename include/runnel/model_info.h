// What a model file says about itself.

#ifndef RUNNEL_MODEL_INFO_H_
#define RUNNEL_MODEL_INFO_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runnel/dtype.h"

namespace runnel {

struct TensorInfo {
  std::string name;    // What to feed or fetch: a signature key, or else the same as `tensor`.
  std::string tensor;  // Its name in the graph.
  DType dtype = DType::kInvalid;              // kInvalid if unknown.
  std::optional<std::vector<int64_t>> shape;  // -1 for an unknown size; none for an unknown rank.
};

// A way to call a model. Inputs and outputs of a SavedModel's signature are sorted by name.
struct Signature {
  std::string name;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
};

struct ModelInfo {
  // A SavedModel's signatures. A model with none gets one with an empty name, which lists its
  // placeholders and its likely outputs.
  std::vector<Signature> signatures;
  std::map<std::string, int> op_counts;      // Over the graph and its functions.
  std::vector<std::string> unsupported_ops;  // Harmless unless a Run needs them.
  size_t weight_bytes = 0;                   // Constants and initialised variables.
  // The functions of a SavedModel's Python objects, the shortest paths first: "__call__",
  // "head.predict". Each can be used as a signature.
  std::vector<Signature> functions = {};
  // What is known to stop a signature or a function, by its name. A Run of another may still fail.
  std::map<std::string, std::string> obstacles = {};
};

}  // namespace runnel

#endif  // RUNNEL_MODEL_INFO_H_

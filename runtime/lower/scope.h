#ifndef RUNNEL_RUNTIME_LOWER_SCOPE_H_
#define RUNNEL_RUNTIME_LOWER_SCOPE_H_

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "kernels/registry.h"
#include "runtime/import/model.h"

namespace runnel::internal {

// An output of a vertex of a Scope.
struct Edge {
  static constexpr int kControl = -1;

  int vertex = 0;
  int index = 0;

  friend bool operator==(const Edge&, const Edge&) = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const Edge& edge) {
    return Hash::combine(std::move(hash), edge.vertex, edge.index);
  }
};

// The names of a model's graph, or of one of its functions. Vertices are the nodes, in the file's
// order, and then the function's arguments.
class Scope {
 public:
  // `function` is null for the graph. Both arguments outlive the Scope.
  static absl::StatusOr<Scope> Make(const Model& model, const ModelFunction* function);

  const Model& model() const { return *model_; }
  std::span<const ModelNode> nodes() const { return nodes_; }
  int size() const { return static_cast<int>(vertices_.size()); }
  bool IsArgument(int vertex) const { return vertex >= std::ssize(nodes_); }

  // An input as a node of this scope writes it.
  absl::StatusOr<Edge> Resolve(std::string_view input) const;

 private:
  absl::StatusOr<int> OutputIndex(const ModelNode& node, std::string_view name, int index) const;

  const Model* model_ = nullptr;
  bool is_function_ = false;
  std::span<const ModelNode> nodes_;
  absl::flat_hash_map<std::string_view, int> vertices_;
};

// The op that a file means by `name`, or null.
const Op* FindModelOp(const Model& model, std::string_view name);

// Whether `op` is an op that Runnel runs, or one of the model's functions.
bool IsSupported(const Model& model, std::string_view op);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_SCOPE_H_

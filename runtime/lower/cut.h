#ifndef RUNNEL_RUNTIME_LOWER_CUT_H_
#define RUNNEL_RUNTIME_LOWER_CUT_H_

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "runtime/lower/scope.h"
#include "runtime/lower/structure.h"

namespace runnel::internal {

// The part of a Scope that some tensors need, with its edges resolved and its v1 loops found.
struct Cut {
  static constexpr int kNoLoop = -1;

  struct Vertex {
    const ModelNode* node = nullptr;  // Null for an argument.
    StructuralOp structure;
    std::vector<Edge> inputs;
    std::vector<int> controls;
    absl::InlinedVector<int, 2> wanted;  // The outputs that are read, perhaps repeated.
    int loop = kNoLoop;                  // The innermost that its outputs are in.
  };

  // An Enter/Exit frame. Each of `merges` carries a value: from an Enter, and then from a
  // NextIteration.
  struct Loop {
    std::string_view name;
    int parent = kNoLoop;
    std::vector<int> enters;
    std::vector<int> merges;
    int condition = -1;
  };

  // Follows inputs from `roots`, and stops at the tensors in `fed`.
  static absl::StatusOr<Cut> Make(const Scope& scope, std::span<const Edge> roots,
                                  const absl::flat_hash_set<Edge>& fed);

  const Vertex& operator[](int vertex) const { return vertices[vertex]; }
  NodeRole role(Edge edge) const { return vertices[edge.vertex].structure.role; }

  std::vector<Vertex> vertices;  // Those that are not needed are blank.
  std::vector<Loop> loops;
};

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_CUT_H_

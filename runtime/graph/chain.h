// The rows that a _Chain works on. That node runs its body, a path of nodes, on one slice of rows
// after another, so that the tensors between them stay in one core's cache, and threads meet once
// instead of after each node.

#ifndef RUNNEL_RUNTIME_GRAPH_CHAIN_H_
#define RUNNEL_RUNTIME_GRAPH_CHAIN_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/nn/window.h"
#include "runtime/graph/graph.h"

namespace runnel::internal {

struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};

// Rows are the entries of dimension `axis` of every tensor: the batch, or the lines of each of its
// images.
struct Chain {
  static constexpr int kMaxInputs = 24;

  struct Input {
    static constexpr int kPrevious = -1;

    int source;   // One of `inputs`, or the result of the stage before.
    bool sliced;  // Else each slice reads all of it.
  };

  struct Stage {
    // The rows of input `i` that `rows` of the result need, with any padding above and below.
    RowRange Reach(int i, RowRange rows) const;
    // The same without the padding.
    RowRange Needs(int i, RowRange rows) const;

    const Node* node;
    std::vector<Input> inputs;
    std::optional<Window> window;  // If it slides down the rows of input 0.
  };

  // The chain of `path`, whose nodes each work by rows and read the one before. None if their
  // tensors do not line up along `axis`.
  static std::optional<Chain> Of(std::span<const Node* const> path, int axis);

  // For each stage, the rows of its result that one slice computes. Those of neighbouring slices
  // overlap before a stage with a window.
  std::vector<RowRange> RowsOf(int64_t slice) const;

  const Shape& shape() const { return *stages.back().node->types[0].shape; }
  int64_t images() const { return shape().size(0, axis); }
  int64_t RowFloats(const Shape& tensor) const { return tensor.size(axis + 1, tensor.rank()); }

  std::vector<Stage> stages;
  std::vector<Port> inputs;  // What the stages read besides each other.
  int axis = 0;
  int64_t slices = 1;  // Of each of images().
};

// The window of a 2-D convolution or MaxPool. None if some of its rows would see only padding.
std::optional<Window> WindowOf(const Node& node);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_CHAIN_H_

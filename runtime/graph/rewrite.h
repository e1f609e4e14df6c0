// How a pass changes a Graph. It adds nodes, whose types come from their ops' functions and not
// from the pass, and then replaces one tensor by another of the same type. It edits no node, so
// whatever it has not replaced still computes what it did, in whatever order the rewrites are made.

#ifndef RUNNEL_RUNTIME_GRAPH_REWRITE_H_
#define RUNNEL_RUNTIME_GRAPH_REWRITE_H_

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kernels/environment.h"
#include "runtime/graph/pattern.h"

namespace runnel::internal {

// Builds what takes the place of the first output of `root`, under its guard and in its name. Given
// no Port, or after a failure, each function returns no Port. Replace() reports the failure.
class Builder {
 public:
  Builder(Graph& graph, Environment& environment, Node& root);

  Node& root() const { return root_; }

  // What errors and profiles call the nodes that are added from now on.
  void NameAfter(const Node& node) {
    origin_.name = node.name;
    origin_.label = node.label;
  }
  void Label(std::string label) { origin_.label = std::move(label); }

  // Each returns the new node's first output.
  Port Add(std::string_view op, std::vector<Port> inputs, Attrs attrs = {});
  // The op and attributes of `node`, but for `changes`.
  Port AddLike(const Node& node, std::vector<Port> inputs,
               std::initializer_list<Attrs::Entry> changes = {});
  Port AddNested(std::string_view op, std::vector<Port> inputs, Attrs attrs, Graph body);
  Port Constant(Value value) { return graph_.AddConstant(std::move(value)); }
  Port Floats(const std::vector<float>& values);

  // `shape` may have labels. Then there is no Port if the root could not learn their sizes.
  Port Reshape(Port x, const Shape& shape);

  // Says that `added`, which this Builder made, has the shape of `old`. A rule may know less than
  // the graph does, and gives labels of its own. No Port if the two are sure to differ.
  Port ShapedLike(Port added, Port old);

  const absl::Status& status() const { return status_; }

  // Takes effect at the next Graph::Tidy(). Does nothing if `with` is no Port, or if one of the two
  // has a known shape and the other none at all: then the root fails, and should go on to. Another
  // type is an error.
  absl::Status Replace(Port with);

 private:
  Port Derive(absl::StatusOr<Node*> added);

  Graph& graph_;
  Environment& environment_;
  Node& root_;
  Node origin_;
  const int first_added_;  // The id of the first node that is this Builder's.
  absl::Status status_;
};

// One match of a Pattern, and the Builder for its root.
class Rewriter : public Builder {
 public:
  Rewriter(Graph& graph, Environment& environment, Node& root, const Match& match)
      : Builder(graph, environment, root), match_(match) {}

  Port operator[](const Pattern& part) const { return match_[part]; }

 private:
  const Match& match_;
};

// Replaces each tensor that fits `pattern` by what `build` returns for it, if anything, and leaves
// the graph tidy.
absl::Status Rewrite(Graph& graph, Environment& environment, const Pattern& pattern,
                     absl::FunctionRef<Port(Rewriter&)> build);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_GRAPH_REWRITE_H_

#ifndef RUNNEL_BINDINGS_C_GRAPH_H_
#define RUNNEL_BINDINGS_C_GRAPH_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "bindings/c/status.h"
#include "proto/graph.pb.h"
#include "runtime/import/model.h"

namespace runnel::capi {
class Graph;
}

// The first group never changes, and the graph's mutex guards the rest.
struct TF_Operation {
  runnel::capi::Graph* graph = nullptr;
  runnel::proto::NodeDef def;  // A constant's content is in `attrs` alone.
  runnel::internal::Attrs attrs;
  std::vector<TF_Output> inputs;
  std::vector<TF_Operation*> control_inputs;
  std::vector<int> output_types;

  std::vector<TF_Input> consumers;
  std::vector<TF_Operation*> control_outputs;
  std::map<int, runnel::internal::PartialShape> shapes;  // Of the outputs that were asked about.
};

struct TF_OperationDescription {
  runnel::capi::Graph* graph = nullptr;
  runnel::proto::NodeDef def;
};

namespace runnel::capi {

// A graph that only grows. Methods throw Error, and are thread-safe.
class Graph {
 public:
  // Adds all the nodes and functions of `more`, or none. A function that the graph has already must
  // be the same. With `strict`, a node that Runnel could not run is an error now, and not only when
  // a Run needs it.
  void Add(proto::GraphDef more, bool strict);

  size_t size() const;
  TF_Operation* At(size_t position);
  TF_Operation* Find(std::string_view name) const;

  internal::Model model() const;
  proto::GraphDef Export() const;

  internal::PartialShape ShapeOf(TF_Output output);
  void SetShape(TF_Output output, const internal::Shape& shape);

  std::mutex& mutex() const { return mutex_; }

 private:
  using Names = absl::flat_hash_map<std::string_view, TF_Operation*>;

  void Connect(TF_Operation& oper, const Names& added) const;
  internal::PartialShape Infer(TF_Output output);

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<TF_Operation>> operations_;
  Names by_name_;
  proto::GraphDef rest_;  // All but the nodes.
  internal::Model model_;
};

// "node:index". Throws if there is no such output.
std::string NameOf(TF_Output output);

// With its constant's content.
proto::NodeDef WholeDef(const TF_Operation& oper);

// Sets the output types of `added`, whose inputs are among them or have theirs. An op that Runnel
// lacks, or whose inputs do not fit it, gets a guess, or with `strict` throws.
void InferTypes(const internal::Model& model, std::span<const std::unique_ptr<TF_Operation>> added,
                bool strict);

}  // namespace runnel::capi

// Its sessions keep it usable after TF_DeleteGraph().
struct TF_Graph : runnel::capi::Graph, std::enable_shared_from_this<TF_Graph> {
  std::shared_ptr<TF_Graph> self;
};

#endif  // RUNNEL_BINDINGS_C_GRAPH_H_

#ifndef RUNNEL_TESTS_RUNTIME_GRAPH_SMALL_GRAPH_H_
#define RUNNEL_TESTS_RUNTIME_GRAPH_SMALL_GRAPH_H_

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/graph/prepare.h"

namespace runnel::internal {

// Builds a Graph by hand, with the types that its ops give.
class SmallGraph : public ::testing::Test {
 protected:
  Port Input(const Shape& shape) { return graph_.AddInput({DType::kFloat32, shape}); }
  Port Number(float value) { return graph_.AddConstant(Value::Scalar(value)); }

  Port Add(std::string_view op, std::vector<Port> inputs, Attrs attrs = {}) {
    Node& node =
        *graph_.Add(op, std::move(inputs), std::move(attrs), {.name = std::string(op)}).value();
    AdoptTypes(node, PrepareNode(node, environment_, Purpose::kShapes).value());
    return node.output();
  }

  void Finish(std::vector<Port> outputs) {
    graph_.outputs = std::move(outputs);
    graph_.Tidy();
  }

  ThreadPool pool_{{.threads = 1}};
  Environment environment_{.pool = &pool_};
  Graph graph_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_TESTS_RUNTIME_GRAPH_SMALL_GRAPH_H_

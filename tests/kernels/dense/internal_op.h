#ifndef RUNNEL_TESTS_KERNELS_DENSE_INTERNAL_OP_H_
#define RUNNEL_TESTS_KERNELS_DENSE_INTERNAL_OP_H_

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "runnel/testing.h"
#include "runtime/graph/prepare.h"

namespace runnel::internal {

// Runs an op that only a pass can add to a graph, and returns its one output.
inline absl::StatusOr<Value> RunInternalOp(std::string_view op, const std::vector<Value>& inputs,
                                           Attrs attrs, int threads = 1) {
  ThreadPool pool({.threads = threads});
  Environment environment{.pool = &pool};
  Graph graph;
  std::vector<Port> ports;
  ports.reserve(inputs.size());
  for (const Value& input : inputs) ports.push_back(graph.AddConstant(input));
  ASSIGN_OR_RETURN(const Node* node, graph.Add(op, ports, std::move(attrs), {}));
  ASSIGN_OR_RETURN(const Preparation prepared, PrepareNode(*node, environment, Purpose::kLasting));
  ASSIGN_OR_RETURN(const std::vector<Value> outputs,
                   Evaluate(InputsOf(*node), prepared, environment));
  return outputs[0];
}

inline Value ToValue(const Tensor& tensor) {
  return Value::Of<float>(Shape(tensor.shape()), tensor.values<float>());
}

inline Tensor ToTensor(const Value& value) {
  Tensor tensor(DType::kFloat32, testing::Sizes(value.shape().begin(), value.shape().end()));
  std::ranges::copy(value.elements<float>(), tensor.mutable_values<float>().begin());
  return tensor;
}

}  // namespace runnel::internal

#endif  // RUNNEL_TESTS_KERNELS_DENSE_INTERNAL_OP_H_

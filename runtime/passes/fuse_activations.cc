// A convolution or matrix product takes over the elementwise program that follows it, even past
// reshapes, if the program's other inputs are constants that vary by channel at most. It then runs
// on each block of the output while that is in cache.
//
//   _Map(Reshape(MatMul(x, w)), slopes)   =>   Reshape(MatMul(x, w))

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/dense/fusion.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

// The program of `map`, which reads `x`: the elements of an output with this many channels.
std::shared_ptr<const Activation> ActivationOf(const Node& map, Port x, int64_t channels) {
  if (!x.sizes()) return nullptr;
  std::vector<std::vector<float>> inputs;
  std::vector<Shape> shapes;
  for (const Port& input : map.inputs) {
    std::optional<std::vector<float>> numbers = std::vector<float>();
    if (input != x) numbers = ConstantColumns(input, *x.sizes(), channels);
    if (!numbers) return nullptr;
    shapes.push_back(*input.sizes());
    if (input != x && shapes.back().size() == 1) numbers->resize(1);
    inputs.push_back(*std::move(numbers));
  }
  const MapProgram& program = *map.attr("program").As<MapProgram>();
  if (!program.OutputShape(shapes).ok()) return nullptr;
  return std::make_shared<Activation>(program, std::move(inputs), channels);
}

absl::Status FuseInto(Graph& graph, Environment& environment, Node& head) {
  const PartialShape& sizes = head.output().sizes();
  Fusion fusion = Fusion::Of(head.attr("fusion"));
  if (!sizes || sizes->back() <= 0 || fusion.activation != nullptr) return absl::OkStatus();
  Node* tail = &head;
  Node* map = head.only_reader();
  while (map != nullptr && map->guard == head.guard && (map->flags & kReshapes) != 0)
    map = (tail = map)->only_reader();
  if (map == nullptr || map->guard != head.guard || !map->Is("_Map")) return absl::OkStatus();
  fusion.activation = ActivationOf(*map, tail->output(), sizes->back());
  if (fusion.activation == nullptr) return absl::OkStatus();

  Builder builder(graph, environment, *map);
  builder.NameAfter(head);
  builder.Label(absl::StrCat(head.label, "+", map->label));
  const Port fused = builder.ShapedLike(
      builder.AddLike(head, head.inputs,
                      {{"fusion", Attr::Native(std::make_shared<Fusion>(std::move(fusion)))}}),
      head.output());
  return builder.Replace(tail == &head ? fused : builder.Reshape(fused, *tail->output().sizes()));
}

}  // namespace

absl::Status FuseActivations(Graph& graph, Environment& environment) {
  for (Node* node : graph.Snapshot()) {
    if (IsTunedMatMul(*node) || IsTunedConvolution(*node))
      RETURN_IF_ERROR(FuseInto(graph, environment, *node));
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

#include "runtime/graph/rewrite.h"

#include <algorithm>

#include "runtime/graph/prepare.h"
#include "runtime/graph/sizes.h"

namespace runnel::internal {

Builder::Builder(Graph& graph, Environment& environment, Node& root)
    : graph_(graph),
      environment_(environment),
      root_(root),
      origin_{.name = root.name, .label = root.label, .guard = root.guard},
      first_added_(static_cast<int>(graph.nodes().size())) {}

Port Builder::Derive(absl::StatusOr<Node*> added) {
  status_.Update(added.status());
  if (!status_.ok()) return {};
  Node& node = **added;
  const absl::StatusOr<Preparation> prepared = PrepareNode(node, environment_, Purpose::kShapes);
  if (prepared.ok()) {
    if (!prepared->expansion) AdoptTypes(node, *prepared);
  } else if (OpBuilder::NeedsValue(prepared.status())) {
    if (graph_.symbols != nullptr) AdoptSizes(graph_, node, Infer(graph_, node));
  } else if (root_.output().shape()) {
    status_ = AtNode(prepared.status(), node);
    return {};
  }
  return node.output();
}

Port Builder::Add(std::string_view op, std::vector<Port> inputs, Attrs attrs) {
  if (!status_.ok() || std::ranges::count(inputs, Port()) > 0) return {};
  return Derive(graph_.Add(op, std::move(inputs), std::move(attrs), origin_));
}

Port Builder::AddLike(const Node& node, std::vector<Port> inputs,
                      std::initializer_list<Attrs::Entry> changes) {
  Attrs attrs = node.attrs;
  for (const auto& [name, value] : changes) attrs.Set(name, value);
  return Add(node.op->name, std::move(inputs), std::move(attrs));
}

Port Builder::AddNested(std::string_view op, std::vector<Port> inputs, Attrs attrs, Graph body) {
  if (!status_.ok()) return {};
  return Derive(graph_.AddNested(op, std::move(inputs), std::move(attrs),
                                 {std::make_shared<Graph>(std::move(body))}, origin_));
}

Port Builder::Floats(const std::vector<float>& values) {
  return Constant(Value::Of<float>({std::ssize(values)}, values));
}

Port Builder::Reshape(Port x, const Shape& shape) {
  if (!x || x.sizes() == shape) return x;
  if ((x.node->flags & kReshapes) != 0) return Reshape(x.node->inputs[0], shape);
  const TensorType type = TensorType::Of(x.dtype(), shape);
  const auto unknown = std::ranges::count_if(shape, [](int64_t size) { return size < 0; });
  const Port sizes = unknown == 0 || (unknown == 1 && std::ranges::count(shape, 0) == 0)
                         ? Constant(Value::Of({shape.rank()}, type.Unlabelled().sizes()->dims()))
                         : AddSizes(graph_, graph_.symbols->Read(shape),
                                    {DType::kInt64, Shape{shape.rank()}}, origin_, root_.id);
  const Port reshaped = Add("Reshape", {x, sizes});
  if (reshaped && unknown > 0) {
    reshaped.node->types[0] = type;
    reshaped.node->flags |= kReshapes;
  }
  return reshaped;
}

Port Builder::ShapedLike(Port added, Port old) {
  if (!added || added.type() == old.type()) return added;
  if (!MayAgree(added.type(), old.type())) {
    status_.Update(AtNode(
        Invalid("it makes ", added.type().ToString(), " of ", old.type().ToString()), root_));
    return {};
  }
  if (added.node->id < first_added_ || (added.shape() && !old.sizes()) ||
      (old.shape() && !added.sizes()))
    return {};
  added.node->types[added.index] = old.type();
  if (!old.sizes()) added.node->flags &= ~kReshapes;
  return added;
}

absl::Status Builder::Replace(Port with) {
  with = ShapedLike(with, root_.output());
  if (!status_.ok())
    return Failure(absl::StatusCode::kInternal, "a rewrite is wrong: ", status_.message());
  if (with) graph_.Replace(root_.output(), with);
  return absl::OkStatus();
}

absl::Status Rewrite(Graph& graph, Environment& environment, const Pattern& pattern,
                     absl::FunctionRef<Port(Rewriter&)> build) {
  Match match;
  for (size_t id = 0, count = graph.nodes().size(); id < count; ++id) {
    Node& node = *graph.nodes()[id];
    if (node.op == nullptr || node.types.empty() || !match.Find(pattern, node.output())) continue;
    Rewriter rewriter(graph, environment, node, match);
    RETURN_IF_ERROR(rewriter.Replace(build(rewriter)));
  }
  if (graph.edited()) graph.Tidy();
  return absl::OkStatus();
}

}  // namespace runnel::internal

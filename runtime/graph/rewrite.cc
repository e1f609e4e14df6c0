#include "runtime/graph/rewrite.h"

#include "runtime/graph/prepare.h"

namespace runnel::internal {

Builder::Builder(Graph& graph, Environment& environment, Node& root)
    : graph_(graph),
      environment_(environment),
      root_(root),
      origin_{.name = root.name, .label = root.label, .guard = root.guard} {}

Port Builder::Derive(absl::StatusOr<Node*> added) {
  status_.Update(added.status());
  if (!status_.ok()) return {};
  Node& node = **added;
  const absl::StatusOr<Preparation> prepared = PrepareNode(node, environment_, true);
  if (prepared.ok()) {
    if (!prepared->expansion) AdoptTypes(node, *prepared);
  } else if (root_.output().shape() && !OpBuilder::NeedsValue(prepared.status())) {
    status_ = AtNode(prepared.status(), node.name, node.label);
    return {};
  }
  return node.output();
}

Port Builder::Add(std::string_view op, std::vector<Port> inputs, Attrs attrs) {
  if (!status_.ok()) return {};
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
  if (!x || x.shape() == shape) return x;
  return Add("Reshape", {x, Constant(Value::Of({shape.rank()}, shape.dims()))});
}

absl::Status Builder::Replace(Port with) {
  if (!status_.ok())
    return Failure(absl::StatusCode::kInternal, "a rewrite is wrong: ", status_.message());
  const Port old = root_.output();
  if (!with || with.shape().has_value() != old.shape().has_value()) return absl::OkStatus();
  if (with.type() != old.type()) {
    return AtNode(Failure(absl::StatusCode::kInternal, "a rewrite makes ", with.type().ToString(),
                          " of ", old.type().ToString()),
                  root_.name, root_.label);
  }
  graph_.Replace(old, with);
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

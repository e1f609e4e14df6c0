// Synchronous data-parallel training, as a rewrite of the step:
//
//   _FusedApply(a, ga, b, gb)       =>   _FusedApply(a, ga', b, gb')  with  ga', gb' = _Average(ga,
//   gb) SparseApply(e, rows, indices)   =>   SparseApply(e, _GatherRows(rows, indices))
//
// Each new node takes a token from the one before, so that all processes meet them in one order.

#include "batch/replicas.h"

#include <map>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "kernels/state/variable.h"
#include "kernels/train/rules.h"
#include "runtime/boundary.h"
#include "runtime/passes/passes.h"

namespace runnel::batch {
namespace {

using namespace runnel::internal;  // NOLINT(google-build-using-namespace)

// A process with no samples of its own runs on a stand-in, whose gradient must not count at all.
template <class T>
T Weighted(T gradient, double weight) {
  return weight == 0 ? 0 : gradient * static_cast<T>(weight);
}

// All the gradients travel in one buffer.
absl::StatusOr<Kernel> Average(OpBuilder& op) {
  std::vector<int64_t> starts = {0};
  op.Output(0, {});
  for (int i = 1; i < op.input_count(); ++i) {
    op.Output(i, op.shape(i));
    starts.push_back(starts.back() + op.shape(i).size());
  }
  op.Scratch(starts.back() * static_cast<int64_t>(SizeOf(op.dtype(1))));
  return Dispatch(kFloats, op.dtype(1), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [starts, replicas = op.attr("replicas").As<Replicas>()](const Call& call) {
      T* const buffer = call.scratch<T>();
      const auto weighted = [weight = replicas->weight()](T x) { return Weighted(x, weight); };
      for (int i = 1; i < std::ssize(starts); ++i) {
        std::transform(call.in<T>(i), call.in<T>(i) + starts[i] - starts[i - 1],
                       buffer + starts[i - 1], weighted);
      }
      replicas->peers().Sum(std::span<T>(buffer, starts.back()));
      for (int i = 1; i < std::ssize(starts); ++i)
        std::copy(buffer + starts[i - 1], buffer + starts[i], call.out<T>(i));
      *call.out<bool>(0) = true;
    };
  });
}

// Rows with the same index are summed, as an optimizer does within one process.
template <class T>
absl::Status MergeRows(const Call& call, const Replicas& replicas, Shape shape) {
  const int64_t width = shape.size(1, shape.rank());
  const int64_t count = replicas.weight() == 0 ? 0 : shape[0];
  Tensor rows(kDTypeOf<T>, {count, width});
  Tensor indices(DType::kInt64, {count});
  std::transform(call.in<T>(1), call.in<T>(1) + rows.size(), rows.mutable_values<T>().begin(),
                 [&](T x) { return Weighted(x, replicas.weight()); });
  for (int64_t i = 0; i < count; ++i) indices.mutable_values<int64_t>()[i] = call.indices(2)[i];
  const std::vector<std::vector<Tensor>> parts = replicas.peers().Gather({rows, indices});

  std::map<int64_t, int64_t> places;
  for (const auto& part : parts) {
    for (const int64_t index : part[1].values<int64_t>()) places.emplace(index, places.size());
  }
  shape[0] = std::ssize(places);
  ASSIGN_OR_RETURN(T* const sums, call.Allocate<T>(1, shape));
  ASSIGN_OR_RETURN(int64_t* const merged, call.Allocate<int64_t>(2, {shape[0]}));
  std::fill_n(sums, shape.size(), 0);
  for (const auto& part : parts) {
    const T* row = part[0].values<T>().data();
    for (const int64_t index : part[1].values<int64_t>()) {
      const int64_t place = places[index];
      merged[place] = index;
      for (int64_t k = 0; k < width; ++k) sums[place * width + k] += *row++;
    }
  }
  *call.out<bool>(0) = true;
  return absl::OkStatus();
}

absl::StatusOr<Kernel> GatherRows(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(1, "the gradient", 1));
  if (op.shape(2) != op.shape(1).Sub(0, 1))
    return Invalid("indices are ", op.shape(2), " for a gradient of ", op.shape(1));
  op.Output(0, {});
  op.Dynamic(1);
  op.Dynamic(2);
  return Dispatch(kFloats, op.dtype(1), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [shape = op.shape(1), replicas = op.attr("replicas").As<Replicas>()](const Call& call) {
      return MergeRows<T>(call, *replicas, shape);
    };
  });
}

absl::Status Refusal(const Node& node, std::string_view why) {
  return AtNode(
      Unsupported(why, ", so the processes would drift apart; train this graph in one process"),
      node.name, node.label);
}

const UpdateRule* RuleOf(const Node& node) {
  return internal::RuleOf(node.Is("_FusedApply") ? node.attr("op").strings[0] : node.op->name);
}

bool WritesResource(const Node& node) {
  if ((node.flags & kHasEffect) == 0) return false;
  for (const auto& body : node.bodies) {
    for (const auto& inner : body->nodes()) {
      if (WritesResource(*inner)) return true;
    }
  }
  return node.bodies.empty() && std::ranges::count(node.inputs, DType::kResource, &Port::dtype) > 0;
}

// The Apply nodes, if nothing else that is written depends on the data or on random numbers.
absl::StatusOr<std::vector<Node*>> FindUpdates(const Graph& graph, int data_inputs) {
  std::vector<bool> differs(graph.nodes().size());
  for (int i = 0; i < data_inputs; ++i) differs[graph.inputs[i]->id] = true;
  std::vector<Node*> updates;
  for (const auto& node : graph.nodes()) {
    if (node->op == nullptr) continue;
    const auto varies = [&](Port port) { return port && differs[port.node->id]; };
    const bool random =
        node->stateful() && std::ranges::count(node->inputs, DType::kResource, &Port::dtype) == 0;
    differs[node->id] = random || varies(node->guard) || std::ranges::any_of(node->inputs, varies);
    if (RuleOf(*node) != nullptr && !node->guard) {
      updates.push_back(node.get());
    } else if (differs[node->id] && WritesResource(*node)) {
      return Refusal(
          *node,
          "it updates a variable from the data, and is not an Apply op that runs in every step");
    }
  }
  if (updates.empty())
    return Unsupported(
        "the step has no Apply op, so there are no gradients to share; train it in one process");
  return updates;
}

}  // namespace

void Replicas::Broadcast(SessionState& session) const {
  for (const auto& [name, object] : session.environment().resources.All()) {
    auto* variable = dynamic_cast<Variable*>(object.get());
    const absl::StatusOr<Value> value = variable != nullptr ? variable->Read() : Invalid();
    if (!value.ok() || value->dtype() == DType::kVariant) continue;
    std::vector<Tensor> own(peers_.rank() == 0 ? 1 : 0, TensorAccess::Wrap(*value));
    const Tensor first = peers_.Gather(std::move(own))[0][0];
    if (peers_.rank() != 0) Unwrap(variable->Assign(*TensorAccess::Get(first)));
  }
  ++session.writes();
}

absl::Status Replicas::Rewrite(Graph& graph, int data_inputs) const {
  static const Op average({"_Average",
                           "after: bool, gradients: N * T -> done: bool, means: N * T; T: "
                           "float32|float64, replicas: native(Replicas)",
                           Average, kNeverFold});
  static const Op gather({"_GatherRows",
                          "after: bool, rows: T, indices: index -> done: bool, sums: T, merged: "
                          "int64; T: float32|float64, replicas: native(Replicas)",
                          GatherRows, kNeverFold});
  RETURN_IF_ERROR(FuseUpdates(graph));
  graph.Tidy();
  ASSIGN_OR_RETURN(const std::vector<Node*> updates, FindUpdates(graph, data_inputs));
  Port token = graph.AddConstant(Value::Scalar(true));
  const auto route = [&](const Op& op, const Node& update,
                         const std::vector<Port*>& ports) -> absl::Status {
    std::vector<Port> inputs = {token};
    for (const Port* port : ports) inputs.push_back(*port);
    const Attrs attrs = {
        {"N", std::ssize(ports)},
        {"replicas", Attr::Native(std::shared_ptr<const Replicas>(std::shared_ptr<void>(), this))}};
    ASSIGN_OR_RETURN(Node* const node,
                     graph.Add(op, std::move(inputs), attrs,
                               {.name = update.name, .label = std::string(op.name)}));
    token = node->output(0);
    for (int i = 0; i < std::ssize(ports); ++i) *ports[i] = node->output(i + 1);
    return absl::OkStatus();
  };
  for (Node* update : updates) {
    const UpdateRule& rule = *RuleOf(*update);
    if (absl::StrContains(update->op->name, "Sparse")) {
      RETURN_IF_ERROR(route(gather, *update,
                            {&update->inputs[rule.gradient], &update->inputs[rule.gradient + 1]}));
      continue;
    }
    std::map<DType, std::vector<Port*>> gradients;
    for (size_t i = rule.gradient; i < update->inputs.size();
         i += rule.variables + rule.scalars + 1) {
      gradients[update->inputs[i].dtype()].push_back(&update->inputs[i]);
    }
    for (const auto& [dtype, ports] : gradients) RETURN_IF_ERROR(route(average, *update, ports));
  }
  graph.Tidy();
  return absl::OkStatus();
}

}  // namespace runnel::batch

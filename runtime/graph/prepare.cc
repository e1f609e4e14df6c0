#include "runtime/graph/prepare.h"

#include <algorithm>

namespace runnel::internal {
namespace {

using Declared = Preparation::Output;

absl::StatusOr<Value> AliasOf(const Value& input, const Declared& output, Allocator* allocator) {
  const Value view = input.View(output.type.dtype, *output.type.shape, output.byte_offset);
  // A small part gets a copy, so that holding it does not hold the whole.
  return 2 * view.bytes() < input.bytes() ? view.Copy(allocator) : view.Owned(allocator);
}

}  // namespace

absl::StatusOr<Preparation> PrepareNode(const Node& node, std::span<const OpInput> inputs,
                                        Environment& environment, bool shapes_only) {
  for (const OpInput& input : inputs) {
    if (!input.type->shape && (node.op->flags & kAnyShape) == 0) return absl::UnavailableError("");
  }
  absl::InlinedVector<DType, 8> dtypes;
  for (const TensorType& type : node.types) dtypes.push_back(type.dtype);
  return OpBuilder::Prepare({.def = node.op,
                             .signature = &*node.op->parsed,
                             .attrs = &node.attrs,
                             .node_name = node.name,
                             .inputs = inputs,
                             .outputs = dtypes,
                             .bodies = node.bodies,
                             .environment = &environment,
                             .shapes_only = shapes_only});
}

absl::StatusOr<Preparation> PrepareNode(const Node& node, Environment& environment,
                                        bool shapes_only) {
  absl::InlinedVector<OpInput, 8> inputs;
  for (const Port& input : node.inputs) {
    inputs.push_back({&input.type(), input.constant(), input.constant() != nullptr});
  }
  return PrepareNode(node, inputs, environment, shapes_only);
}

bool OnlyReshapes(const Node& node, const Preparation& prepared) {
  if (prepared.outputs.size() != 1) return false;
  const Declared& output = prepared.outputs[0];
  if (output.kind != Declared::kAlias || output.input != 0) return false;
  const TensorType& input = node.inputs[0].type();
  return input.dtype == output.type.dtype && input.shape &&
         input.shape->size() == output.type.shape->size();
}

void AdoptTypes(Node& node, const Preparation& prepared) {
  for (size_t i = 0; i < node.types.size(); ++i) node.types[i] = prepared.outputs[i].type;
  node.flags &= ~kReshapes;
  if (OnlyReshapes(node, prepared)) node.flags |= kReshapes;
}

absl::StatusOr<std::vector<Port>> AddExpansion(Graph& graph, const Preparation& prepared,
                                               std::span<const Port> inputs, const Node& origin) {
  std::vector<Node*> added;
  const auto resolve = [&](std::span<const Expansion::Ref> refs) {
    std::vector<Port> ports;
    ports.reserve(refs.size());
    for (const auto [node, index] : refs) {
      ports.push_back(node == Expansion::kInput ? inputs[index] : added[node]->output(index));
    }
    return ports;
  };
  for (const Expansion::Node& node : prepared.expansion->nodes()) {
    if (node.op == "Const") {
      added.push_back(graph.AddConstant(node.attrs.Find("value")->tensors[0]).node);
    } else {
      ASSIGN_OR_RETURN(added.emplace_back(),
                       graph.Add(node.op, resolve(node.inputs), node.attrs, origin));
    }
  }
  std::vector<Port> outputs = resolve(prepared.expansion_outputs);
  if (!std::ranges::equal(outputs, origin.types, {}, &Port::dtype, &TensorType::dtype)) {
    return AtNode(absl::InternalError("its expansion has other outputs"), origin.name,
                  origin.label);
  }
  return outputs;
}

absl::Status RunUnplanned(const Preparation& prepared, const Call& call, const Operand* outputs,
                          Value* slots) {
  for (size_t i = 0; i < prepared.outputs.size(); ++i) {
    const Declared& output = prepared.outputs[i];
    Value& slot = slots[outputs[i].slot];
    if (output.kind == Declared::kFresh) {
      ASSIGN_OR_RETURN(slot,
                       Value::Allocate(output.type.dtype, *output.type.shape, call.allocator()));
    } else if (output.kind == Declared::kAlias) {
      ASSIGN_OR_RETURN(slot, AliasOf(call.Input(output.input), output, call.allocator()));
    } else if (output.kind == Declared::kKnown) {
      ASSIGN_OR_RETURN(slot, output.value.Owned(call.allocator()));
    }
  }
  if (!prepared.kernel) return absl::OkStatus();
  if (prepared.scratch_bytes > 0) {
    ASSIGN_OR_RETURN(slots[outputs[-1].slot],
                     Value::Allocate(DType::kUint8, {prepared.scratch_bytes}, call.allocator()));
  }
  absl::Status status = prepared.kernel(call);
  slots[outputs[-1].slot].Reset();
  return status;
}

}  // namespace runnel::internal

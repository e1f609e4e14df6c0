#include "runtime/graph/prepare.h"

#include <algorithm>

#include "core/cpu.h"
#include "runtime/graph/sizes.h"

namespace runnel::internal {
namespace {

using Declared = Preparation::Output;

absl::StatusOr<Value> AliasOf(const Value& input, const Declared& output, Allocator* allocator) {
  const Value view = input.View(output.type.dtype, *output.type.shape, output.byte_offset);
  // A small part gets a copy, so that holding it does not hold the whole.
  return 2 * view.bytes() < input.bytes() ? view.Copy(allocator) : view.Owned(allocator);
}

absl::StatusOr<Preparation> Prepare(const OpDef& def, const Node& node,
                                    std::span<const OpInput> inputs, Environment& environment,
                                    Purpose purpose) {
  absl::InlinedVector<DType, 8> dtypes;
  for (const TensorType& type : node.types) dtypes.push_back(type.dtype);
  return OpBuilder::Prepare({.def = &def,
                             .signature = &*node.op->parsed,
                             .attrs = &node.attrs,
                             .node_name = node.name,
                             .inputs = inputs,
                             .outputs = dtypes,
                             .bodies = node.bodies,
                             .environment = &environment,
                             .shapes_only = purpose == Purpose::kShapes,
                             .fleeting = purpose != Purpose::kLasting});
}

}  // namespace

absl::InlinedVector<OpInput, 8> InputsOf(const Node& node) {
  absl::InlinedVector<OpInput, 8> inputs;
  for (const Port& input : node.inputs) {
    inputs.push_back({&input.type(), input.constant(), input.constant() != nullptr});
  }
  return inputs;
}

absl::StatusOr<Preparation> PrepareNode(const Node& node, std::span<const OpInput> inputs,
                                        Environment& environment, Purpose purpose) {
  for (const OpInput& input : inputs) {
    if (!input.type->shape && (node.op->flags & kAnyShape) == 0) return absl::UnavailableError("");
  }
  return Prepare(*node.op, node, inputs, environment, purpose);
}

absl::StatusOr<Preparation> PrepareNode(const Node& node, Environment& environment,
                                        Purpose purpose) {
  return PrepareNode(node, InputsOf(node), environment, purpose);
}

std::optional<Preparation> ExpandPartly(const Graph& graph, const Node& node,
                                        Environment& environment) {
  // An op on narrow types is widened before its function is called.
  const auto narrow = [](Port input) { return SizeOf(input.dtype()) <= 2; };
  OpDef def = *node.op;
  if ((def.flags & kAnySizes) == 0) {
    if (std::ranges::none_of(node.inputs, narrow)) return std::nullopt;
    def.prepare = [](OpBuilder&) -> absl::StatusOr<Kernel> { return absl::UnavailableError(""); };
  }
  std::vector<TensorType> types;
  std::vector<OpInput> inputs;
  types.reserve(node.inputs.size());
  for (const Port& input : node.inputs) {
    if (!input.sizes()) return std::nullopt;
    const Shape labels = graph.symbols->Label(graph.symbols->Read(*input.sizes()));
    types.push_back({.dtype = input.dtype(), .shape = labels, .storage = input.type().storage});
    inputs.push_back({&types.back(), input.constant(), input.constant() != nullptr});
  }
  absl::StatusOr<Preparation> prepared = Prepare(def, node, inputs, environment, Purpose::kShapes);
  if (!prepared.ok() || !prepared->expansion) return std::nullopt;
  return *std::move(prepared);
}

Inference Infer(const Graph& graph, const Node& node) {
  std::vector<Inference::Input> inputs;
  for (const Port& port : node.inputs) {
    Inference::Input& input = inputs.emplace_back();
    if (port.sizes()) input.sizes = graph.symbols->Read(*port.sizes());
    input.elements = ElementsOf(graph, port);
  }
  return {*node.op, node.attrs, std::move(inputs), node.types.size(), *graph.symbols};
}

void AdoptSizes(Graph& graph, Node& node, const Inference& inference) {
  for (size_t i = 0; i < node.types.size(); ++i) {
    TensorType& type = node.types[i];
    if (type.shape) continue;
    std::optional<Sizes> sizes = inference.output(i);
    if (!sizes && type.partial) sizes = graph.symbols->Read(*type.partial);
    if (!sizes) continue;
    const TensorType labelled = TensorType::Of(type.dtype, graph.symbols->Label(*sizes));
    type = !labelled.shape || CheckShape(type.dtype, *labelled.shape).ok() ? labelled
                                                                           : TensorType{type.dtype};
  }
  if (inference.relabels()) node.flags |= kReshapes;
  graph.NoteAnchors(node);
}

bool MayAgree(const TensorType& a, const TensorType& b) {
  const auto may_equal = [](int64_t x, int64_t y) { return x == y || x < 0 || y < 0; };
  if (a.shape && b.shape) return a == b;
  return a.dtype == b.dtype && a.storage == b.storage &&
         (!a.sizes() || !b.sizes() || std::ranges::equal(*a.sizes(), *b.sizes(), may_equal));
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
    return AtNode(absl::InternalError("its expansion has other outputs"), origin);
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

absl::StatusOr<std::vector<Value>> Evaluate(std::span<const OpInput> inputs,
                                            const Preparation& prepared, Environment& environment) {
  std::vector<Value> slots;
  std::vector<Operand> operands;
  const auto add = [&](const TensorType* type, Value value = {}) {
    operands.push_back({.slot = static_cast<int32_t>(slots.size()), .type = type});
    slots.push_back(std::move(value));
  };
  for (const OpInput& input : inputs) add(input.type, *input.value);
  add(nullptr);  // Scratch space.
  for (const Declared& output : prepared.outputs) add(&output.type);

  const size_t first_output = inputs.size() + 1;
  Call call(environment.pool, environment.allocator, nullptr, slots.data());
  call.Bind(operands.data(), operands.data() + first_output);
  const FlushDenormals flush;
  RETURN_IF_ERROR(RunUnplanned(prepared, call, operands.data() + first_output, slots.data()));
  slots.erase(slots.begin(), slots.begin() + static_cast<ptrdiff_t>(first_output));
  return slots;
}

}  // namespace runnel::internal

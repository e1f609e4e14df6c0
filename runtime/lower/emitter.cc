#include "runtime/lower/emitter.h"

#include <algorithm>

#include "core/limits.h"
#include "runtime/import/constant.h"

namespace runnel::internal {
namespace {

// `attrs` with each placeholder replaced by the caller's attribute of that name.
Attrs Substitute(const Attrs& attrs, const Attrs& caller) {
  Attrs result = attrs;
  for (const auto& [name, attr] : attrs.entries()) {
    if (attr.kind != Attr::Kind::kPlaceholder) continue;
    if (const Attr* value = caller.Find(attr.strings[0])) result.Set(name, *value);
  }
  return result;
}

// The type of the reference variable that a node with kRefOutput gives.
DType ReferentOf(const Node& node, std::span<const Wire> inputs) {
  if (!inputs.empty()) return inputs[0].referent;
  const Attr* dtype = node.attrs.Find("dtype");
  return dtype != nullptr && dtype->ints.size() == 1 ? static_cast<DType>(dtype->ints[0])
                                                     : DType::kInvalid;
}

}  // namespace

absl::Status Nesting::Check(int64_t nodes) const {
  if (lowering_.nesting.size() > kMaxNesting) {
    return PastLimit("functions and loops nest deeper than the limit of ", kMaxNesting);
  }
  lowering_.size += nodes;
  if (lowering_.size > kMaxNodes) {
    return PastLimit("with its functions inlined, the graph has more nodes than the limit of ",
                     kMaxNodes);
  }
  return absl::OkStatus();
}

absl::StatusOr<Port> Target::Read(const Wire& wire, const Node& origin) const {
  if (wire.referent == DType::kInvalid) return wire.port;
  ASSIGN_OR_RETURN(Node * read,
                   graph->Add("ReadVariableOp", {wire.port}, {{"dtype", wire.referent}}, origin));
  return read->output();
}

absl::Status Target::AddOutput(const Wire& wire, Node origin) {
  RETURN_IF_ERROR(guards.Alive(wire, origin).status());
  ASSIGN_OR_RETURN(origin.guard, guards.Tensor(wire.guard));
  ASSIGN_OR_RETURN(graph->outputs.emplace_back(), Read(wire, origin));
  return absl::OkStatus();
}

void Emitter::Bind(int vertex, Wire wire) {
  emitted_[vertex] = {{wire}, wire.guard};
  order_.Skip(vertex);
}

absl::StatusOr<Wire> Emitter::Emit(Edge edge) {
  if (!fed_.contains(edge)) RETURN_IF_ERROR(order_.Walk(edge.vertex, *this));
  return WireOf(edge);
}

absl::StatusOr<Wire> Emitter::WireOf(Edge edge) const {
  if (const auto found = fed_.find(edge); found != fed_.end()) return found->second;
  const Emitted& source = emitted_.at(edge.vertex);
  if (edge.index == Edge::kControl) return Wire{.guard = source.guard};
  if (edge.index < std::ssize(source.outputs)) return source.outputs[edge.index];
  return Invalid("\"", NameOf(edge.vertex), "\" has ", source.outputs.size(),
                 " outputs, so none is number ", edge.index);
}

std::string Emitter::NameOf(int vertex) const {
  const Cut& cut = site_.cut;
  if (vertex >= std::ssize(cut.vertices))
    return absl::StrCat(site_.prefix, cut.loops[vertex - cut.vertices.size()].name);
  return site_.prefix + (cut[vertex].node != nullptr ? cut[vertex].node->name : "an argument");
}

bool Emitter::IsLoopSwitch(const Cut::Vertex& vertex) const {
  return vertex.structure.role == NodeRole::kSwitch &&
         site_.cut.role(vertex.inputs[1]) == NodeRole::kLoopCond;
}

absl::StatusOr<std::vector<int>> Emitter::Needs(int index) {
  const Cut& cut = site_.cut;
  const int first_loop = static_cast<int>(cut.vertices.size());
  std::vector<int> needs;
  const auto add = [&](const Cut::Vertex& vertex) {
    needs.insert(needs.end(), vertex.controls.begin(), vertex.controls.end());
    for (const Edge& input :
         std::span(vertex.inputs).first(IsLoopSwitch(vertex) ? 1 : vertex.inputs.size())) {
      if (!fed_.contains(input)) needs.push_back(input.vertex);
    }
  };
  if (index >= first_loop) {
    for (const int enter : cut.loops[index - first_loop].enters) add(cut[enter]);
  } else if (cut[index].node == nullptr || cut[index].structure.role == NodeRole::kEnter) {
    return Invalid("\"", NameOf(index),
                   "\" is used outside the loop or function that it belongs to");
  } else if (cut[index].structure.role == NodeRole::kExit) {
    const int loop = cut[cut[index].inputs[0].vertex].loop;
    needs.push_back(first_loop + loop);
  } else {
    add(cut[index]);
  }
  return needs;
}

absl::Status Emitter::Finish(int index) {
  const Cut& cut = site_.cut;
  Emitted emitted;
  if (index >= std::ssize(cut.vertices)) {
    ASSIGN_OR_RETURN(emitted, EmitFrame(cut.loops[index - cut.vertices.size()]));
  } else if (cut[index].structure.role == NodeRole::kExit) {
    ASSIGN_OR_RETURN(emitted.outputs, EmitExit(cut[index]));
    emitted.guard = emitted.outputs[0].guard;
  } else {
    ASSIGN_OR_RETURN(Pending node, Gather(cut[index], guard_));
    ASSIGN_OR_RETURN(emitted.outputs, EmitNode(node));
    emitted.guard = node.guard;
  }
  emitted_[index] = std::move(emitted);
  return absl::OkStatus();
}

// Finds a vertex's inputs and its guard, and reads the references among them that it wants read.
absl::StatusOr<Emitter::Pending> Emitter::Gather(const Cut::Vertex& vertex, Guard guard) {
  const ModelNode& source = *vertex.node;
  Pending node{vertex,
               {.name = site_.prefix + source.name,
                .label = source.op,
                .attrs = Substitute(source.attrs, site_.attrs)},
               guard};
  for (const Edge& input :
       std::span(vertex.inputs).first(IsLoopSwitch(vertex) ? 1 : vertex.inputs.size())) {
    const absl::StatusOr<Wire> wire = WireOf(input);
    if (!wire.ok()) return AtNode(wire.status(), node.origin.name, source.op);
    node.inputs.push_back(*wire);
  }
  const bool merge = vertex.structure.role == NodeRole::kMerge;  // Alive if any input is.
  if (!merge && source.op != "ControlTrigger") {  // That one is alive even if no input is.
    for (const Wire& input : node.inputs) node.guard = target_.guards.Both(node.guard, input.guard);
    for (const int control : vertex.controls)
      node.guard = target_.guards.Both(node.guard, emitted_.at(control).guard);
  }

  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    Wire& input = node.inputs[i];
    input.guard = target_.guards.Both(input.guard, node.guard);
    if (input.referent == DType::kInvalid || (vertex.structure.keeps_refs && i == 0)) continue;
    const Op* op = FindModelOp(site_.lowering.model, source.op);
    if (op != nullptr && op->parsed.ok() && op->parsed->TakesResource(i)) continue;
    ASSIGN_OR_RETURN(node.origin.guard, target_.guards.Tensor(input.guard));
    ASSIGN_OR_RETURN(input.port, target_.Read(input, node.origin));
    input.referent = DType::kInvalid;
  }
  ASSIGN_OR_RETURN(node.origin.guard, target_.guards.Tensor(node.guard));
  return node;
}

absl::StatusOr<Emitter::Wires> Emitter::EmitNode(Pending& node) {
  switch (node.vertex.structure.role) {
    case NodeRole::kConst: {
      absl::StatusOr<Value> value = ConstantValue(node.origin.attrs);
      if (!value.ok()) return AtNode(value.status(), node.origin);
      const Port constant = target_.graph->AddConstant(*std::move(value));
      constant.node->attrs = node.origin.attrs;
      return Wires{{constant, node.guard}};
    }
    case NodeRole::kPlaceholder:
      return AtNode(Invalid("it needs a value; feed it"), node.origin.name, node.origin.label);
    case NodeRole::kNoOp:
      return Wires();
    case NodeRole::kSwitch:
      return EmitSwitch(node);
    case NodeRole::kMerge: {
      ASSIGN_OR_RETURN(Wires outputs, target_.guards.Merge(node.inputs, node.origin));
      node.guard = outputs[0].guard;
      return outputs;
    }
    case NodeRole::kCall: {
      ASSIGN_OR_RETURN(const std::vector<Callee> callees, Callees(node.origin, "f"));
      return Inline(callees[0], node, target_, node.inputs, node.guard, node.vertex.wanted);
    }
    case NodeRole::kIf:
    case NodeRole::kCase:
      return EmitCase(node);
    case NodeRole::kWhile:
      return EmitWhile(node);
    case NodeRole::kNone:
      if (const Op* op = FindModelOp(site_.lowering.model, node.origin.label))
        return EmitOp(node, *op);
      if (!site_.lowering.model.functions.contains(node.origin.label)) {
        return Unsupported("first at node \"", node.origin.name, "\"");
      }
      return Inline({node.vertex.node->op, node.origin.attrs}, node, target_, node.inputs,
                    node.guard, node.vertex.wanted);
    default:
      return node.inputs;
  }
}

absl::StatusOr<Emitter::Wires> Emitter::EmitOp(Pending& node, const Op& op) {
  // Freezing makes a variable a constant, and leaves the ops that use it inside a conditional.
  if (node.guard != Guard::kAlways && op.parsed.ok() && op.parsed->TakesResource(0) &&
      !node.inputs.empty() && node.inputs[0].port.dtype() != DType::kResource) {
    if (node.origin.label == "ReadVariableOp") return Wires{{node.inputs[0].port, node.guard}};
    if ((op.flags & kHasEffect) != 0) return EmitFrozenUpdate(node, op);
  }
  std::vector<Port> inputs;
  inputs.reserve(node.inputs.size());
  for (const Wire& input : node.inputs) inputs.push_back(input.port);
  ASSIGN_OR_RETURN(Node * added,
                   target_.graph->Add(op, std::move(inputs), node.origin.attrs, node.origin));
  Wires outputs;
  for (int i = 0; i < std::ssize(added->types); ++i)
    outputs.push_back({added->output(i), node.guard});
  if ((op.flags & kRefOutput) != 0) outputs[0].referent = ReferentOf(*added, node.inputs);
  return outputs;
}

// It fails if its branch is taken.
absl::StatusOr<Emitter::Wires> Emitter::EmitFrozenUpdate(const Pending& node, const Op& op) {
  Graph& graph = *target_.graph;
  const std::string why =
      "it assigns to a variable that freezing has made a constant; run the graph for inference";
  const Port message = graph.AddConstant(Value::Of<std::string>({}, {{why}}));
  RETURN_IF_ERROR(
      graph.Add("Assert", {graph.AddConstant(Value::Scalar(false)), message}, {}, node.origin)
          .status());
  return Wires((op.flags & kRefOutput) != 0 ? 1 : 0, {node.inputs[0].port, node.guard});
}

absl::StatusOr<Emitter::Wires> Emitter::EmitSwitch(const Pending& node) {
  // The loop itself decides whether its body runs.
  if (IsLoopSwitch(node.vertex)) return Wires(2, node.inputs[0]);
  return target_.guards.Switch(node.inputs[0], node.inputs[1].port, node.guard, node.origin);
}

}  // namespace runnel::internal

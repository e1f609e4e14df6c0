// The part of the Emitter that forms loops. A v1 frame is read twice, from its LoopCond and from
// its NextIterations, each time back to the Merges and Enters, which gives a condition and a body
// like those of a v2 While:
//
//   Enter -> Merge -> Switch -> (body) -> NextIteration -> back to the Merge
//              |        ^  \-> Exit
//          (condition) -> LoopCond

#include <algorithm>
#include <numeric>

#include "runtime/lower/emitter.h"

namespace runnel::internal {

// The outputs are the last values of the loop's Merges.
absl::StatusOr<Emitter::Emitted> Emitter::EmitFrame(const Cut::Loop& loop) {
  const Cut& cut = site_.cut;
  Node origin{.name = absl::StrCat(site_.prefix, loop.name), .label = "While"};
  if (loop.condition < 0) return AtNode(Invalid("the loop has no LoopCond"), origin);
  const Nesting nesting(site_.lowering, "");
  RETURN_IF_ERROR(nesting.Check(std::ssize(loop.enters)));

  // The vertices that are inputs inside, and what each starts as: the Merges, then the Enters.
  std::vector<int> entries = loop.merges;
  entries.insert(entries.end(), loop.enters.begin(), loop.enters.end());
  Wires inputs;
  Guard guard = guard_;
  for (const int entry : entries) {
    const bool merge = cut[entry].structure.role == NodeRole::kMerge;
    ASSIGN_OR_RETURN(const Pending enter,
                     Gather(cut[merge ? cut[entry].inputs[0].vertex : entry], guard_));
    guard = target_.guards.Both(guard, enter.guard);
    Wire& input = inputs.emplace_back(enter.inputs[0]);
    if (!merge) continue;
    ASSIGN_OR_RETURN(input.port, target_.Read(input, enter.origin));
    input.referent = DType::kInvalid;
  }

  const auto lower = [&](std::span<const Edge> results) -> absl::StatusOr<std::shared_ptr<Graph>> {
    Target target;
    Emitter emitter(site_, target);
    for (size_t i = 0; i < entries.size(); ++i) {
      emitter.Bind(entries[i], {.port = target.graph->AddInput({inputs[i].port.dtype()}),
                                .referent = inputs[i].referent});
    }
    for (const Edge& result : results) {
      ASSIGN_OR_RETURN(const Wire wire, emitter.Emit(result));
      RETURN_IF_ERROR(target.AddOutput(wire, origin));
    }
    return target.graph;
  };
  std::vector<Edge> next;
  next.reserve(loop.merges.size());
  for (const int merge : loop.merges) next.push_back(cut[merge].inputs[1]);
  const Edge goes_on{loop.condition, 0};
  ASSIGN_OR_RETURN(auto condition, lower({&goes_on, 1}));
  ASSIGN_OR_RETURN(auto body, lower(next));
  for (size_t i = next.size(); i < entries.size(); ++i)
    body->outputs.push_back(body->inputs[i]->output());

  ASSIGN_OR_RETURN(origin.guard, target_.guards.Tensor(guard));
  ASSIGN_OR_RETURN(Wires outputs,
                   AddLoop(origin, guard, inputs, std::move(condition), std::move(body)));
  return Emitted{std::move(outputs), guard};
}

absl::StatusOr<Emitter::Wires> Emitter::EmitExit(const Cut::Vertex& exit) const {
  const Cut& cut = site_.cut;
  const Cut::Vertex& source = cut[exit.inputs[0].vertex];
  if (IsLoopSwitch(source) && exit.inputs[0].index == 0) {
    const std::vector<int>& merges = cut.loops[source.loop].merges;
    if (const auto merge = std::ranges::find(merges, source.inputs[0].vertex);
        merge != merges.end()) {
      const Emitted& loop = emitted_.at(static_cast<int>(cut.vertices.size()) + source.loop);
      return Wires{loop.outputs[merge - merges.begin()]};
    }
  }
  return AtNode(Unsupported("it must read the false side of a Switch on one of the loop's Merges"),
                site_.prefix + exit.node->name, exit.node->op);
}

// `body` has an output for each input. Those that it passes on unchanged become invariants, and
// are left out if nothing reads them: in a v1 loop one would hold on to each list's first state.
absl::StatusOr<Emitter::Wires> Emitter::AddLoop(const Node& origin, Guard guard,
                                                const Wires& inputs,
                                                std::shared_ptr<Graph> condition,
                                                std::shared_ptr<Graph> body) {
  const auto dtype_of = [](const Wire& wire) { return wire.port.dtype(); };
  if (condition->outputs.size() != 1 ||
      !std::ranges::equal(body->outputs, inputs, {}, &Port::dtype, dtype_of)) {
    return AtNode(
        Invalid("the condition must return one value, and the body the types that it takes"),
        origin);
  }
  std::vector<int> order(inputs.size());
  std::iota(order.begin(), order.end(), 0);
  const auto invariants = std::ranges::stable_partition(
      order, [&](int i) { return body->outputs[i].node != body->inputs[i]; });
  const size_t carried = order.size() - invariants.size();
  const auto reorder = [&]<class T>(const std::vector<T>& items, size_t count) {
    std::vector<T> reordered(count);
    for (size_t i = 0; i < count; ++i) reordered[i] = items[order[i]];
    return reordered;
  };
  body->outputs = reorder(body->outputs, carried);
  for (const auto& graph : {condition, body}) graph->Tidy();
  const auto unread = std::ranges::remove_if(invariants, [&](int i) {
    return condition->inputs[i]->readers.empty() && body->inputs[i]->readers.empty();
  });
  order.erase(unread.begin(), unread.end());

  for (const auto& graph : {condition, body}) {
    graph->inputs = reorder(graph->inputs, order.size());
    graph->Tidy();
  }
  std::vector<Port> ports;
  ports.reserve(order.size());
  for (const int i : order) ports.push_back(inputs[i].port);
  ASSIGN_OR_RETURN(Node * loop,
                   target_.graph->AddNested("_While", ports, {},
                                            {std::move(condition), std::move(body)}, origin));
  Wires outputs;
  outputs.reserve(inputs.size());
  for (const Wire& input : inputs) outputs.push_back({input.port, guard});
  for (size_t i = 0; i < carried; ++i) outputs[order[i]].port = loop->output(static_cast<int>(i));
  return outputs;
}

}  // namespace runnel::internal

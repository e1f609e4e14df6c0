#include "runtime/exec/late_step.h"

#include <algorithm>

#include "runtime/exec/control_flow.h"
#include "runtime/exec/recorder.h"
#include "runtime/exec/run_context.h"
#include "runtime/graph/prepare.h"

namespace runnel::internal {
namespace {

// Enough for the levels of an image pyramid.
constexpr size_t kMaxEntries = 16;

// A Plan for what `node` expanded into, on inputs of `types`.
absl::StatusOr<std::shared_ptr<const Plan>> PlanExpansion(const Node& node,
                                                          const Preparation& prepared,
                                                          std::span<const TensorType> types,
                                                          Environment& environment) {
  Graph graph;
  std::vector<Port> inputs;
  for (const Port& input : node.inputs) {
    inputs.push_back(graph.AddInput({input.dtype()}));
    if (input.constant() != nullptr) inputs.back() = graph.CopyConstant(input);
  }
  const Node origin{.name = node.name, .label = node.label, .types = node.types};
  ASSIGN_OR_RETURN(graph.outputs, AddExpansion(graph, prepared, inputs, origin));
  return Plan::Build(graph, types, {.consumable = static_cast<int>(types.size())}, environment);
}

}  // namespace

bool LateStep::Entry::Fits(const Step& step, const Call& call, const Value* slots) const {
  for (size_t i = 0; i < types.size(); ++i) {
    if (step.inputs[i].type->shape) continue;
    const Value& input = slots[step.inputs[i].slot];
    if (input.shape() != *types[i].shape) return false;
    if (input.dtype() == DType::kVariant && TypeOf(input) != types[i]) return false;
  }
  return std::ranges::all_of(
      values, [&](const auto& read) { return Identical(call.Input(read.first), read.second); });
}

absl::StatusOr<std::unique_ptr<LateStep::Entry>> LateStep::Prepare(const Node& node,
                                                                   const Step& step,
                                                                   const Call& call,
                                                                   Environment& environment) {
  auto entry = std::make_unique<Entry>();
  const int count = static_cast<int>(node.inputs.size());
  absl::InlinedVector<Value, 4> values(count);
  absl::InlinedVector<OpInput, 4> inputs(count);
  entry->types.resize(count);
  for (int i = 0; i < count; ++i) {
    values[i] = call.Input(i);
    // What the Plan knows of a list leaves out whatever changes from one iteration to the next.
    entry->types[i] = step.inputs[i].type->shape ? *step.inputs[i].type : TypeOf(values[i]);
    inputs[i] = {&entry->types[i], &values[i], node.inputs[i].constant() != nullptr};
  }
  ASSIGN_OR_RETURN(entry->prepared, PrepareNode(node, inputs, environment, Purpose::kFleeting));
  for (const int i : entry->prepared.values_read) {
    ASSIGN_OR_RETURN(Value copy, values[i].Copy());
    entry->values.emplace_back(i, std::move(copy));
  }
  if (entry->prepared.expansion) {
    ASSIGN_OR_RETURN(entry->expansion,
                     PlanExpansion(node, entry->prepared, entry->types, environment));
  }
  return entry;
}

absl::Status LateStep::Run(const Node& node, const Step& step, const Call& call, Value* slots,
                           Environment& environment) {
  auto found =
      std::ranges::find_if(entries_, [&](auto& entry) { return entry->Fits(step, call, slots); });
  if (found == entries_.end()) {
    ASSIGN_OR_RETURN(std::unique_ptr<Entry> entry, Prepare(node, step, call, environment));
    if (entries_.size() == kMaxEntries) entries_.pop_back();
    found = entries_.insert(entries_.end(), std::move(entry));
  }
  std::rotate(entries_.begin(), found, found + 1);
  const Entry& entry = *entries_.front();
  if (entry.prepared.narrowed != DType::kInvalid && call.context().recorder != nullptr)
    call.context().recorder->NoteNarrowed(entry.prepared.narrowed);
  RETURN_IF_ERROR(entry.expansion != nullptr
                      ? RunNested(*entry.expansion, call, 0)
                      : RunUnplanned(entry.prepared, call, step.outputs, slots));
  // Later steps were prepared for what the op's rule promised.
  for (size_t i = 0; i < node.types.size(); ++i) {
    const Value& output = slots[step.outputs[i].slot];
    if (node.types[i].shape && node.types[i].shape != output.shape()) {
      return Failure(absl::StatusCode::kInternal, "output ", i, " is ", output.shape(),
                     " but was planned as ", *node.types[i].shape);
    }
  }
  return absl::OkStatus();
}

}  // namespace runnel::internal

// Each float32 elementwise op joins the op that reads it, and each group becomes one _Map, which
// makes a single pass over memory. An op with a smaller shape than its reader's stays apart, so
// that nothing is computed twice.
//
//   Mul(x, Sigmoid(Mul(x, 1.702)))   =>   _Map(x, 1.702)

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "kernels/dense/map.h"
#include "kernels/math/vectorized.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/queries.h"

namespace runnel::internal {
namespace {

bool IsSelect(const Node& node) { return node.IsAnyOf({"Select", "SelectV2"}); }

// Whether the node could be an instruction.
bool HasVectorForm(const Node& node) {
  if ((node.flags & kVectorized) == 0 && !IsSelect(node)) return false;
  if (node.inputs.back().dtype() != DType::kFloat32) return false;
  if (node.IsAnyOf({"Equal", "NotEqual"}) && !node.attr("incompatible_shape_error").AsBool())
    return false;
  // Known inputs and an unknown result mean that the op fails, which it should do in its own name.
  const auto known = [](Port input) { return input.sizes().has_value(); };
  return node.types[0].sizes() || !std::ranges::all_of(node.inputs, known);
}

uint8_t FunctionOf(const Node& node) {
  return IsSelect(node) ? MapInstruction::kSelect : VectorFunctionOf(node.op->name);
}

// Whether the comparison `mask` is sure to have the shape of the result of `select`. Before shapes
// are known, that is so if it compares a branch with a scalar, as PReLU does.
bool Covers(const Node& mask, const Node& select) {
  if (select.types[0].sizes()) return mask.types[0].sizes() == select.types[0].sizes();
  const auto compares = [&](Port branch, Port scalar) {
    return (branch == select.inputs[1] || branch == select.inputs[2]) && scalar.shape() == Shape();
  };
  return compares(mask.inputs[0], mask.inputs[1]) || compares(mask.inputs[1], mask.inputs[0]);
}

// The comparison that a Select can take in as a mask, or null. Masks never reach memory.
Node* MaskOf(const Node& select) {
  Node* mask = select.inputs[0].node;
  const bool fits = HasVectorForm(*mask) && mask->only_reader() != nullptr &&
                    mask->guard == select.guard && Covers(*mask, select);
  return fits ? mask : nullptr;
}

struct Group {
  std::vector<Node*> members;  // The root first, and each before its inputs.
  int inputs = 1;              // At most.
};

std::vector<Group> FindGroups(const Graph& graph) {
  std::vector<Group> groups;
  std::vector<int> group_of(graph.nodes().size(), -1);
  for (size_t id = graph.nodes().size(); id-- > 0;) {
    Node* node = graph.nodes()[id].get();
    if (!IsFloatOp(*node) || !HasVectorForm(*node)) continue;
    Node* mask = IsSelect(*node) ? MaskOf(*node) : nullptr;
    if (IsSelect(*node) && mask == nullptr) continue;

    const auto reader_group = [&](const Node* reader) {
      return reader != nullptr ? group_of[reader->id] : -1;
    };
    const int extra_inputs = mask != nullptr ? 3 : static_cast<int>(node->inputs.size()) - 1;
    int joined = reader_group(node->readers[0]);
    if (joined < 0 ||
        groups[joined].members[0]->types[0].Unlabelled() != node->types[0].Unlabelled() ||
        groups[joined].members[0]->guard != node->guard ||
        !std::ranges::all_of(
            node->readers, [&](const Node* reader) { return reader_group(reader) == joined; }) ||
        groups[joined].members.size() + 2 > MapProgram::kMaxInstructions ||
        groups[joined].inputs + extra_inputs > MapProgram::kMaxInputs) {
      joined = static_cast<int>(groups.size());
      groups.emplace_back();
    }
    groups[joined].inputs += extra_inputs;
    for (Node* member : {node, mask}) {
      if (member != nullptr) group_of[groups[joined].members.emplace_back(member)->id] = joined;
    }
  }
  return groups;
}

absl::Status FuseGroup(Graph& graph, Environment& environment, const Group& group) {
  // Registers for the inputs come first, so find all the operands before numbering any result.
  const std::vector<Node*> members(group.members.rbegin(), group.members.rend());
  std::vector<Port> inputs;
  absl::flat_hash_map<Port, uint8_t> registers;
  absl::flat_hash_map<Port, int> unread;
  // Each use of a number has a register of its own. MergeBranches compares programs, which must not
  // differ just because two of one branch's numbers happen to be equal.
  std::vector<uint8_t> numbers;
  for (Node* member : members) {
    for (const Port& port : member->inputs) {
      if (std::ranges::count(members, port.node) > 0) {
        ++unread[port];
      } else if (IsNumber(port)) {
        numbers.push_back(inputs.size());
        inputs.push_back(port);
      } else if (registers.try_emplace(port, inputs.size()).second) {
        inputs.push_back(port);
      }
    }
  }

  auto program = std::make_shared<MapProgram>();
  const auto output = static_cast<uint8_t>(inputs.size());
  std::vector<uint8_t> spare;
  std::string label;
  auto number = numbers.begin();
  for (size_t i = 0; i < members.size(); ++i) {
    const std::vector<Port>& operands = members[i]->inputs;
    uint8_t read[3] = {};
    for (size_t k = 0; k < operands.size(); ++k) {
      read[k] = IsNumber(operands[k]) ? *number++ : registers.at(operands[k]);
      if (read[k] > output && --unread[operands[k]] == 0) spare.push_back(read[k]);
    }
    if (i + 1 == members.size()) spare.push_back(output);
    if (spare.empty()) spare.push_back(output + ++program->temporaries);
    registers[members[i]->output()] = spare.back();
    program->code.push_back({FunctionOf(*members[i]), spare.back(), read[0], read[1], read[2]});
    program->strict[i] = members[i]->Is("Select") &&
                         (!operands[1].sizes() || operands[1].sizes() != operands[2].sizes());
    spare.pop_back();
    if (i == 0 || members[i]->name != members[i - 1]->name)
      absl::StrAppend(&label, i > 0 ? "+" : "", members[i]->label);
  }
  Builder builder(graph, environment, *members.back());
  builder.Label(std::move(label));
  return builder.Replace(
      builder.Add("_Map", std::move(inputs), {{"program", Attr::Native(std::move(program))}}));
}

}  // namespace

absl::Status FuseElementwise(Graph& graph, Environment& environment) {
  for (const Group& group : FindGroups(graph))
    RETURN_IF_ERROR(FuseGroup(graph, environment, group));
  return absl::OkStatus();
}

}  // namespace runnel::internal

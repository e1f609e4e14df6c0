// Each float32 elementwise op joins the op that reads it, and each group becomes one _Map, which
// makes a single pass over memory. An op with a smaller shape than its reader's stays apart, so
// that nothing is computed twice.
//
//   Mul(Mul(x, 0.5), Add(Erf(Div(x, 1.414)), 1))   =>   _Map(x, 0.5, 1.414, 1)

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "kernels/dense/map.h"
#include "runtime/passes/passes.h"
#include "runtime/passes/patterns.h"

namespace runnel::internal {
namespace {

struct Rule {
  std::string_view op;
  MapOp instruction;
  bool swaps = false;
};

// clang-format off
constexpr Rule kRules[] = {
    {"Abs", MapOp::kAbs}, {"Add", MapOp::kAdd}, {"AddV2", MapOp::kAdd}, {"Ceil", MapOp::kCeil},
    {"Div", MapOp::kDiv}, {"Elu", MapOp::kElu}, {"Equal", MapOp::kEqual}, {"Erf", MapOp::kErf},
    {"Erfc", MapOp::kErfc}, {"Exp", MapOp::kExp}, {"Floor", MapOp::kFloor},
    {"Greater", MapOp::kLess, true}, {"GreaterEqual", MapOp::kLessEqual, true},
    {"Inv", MapOp::kReciprocal}, {"LeakyRelu", MapOp::kLeakyRelu}, {"Less", MapOp::kLess},
    {"LessEqual", MapOp::kLessEqual}, {"Log", MapOp::kLog}, {"Maximum", MapOp::kMax},
    {"Minimum", MapOp::kMin}, {"Mul", MapOp::kMul}, {"Neg", MapOp::kNeg},
    {"NotEqual", MapOp::kNotEqual}, {"RealDiv", MapOp::kDiv}, {"Reciprocal", MapOp::kReciprocal},
    {"Relu", MapOp::kRelu}, {"Relu6", MapOp::kRelu6}, {"Rsqrt", MapOp::kRsqrt},
    {"Select", MapOp::kSelect}, {"SelectV2", MapOp::kSelect}, {"Sigmoid", MapOp::kSigmoid},
    {"Sign", MapOp::kSign}, {"Sqrt", MapOp::kSqrt}, {"Square", MapOp::kSquare},
    {"SquaredDifference", MapOp::kSquaredDifference}, {"Sub", MapOp::kSub}, {"Tanh", MapOp::kTanh},
};
// clang-format on
static_assert(std::ranges::is_sorted(kRules, {}, &Rule::op));

std::optional<Rule> RuleFor(const Node& node) {
  if (node.op == nullptr || node.inputs.empty() || node.inputs.back().dtype() != DType::kFloat32)
    return std::nullopt;
  if (node.Is("Pow")) {
    const std::optional<float> exponent = ConstantFloat(node.inputs[1]);
    if (exponent == 2.0F || exponent == 3.0F)
      return Rule{"Pow", exponent == 2.0F ? MapOp::kSquare : MapOp::kCube};
  }
  const Rule* rule = std::ranges::lower_bound(kRules, node.op->name, {}, &Rule::op);
  if (rule == std::end(kRules) || rule->op != node.op->name) return std::nullopt;
  // Known inputs and an unknown result mean that the op fails, which it should do in its own name.
  const auto known = [](Port input) { return input.shape().has_value(); };
  if (!node.types[0].shape && std::ranges::all_of(node.inputs, known)) return std::nullopt;
  return *rule;
}

// Whether the comparison `mask` is sure to have the shape of the result of `select`. Before shapes
// are known, that is so if it compares a branch with a scalar, as PReLU does.
bool Covers(const Node& mask, const Node& select) {
  if (select.types[0].shape) return mask.types[0].shape == select.types[0].shape;
  const auto compares = [&](Port branch, Port scalar) {
    return (branch == select.inputs[1] || branch == select.inputs[2]) && scalar.shape() == Shape();
  };
  return compares(mask.inputs[0], mask.inputs[1]) || compares(mask.inputs[1], mask.inputs[0]);
}

// The comparison that a Select can take in as a mask, or null. Masks never reach memory.
Node* MaskOf(const Node& select) {
  Node* mask = select.inputs[0].node;
  const bool fits = RuleFor(*mask) && mask->only_reader() != nullptr &&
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
    const std::optional<Rule> rule = IsFloatOp(*node) ? RuleFor(*node) : std::nullopt;
    if (!rule) continue;
    Node* mask = rule->instruction == MapOp::kSelect ? MaskOf(*node) : nullptr;
    if (rule->instruction == MapOp::kSelect && mask == nullptr) continue;

    const auto reader_group = [&](const Node* reader) {
      return reader != nullptr ? group_of[reader->id] : -1;
    };
    const int extra_inputs = mask != nullptr ? 3 : rule->instruction >= MapOp::kAdd ? 1 : 0;
    int joined = reader_group(node->readers[0]);
    if (joined < 0 || groups[joined].members[0]->types[0] != node->types[0] ||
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

absl::Status Fuse(Graph& graph, const Group& group) {
  // Registers for the inputs come first, so find all the operands before numbering any result.
  const std::vector<Node*> members(group.members.rbegin(), group.members.rend());
  std::vector<absl::InlinedVector<Port, 3>> operands;
  std::vector<Port> inputs;
  absl::flat_hash_map<Port, uint8_t> registers;
  absl::flat_hash_map<Port, int> unread;
  for (Node* member : members) {
    const Rule rule = *RuleFor(*member);
    auto& ports = operands.emplace_back(member->inputs.begin(), member->inputs.end());
    if (rule.swaps) std::swap(ports[0], ports[1]);
    if (rule.instruction < MapOp::kAdd) ports.resize(1);
    if (member->Is("LeakyRelu"))
      ports.push_back(graph.AddConstant(Value::Scalar(member->attr("alpha").floats[0])));
    for (const Port& port : ports) {
      if (std::ranges::count(members, port.node) > 0) {
        ++unread[port];
      } else if (registers.try_emplace(port, inputs.size()).second) {
        inputs.push_back(port);
      }
    }
  }

  auto program = std::make_shared<MapProgram>();
  const auto output = static_cast<uint8_t>(inputs.size());
  std::vector<uint8_t> spare;
  std::string label;
  for (size_t i = 0; i < members.size(); ++i) {
    uint8_t read[3] = {};
    for (size_t k = 0; k < operands[i].size(); ++k) {
      read[k] = registers.at(operands[i][k]);
      if (read[k] > output && --unread[operands[i][k]] == 0) spare.push_back(read[k]);
    }
    if (i + 1 == members.size()) spare.push_back(output);
    if (spare.empty()) spare.push_back(output + ++program->temporaries);
    registers[members[i]->output()] = spare.back();
    program->code.push_back(
        {RuleFor(*members[i])->instruction, spare.back(), read[0], read[1], read[2]});
    program->strict[i] = members[i]->Is("Select") && !members[i]->types[0].shape;
    spare.pop_back();
    if (i == 0 || members[i]->name != members[i - 1]->name)
      absl::StrAppend(&label, i > 0 ? "+" : "", members[i]->label);
  }
  ASSIGN_OR_RETURN(Node * map, Substitute(graph, *members.back(), "_Map", std::move(inputs),
                                          {{"program", Attr::Native(std::move(program))}}));
  map->label = std::move(label);
  return absl::OkStatus();
}

}  // namespace

absl::Status FuseElementwise(Graph& graph) {
  for (const Group& group : FindGroups(graph)) RETURN_IF_ERROR(Fuse(graph, group));
  return absl::OkStatus();
}

}  // namespace runnel::internal

// The part of the Emitter that handles functions: calls, and v2 conditionals and loops.

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "runtime/lower/emitter.h"

namespace runnel::internal {
namespace {

// The tensors and nodes that a call needs of `function`: the `wanted` results, then the effects.
absl::StatusOr<std::vector<Edge>> RootsOf(const ModelFunction& function, const Scope& scope,
                                          std::span<const int> wanted) {
  std::vector<Edge> roots;
  for (const int result : wanted) {
    ASSIGN_OR_RETURN(roots.emplace_back(), scope.Resolve(function.results[result]));
  }
  for (const std::string& effect : function.effects) {
    ASSIGN_OR_RETURN(roots.emplace_back(), scope.Resolve("^" + effect));
  }
  if (!function.effects.empty()) return roots;
  // Functions from before control_ret run all their stateful nodes.
  for (int i = 0; i < std::ssize(function.nodes); ++i) {
    const Op* op = FindModelOp(scope.model(), function.nodes[i].op);
    if (op != nullptr && (op->flags & kHasEffect) != 0) roots.push_back({i, Edge::kControl});
  }
  return roots;
}

// The distinct tensors among `arguments`, which become the only inputs of `branches`. A list that
// came twice could not be taken over.
std::vector<Port> PassEachOnce(std::span<const Wire> arguments,
                               std::span<const std::shared_ptr<Graph>> branches) {
  std::vector<Port> distinct;
  absl::flat_hash_map<Port, size_t> positions;
  for (const Wire& argument : arguments) {
    if (positions.try_emplace(argument.port, distinct.size()).second)
      distinct.push_back(argument.port);
  }
  for (const std::shared_ptr<Graph>& branch : branches) {
    const std::vector<Node*> all = std::exchange(branch->inputs, {});
    for (size_t i = 0; i < all.size(); ++i) {
      if (const size_t position = positions[arguments[i].port]; position < branch->inputs.size()) {
        branch->Replace(all[i]->output(), branch->inputs[position]->output());
      } else {
        branch->inputs.push_back(all[i]);
      }
    }
    if (branch->edited()) branch->Tidy();
  }
  return distinct;
}

}  // namespace

absl::StatusOr<std::vector<Emitter::Callee>> Emitter::Callees(const Node& origin,
                                                              std::string_view attr) {
  const Attr* functions = origin.attrs.Find(attr);
  if (functions != nullptr && functions->kind == Attr::Kind::kBroken)
    return AtNode(Invalid(functions->strings[0]), origin);
  if (functions == nullptr || functions->kind != Attr::Kind::kFunction ||
      functions->strings.empty()) {
    return AtNode(Invalid("attribute \"", attr, "\" must name a function"), origin);
  }
  const auto attrs = functions->native != nullptr ? functions->As<CallAttrs>() : nullptr;
  std::vector<Callee> callees;
  callees.reserve(functions->strings.size());
  for (size_t i = 0; i < functions->strings.size(); ++i) {
    callees.push_back({functions->strings[i], attrs != nullptr ? attrs->each[i] : Attrs()});
  }
  return callees;
}

// Results that are not `wanted` come back with no port.
absl::StatusOr<Emitter::Wires> Emitter::Inline(const Callee& callee, const Pending& node,
                                               Target& target, const Wires& arguments, Guard guard,
                                               std::span<const int> wanted) const {
  Lowering& lowering = site_.lowering;
  const auto fail = [&](const absl::Status& status) {
    return AtNode(Within(status, "function \"", callee.name, "\""), node.origin);
  };
  const auto found = lowering.model.functions.find(callee.name);
  if (found == lowering.model.functions.end()) return fail(Invalid("the model does not define it"));
  const ModelFunction& function = found->second;
  if (std::ranges::count(lowering.nesting, callee.name) > 0)
    return fail(Unsupported("it calls itself"));
  if (arguments.size() != function.arguments.size()) {
    return fail(Invalid("takes ", function.arguments.size(), " inputs but has ", arguments.size()));
  }
  const Nesting nesting(lowering, found->first);
  RETURN_IF_ERROR(nesting.Check(std::ssize(function.nodes) + std::ssize(arguments) + 1));

  if (!lowering.scopes.contains(&function)) {
    absl::StatusOr<Scope> made = Scope::Make(lowering.model, &function);
    if (!made.ok()) return fail(made.status());
    lowering.scopes.emplace(&function, *std::move(made));
  }
  const Scope& scope = lowering.scopes.at(&function);
  std::vector<int> results(wanted.begin(), wanted.end());
  std::erase_if(results, [&](int result) { return result >= std::ssize(function.results); });
  const absl::StatusOr<std::vector<Edge>> roots = RootsOf(function, scope, results);
  const absl::StatusOr<Cut> cut = roots.ok() ? Cut::Make(scope, *roots, {}) : roots.status();
  if (!cut.ok()) return fail(cut.status());

  const Site site{lowering, *cut, node.origin.name + "/", callee.attrs};
  Emitter emitter(site, target, guard);
  for (size_t i = 0; i < arguments.size(); ++i)
    emitter.Bind(static_cast<int>(function.nodes.size() + i), arguments[i]);
  Wires outputs(function.results.size());
  for (size_t i = 0; i < roots->size(); ++i) {
    ASSIGN_OR_RETURN(const Wire wire, emitter.Emit((*roots)[i]));
    if (i < results.size()) outputs[results[i]] = wire;
  }
  return outputs;
}

// The function as a graph of its own, with inputs of the types of `like`.
absl::StatusOr<std::shared_ptr<Graph>> Emitter::LowerFunction(const Callee& callee,
                                                              const Pending& node,
                                                              std::span<const Wire> like) const {
  Target target;
  Wires arguments;
  for (const Wire& wire : like) arguments.push_back({target.graph->AddInput({wire.port.dtype()})});
  const auto& functions = site_.lowering.model.functions;
  const auto found = functions.find(callee.name);
  std::vector<int> all(found != functions.end() ? found->second.results.size() : 0);
  std::iota(all.begin(), all.end(), 0);
  ASSIGN_OR_RETURN(const Wires results,
                   Inline(callee, node, target, arguments, Guard::kAlways, all));
  for (const Wire& result : results) RETURN_IF_ERROR(target.AddOutput(result, node.origin));
  target.graph->Tidy();
  return target.graph;
}

absl::StatusOr<Emitter::Wires> Emitter::EmitCase(Pending& node) {
  const bool by_truth = node.vertex.structure.role == NodeRole::kIf;
  ASSIGN_OR_RETURN(std::vector<Callee> branches,
                   Callees(node.origin, by_truth ? "then_branch" : "branches"));
  if (by_truth) {
    ASSIGN_OR_RETURN(const std::vector<Callee> otherwise, Callees(node.origin, "else_branch"));
    branches = {branches[0], otherwise[0]};
  }
  std::vector<std::shared_ptr<Graph>> bodies;
  for (const Callee& branch : branches) {
    ASSIGN_OR_RETURN(bodies.emplace_back(),
                     LowerFunction(branch, node, std::span(node.inputs).subspan(1)));
    if (!std::ranges::equal(bodies.back()->outputs, bodies[0]->outputs, {}, &Port::dtype,
                            &Port::dtype)) {
      return AtNode(Invalid("its branches return different types"), node.origin);
    }
  }
  std::vector<Port> inputs = PassEachOnce(std::span(node.inputs).subspan(1), bodies);
  inputs.insert(inputs.begin(), node.inputs[0].port);
  ASSIGN_OR_RETURN(Node * added,
                   target_.graph->AddNested("_Case", std::move(inputs), {{"by_truth", by_truth}},
                                            std::move(bodies), node.origin));
  Wires outputs;
  for (int i = 0; i < std::ssize(added->types); ++i)
    outputs.push_back({added->output(i), node.guard});
  return outputs;
}

absl::StatusOr<Emitter::Wires> Emitter::EmitWhile(Pending& node) {
  ASSIGN_OR_RETURN(const std::vector<Callee> conditions, Callees(node.origin, "cond"));
  ASSIGN_OR_RETURN(const std::vector<Callee> bodies, Callees(node.origin, "body"));
  ASSIGN_OR_RETURN(auto condition, LowerFunction(conditions[0], node, node.inputs));
  ASSIGN_OR_RETURN(auto body, LowerFunction(bodies[0], node, node.inputs));
  return AddLoop(node.origin, node.guard, node.inputs, std::move(condition), std::move(body));
}

}  // namespace runnel::internal

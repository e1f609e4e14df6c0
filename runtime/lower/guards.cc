#include "runtime/lower/guards.h"

#include <algorithm>
#include <iterator>

namespace runnel::internal {
namespace {

// Each node's conditions are a list, so their number bounds the work per node. Chains of several
// hundred nested conditionals come from tf.case.
constexpr size_t kMaxConditions = 1024;

std::optional<bool> KnownTruth(const OpBuilder& op, int input) {
  const Value* value = op.constant(input);
  if (value == nullptr || value->shape().rank() != 0) return std::nullopt;
  return *value->data<bool>();
}

// Reads the predicate only if `prior` holds, since otherwise it may never have been computed.
absl::StatusOr<Kernel> And(OpBuilder& op) {
  const bool wanted = op.Bool("wanted");
  if (KnownTruth(op, 0) == false || KnownTruth(op, 1) == !wanted) {
    op.Known(0, Value::Scalar(false));
    return Kernel();
  }
  if (KnownTruth(op, 1) == wanted) {
    op.Alias(0, 0, {});
    return Kernel();
  }
  op.Output(0, {});
  return [wanted, scalar = op.type(1).shape == Shape()](const Call& call) {
    const bool prior = *call.in<bool>(0);
    if (prior && !scalar && call.shape(1).rank() != 0) {
      return Invalid("the predicate must be a scalar but is ", call.shape(1));
    }
    *call.out<bool>(0) = prior && *call.in<bool>(1) == wanted;
    return absl::OkStatus();
  };
}

// Sets only the output that is alive.
absl::StatusOr<Kernel> Route(OpBuilder& op) {
  if (KnownTruth(op, 1)) return op.Expand({}, {Expansion::Input(0), Expansion::Input(0)});
  for (const int side : {0, 1}) op.Supplied(side, op.type(0));
  return [](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(Value list, call.Take(0));
    call.Set(*call.in<bool>(1) ? 1 : 0, std::move(list));
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> Merge(OpBuilder& op) {
  const int count = op.input_count() / 2;
  std::vector<int> possible;
  for (int i = 0; i < count; ++i) {
    if (KnownTruth(op, count + i) != false) possible.push_back(i);
    if (KnownTruth(op, count + i) == true) break;
  }
  if (possible.size() <= 1) {
    const int32_t only = possible.empty() ? 0 : possible[0];
    Expansion expansion;
    const Expansion::Ref position = expansion.Const(Value::Scalar(only));
    return op.Expand(std::move(expansion), {Expansion::Input(only), position});
  }
  TensorType type = op.type(possible[0]);
  for (const int i : possible) type = Either(type, op.type(i));
  op.Supplied(0, std::move(type));
  op.Output(1, {});
  return [possible, count](const Call& call) -> absl::Status {
    const auto alive = [&](int i) { return *call.in<bool>(count + i); };
    const int chosen = *std::find_if(possible.begin(), possible.end() - 1, alive);
    ASSIGN_OR_RETURN(Value value, call.Take(chosen));
    call.Set(0, std::move(value));
    *call.out<int32_t>(1) = chosen;
    return absl::OkStatus();
  };
}

absl::StatusOr<Kernel> CheckAlive(OpBuilder& /*op*/) {
  return [](const Call& call) {
    if (*call.in<bool>(0)) return absl::OkStatus();
    return Invalid("it has no value, since it is on a branch that was not taken");
  };
}

struct GuardOps {
  Op all{{"_And", "prior: bool, predicate: bool -> holds: bool; wanted: b", And, kAnyShape}};
  Op route{{"_Route", "list: variant, side: bool -> if_false: variant, if_true: variant", Route,
            kAnyShape}};
  Op merge{
      {"_Merge", "inputs: N * T, alive: N * bool -> output: T, index: int32", Merge, kAnyShape}};
  Op check{{"_CheckAlive", "alive: bool ->", CheckAlive, kHasEffect}};
};

const GuardOps& Ops() {
  static const auto* const ops = new GuardOps;
  return *ops;
}

}  // namespace

Guard Guards::Intern(const Conditions& conditions) {
  const auto [entry, first] = numbers_.try_emplace(conditions, static_cast<Guard>(sets_.size()));
  if (first) sets_.push_back(&entry->first);
  return entry->second;
}

Guard Guards::Both(Guard a, Guard b) {
  if (a == b || b == Guard::kAlways) return a;
  if (a == Guard::kAlways) return b;
  Conditions both;
  std::ranges::set_union(ConditionsOf(a), ConditionsOf(b), std::back_inserter(both));
  return Intern(both);
}

absl::StatusOr<Guard> Guards::When(Guard guard, Port predicate, bool wanted, const Node& origin) {
  if (predicate.dtype() != DType::kBool) {
    return AtNode(Invalid("the predicate is ", predicate.dtype(), " but must be bool"), origin);
  }
  const auto [entry, first] = predicate_numbers_.try_emplace(predicate, predicates_.size());
  if (first) predicates_.push_back({predicate, origin.name});
  return Both(guard, Intern({2 * entry->second + (wanted ? 1 : 0)}));
}

absl::StatusOr<Port> Guards::TensorOrTrue(Guard guard) {
  if (const auto found = tensors_.find(guard); found != tensors_.end()) return found->second;
  Conditions conditions = ConditionsOf(guard);
  if (conditions.empty()) return tensors_[guard] = graph_.AddConstant(Value::Scalar(true));
  if (conditions.size() > kMaxConditions) {
    return PastLimit("a node depends on more than ", kMaxConditions, " conditions, the limit");
  }
  const int last = conditions.back();
  conditions.pop_back();
  ASSIGN_OR_RETURN(const Port prior, TensorOrTrue(Intern(conditions)));
  const Predicate& predicate = predicates_[last / 2];
  ASSIGN_OR_RETURN(Node * node,
                   graph_.Add(Ops().all, {prior, predicate.port}, {{"wanted", last % 2 == 1}},
                              {.name = predicate.name, .label = "Switch"}));
  return tensors_[guard] = node->output();
}

absl::StatusOr<Port> Guards::Tensor(Guard guard) {
  return guard == Guard::kAlways ? Port() : TensorOrTrue(guard);
}

absl::StatusOr<Guard> Guards::Either(Guard a, Guard b, const Node& origin) {
  Conditions common;
  Conditions rest;
  std::ranges::set_intersection(ConditionsOf(a), ConditionsOf(b), std::back_inserter(common));
  std::ranges::set_symmetric_difference(ConditionsOf(a), ConditionsOf(b), std::back_inserter(rest));
  const Guard shared = Intern(common);
  const bool opposite = rest.size() == 2 && rest[0] / 2 == rest[1] / 2;
  if (shared == a || shared == b || opposite) return shared;
  ASSIGN_OR_RETURN(const Port first, TensorOrTrue(a));
  ASSIGN_OR_RETURN(const Port second, TensorOrTrue(b));
  ASSIGN_OR_RETURN(Node * either, graph_.Add("LogicalOr", {first, second}, {}, origin));
  return When(shared, either->output(), true, origin);
}

absl::StatusOr<std::vector<Wire>> Guards::Switch(Wire input, Port predicate, Guard guard,
                                                 const Node& origin) {
  std::vector<Wire> outputs(2, input);
  for (const int side : {0, 1}) {
    ASSIGN_OR_RETURN(outputs[side].guard, When(guard, predicate, side == 1, origin));
  }
  if (input.port.dtype() != DType::kVariant) return outputs;
  Node*& route = routes_[{input.port, predicate, guard}];
  if (route == nullptr) {
    ASSIGN_OR_RETURN(const Port side, TensorOrTrue(outputs[1].guard));
    ASSIGN_OR_RETURN(route, graph_.Add(Ops().route, {input.port, side}, {}, origin));
  }
  for (const int side : {0, 1}) outputs[side].port = route->output(side);
  return outputs;
}

absl::StatusOr<std::vector<Wire>> Guards::Merge(std::span<const Wire> inputs, Node origin) {
  origin.guard = {};
  Guard any = inputs[0].guard;
  std::vector<Port> ports;
  for (const Wire& input : inputs) ports.push_back(input.port);
  for (const Wire& input : inputs) {
    ASSIGN_OR_RETURN(ports.emplace_back(), TensorOrTrue(input.guard));
    ASSIGN_OR_RETURN(any, Either(any, input.guard, origin));
  }
  ASSIGN_OR_RETURN(origin.guard, Tensor(any));
  ASSIGN_OR_RETURN(Node * node,
                   graph_.Add(Ops().merge, std::move(ports), {{"N", std::ssize(inputs)}}, origin));
  return std::vector<Wire>{{node->output(0), any}, {node->output(1), any}};
}

absl::StatusOr<Port> Guards::Alive(Wire wire, Node origin) {
  ASSIGN_OR_RETURN(const Port alive, Tensor(wire.guard));
  origin.guard = {};
  if (alive) RETURN_IF_ERROR(graph_.Add(Ops().check, {alive}, {}, origin).status());
  return wire.port;
}

}  // namespace runnel::internal

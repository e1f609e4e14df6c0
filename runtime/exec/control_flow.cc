#include "runtime/exec/control_flow.h"

#include <algorithm>
#include <cstdint>

#include "runtime/exec/frame.h"
#include "runtime/exec/pass_through.h"

namespace runnel::internal {
namespace {

using PlanPtr = Program::PlanPtr;

// Trip counts are unknown when planning. This is enough to run two loops side by side.
constexpr double kTypicalIterations = 32;

// TensorFlow's rule: a scalar is true unless zero or empty, and any other tensor if it has
// elements.
bool IsTrue(const Value& value) {
  if (value.shape().rank() > 0) return value.size() > 0;
  switch (value.dtype()) {
    case DType::kBool:
      return *value.data<bool>();
    case DType::kString:
      return !value.data<std::string>()->empty();
    case DType::kFloat32:
      return *value.data<float>() != 0;
    case DType::kFloat64:
      return *value.data<double>() != 0;
    default:
      return std::any_of(value.data(), value.data() + value.bytes(),
                         [](std::byte byte) { return byte != std::byte{0}; });
  }
}

// A list is taken over, so that the nested Plan can update it in place.
absl::StatusOr<Value> Pass(const Call& call, int input, DType dtype) {
  if (dtype == DType::kVariant) return call.Take(input);
  return call.Input(input);
}

std::vector<TensorType> InputTypes(const OpBuilder& op, int first) {
  std::vector<TensorType> types;
  for (int i = first; i < op.input_count(); ++i) types.push_back(op.type(i).Unlabelled());
  return types;
}

struct Loop {
  PlanPtr condition;
  PlanPtr body;
  std::vector<int> owned;   // The inputs that get an owner first, lest each iteration copy them.
  std::vector<int> shared;  // Those of them that the condition may hand on.
};

// Runs the condition on the values that the body would see next.
absl::StatusOr<bool> GoesOn(const Loop& loop, Frame& condition, Frame& body, RunContext& context) {
  const Plan& plan = *loop.condition;
  RETURN_IF_ERROR(context.Check());
  for (int i = 0; i < plan.input_count(); ++i) {
    if (!plan.reads_input(i)) continue;
    const Value& value = body.input(i);
    if (plan.input_type(i).shape) {
      condition.input(i).PointAt(value.data());
    } else {
      condition.input(i) = Value::Borrow(value.dtype(), value.shape(), value.data());
    }
  }
  for (const int i : loop.shared) condition.input(i) = body.input(i);
  RETURN_IF_ERROR(condition.Run(context));
  return IsTrue(condition.output(0));
}

absl::Status RunLoop(const Loop& loop, const Call& call) {
  const Plan& body_plan = *loop.body;
  ASSIGN_OR_RETURN(const Frame::Lease condition, Frame::Acquire(*loop.condition));
  ASSIGN_OR_RETURN(const Frame::Lease body, Frame::Acquire(body_plan));
  for (int i = 0; i < body_plan.input_count(); ++i) {
    ASSIGN_OR_RETURN(body->input(i), Pass(call, i, body_plan.input_type(i).dtype));
  }
  for (const int i : loop.owned) {
    ASSIGN_OR_RETURN(body->input(i), body->input(i).Owned(call.allocator()));
  }
  const int carried = body_plan.output_count();
  // The second iteration is the first to take its inputs from the body itself.
  for (int64_t left = call.context().rehearsal ? 2 : INT64_MAX; left > 0; --left) {
    ASSIGN_OR_RETURN(const bool goes_on, GoesOn(loop, *condition, *body, call.context()));
    if (!goes_on) break;
    RETURN_IF_ERROR(body->Run(call.context()));
    // This iteration's inputs become the memory for the next one's outputs.
    for (int i = 0; i < carried; ++i) swap(body->input(i), body->output(i));
  }
  for (int i = 0; i < carried; ++i) {
    ASSIGN_OR_RETURN(Value result, body->input(i).Owned(call.allocator()));
    call.Set(i, std::move(result));
  }
  return absl::OkStatus();
}

// The body is planned once, for types that hold in every iteration: whatever an iteration changes
// about a carried type is forgotten, until nothing changes.
absl::StatusOr<std::vector<PlanPtr>> PlanLoop(const Programs& programs,
                                              std::vector<TensorType> types, bool fleeting) {
  PlanPtr body;
  for (bool changed = true; std::exchange(changed, false);) {
    ASSIGN_OR_RETURN(body, programs.each.back()->PlanFor(types, fleeting));
    for (int i = 0; i < body->output_count(); ++i) {
      TensorType either = Either(types[i], body->output_type(i));
      changed |= either != types[i];
      types[i] = std::move(either);
    }
  }
  ASSIGN_OR_RETURN(PlanPtr condition, programs.each.front()->PlanFor(types, fleeting));
  return std::vector{condition, body};
}

// Its inputs are the carried values and then the invariant ones, and its outputs the carried ones.
// Its programs are the condition and the body, which both take all the inputs.
absl::StatusOr<Kernel> While(OpBuilder& op) {
  // Iterations are quicker if the kernel waits for the shapes that the loop starts with.
  if (!op.shapes_only()) RETURN_IF_ERROR(op.ExpectSizes());
  const auto programs = op.attr("programs").As<Programs>();
  ASSIGN_OR_RETURN(const std::vector<PlanPtr> plans,
                   PlanLoop(*programs, InputTypes(op, 0), op.request().fleeting));
  Loop loop{.condition = plans[0], .body = plans[1]};
  for (int i = 0; i < op.output_count(); ++i) op.Supplied(i, loop.body->input_type(i));
  if (op.shapes_only()) return Kernel();
  for (int i = 0; i < op.input_count(); ++i) {
    // A list has an owner already, and a second one would keep the body from updating it in place.
    if (op.dtype(i) == DType::kVariant || !WorthSharing(op.dtype(i), op.shape(i))) continue;
    const bool by_condition = programs->each.front()->hands_on(i);
    if (by_condition) loop.shared.push_back(i);
    if (by_condition || programs->each.back()->hands_on(i)) loop.owned.push_back(i);
  }
  op.Cost(kTypicalIterations * loop.body->nanoseconds);
  return [loop = std::move(loop)](const Call& call) { return RunLoop(loop, call); };
}

absl::StatusOr<size_t> Choose(const Value& selector, bool by_truth, size_t branches) {
  if (by_truth) return IsTrue(selector) ? 0 : 1;
  if (selector.dtype() != DType::kInt32 || selector.shape().rank() != 0) {
    return Invalid("the branch index must be an int32 scalar but is ", selector.dtype(),
                   selector.shape());
  }
  return std::min<size_t>(static_cast<uint32_t>(*selector.data<int32_t>()), branches - 1);
}

// One Plan for each branch. With a constant `selector` they are all the chosen one's.
absl::StatusOr<std::vector<PlanPtr>> PlanBranches(Programs programs, const Value* selector,
                                                  bool by_truth, std::span<const TensorType> types,
                                                  bool fleeting) {
  auto& each = programs.each;
  if (selector != nullptr) {
    ASSIGN_OR_RETURN(const size_t chosen, Choose(*selector, by_truth, each.size()));
    each.assign(each.size(), std::shared_ptr(each[chosen]));
  }
  std::vector<PlanPtr> plans;
  for (const auto& program : each) {
    ASSIGN_OR_RETURN(plans.emplace_back(), program->PlanFor(types, fleeting));
  }
  return plans;
}

// Its first input picks a program to run on the others: by truth (then, else) if "by_truth" is set,
// and otherwise by index, where the last program is the default.
absl::StatusOr<Kernel> Case(OpBuilder& op) {
  const bool by_truth = op.Bool("by_truth");
  ASSIGN_OR_RETURN(const std::vector<PlanPtr> plans,
                   PlanBranches(*op.attr("programs").As<Programs>(), op.constant(0), by_truth,
                                InputTypes(op, 1), op.request().fleeting));
  for (int i = 0; i < op.output_count(); ++i) {
    TensorType type = plans[0]->output_type(i);
    for (const PlanPtr& plan : plans) type = Either(type, plan->output_type(i));
    op.Supplied(i, std::move(type));
  }
  op.Cost(std::ranges::max(plans, {}, &Plan::nanoseconds)->nanoseconds);
  return [plans, by_truth](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const size_t chosen, Choose(call.Input(0), by_truth, plans.size()));
    return RunNested(*plans[chosen], call, 1);
  };
}

constexpr OpDef kOps[] = {
    {"_While",
     "inputs: T -> outputs: Tout; T: list(type), Tout: list(type), programs: native(Programs) = "
     "null",
     While, kHasEffect | kAnyShape},
    {"_Case",
     "selector: any, inputs: T -> outputs: Tout; T: list(type), Tout: list(type), by_truth: b, "
     "programs: native(Programs) = null",
     Case, kHasEffect | kAnyShape},
};

}  // namespace

OpTable ControlFlowOps() { return kOps; }

absl::StatusOr<std::vector<PlanPtr>> NestedPlans(const Node& node) {
  const Programs& programs = *node.attr("programs").As<Programs>();
  std::vector<TensorType> types;
  types.reserve(node.inputs.size());
  for (const Port& input : node.inputs) types.push_back(input.type().Unlabelled());
  if (node.Is("_While")) return PlanLoop(programs, std::move(types), /*fleeting=*/true);
  return PlanBranches(programs, node.inputs[0].constant(), node.attr("by_truth").AsBool(),
                      std::span(types).subspan(1), /*fleeting=*/true);
}

absl::Status RunNested(const Plan& plan, const Call& call, int first_input) {
  ASSIGN_OR_RETURN(const Frame::Lease frame, Frame::Acquire(plan));
  for (int i = 0; i < plan.input_count(); ++i) {
    if (!plan.reads_input(i)) continue;
    ASSIGN_OR_RETURN(frame->input(i), Pass(call, first_input + i, plan.input_type(i).dtype));
  }
  RETURN_IF_ERROR(frame->Run(call.context()));
  for (int i = 0; i < plan.output_count(); ++i) call.Set(i, std::move(frame->output(i)));
  return absl::OkStatus();
}

}  // namespace runnel::internal

// Ops that make, read and assign variables. A reference variable is a resource too: its ops take
// the handle and pass it on as output 0.

#include "kernels/state/resource.h"
#include "kernels/state/variable.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> MakeVariable(OpBuilder& op) {
  const DType dtype = op.Type("dtype");
  if (dtype == DType::kResource) return Unsupported("a variable cannot hold resources");
  PartialShape shape = op.attr("shape").shapes[0];
  // The first version of the op wrote an unknown shape as a scalar's.
  if (op.op_name() == "Variable" && shape == Shape()) shape.reset();
  DeclareResource(op, "variable",
                  [&] { return std::make_shared<Variable>(SharedName(op), dtype, shape); });
  return Kernel();
}

absl::StatusOr<Kernel> Read(OpBuilder& op) {
  TensorType type{op.output_dtype(0)};
  const Variable* known = ConstantResource<Variable>(op);
  if (known != nullptr && IsFullyKnown(known->declared_shape()))
    type.shape = known->declared_shape();
  op.Supplied(0, type);
  return WithResource<Variable>(op, [type](const Call& call, Variable& variable) -> absl::Status {
    ASSIGN_OR_RETURN(Value value, variable.Read());
    if (value.dtype() != type.dtype || !Matches(type.shape, value.shape())) {
      return Invalid("variable \"", variable.name(), "\" holds ", value.dtype(), value.shape(),
                     " but is declared as ", type.dtype, type.shape ? type.shape->ToString() : "");
    }
    call.Set(0, std::move(value));
    return absl::OkStatus();
  });
}

absl::StatusOr<Kernel> Assign(OpBuilder& op) {
  if (op.output_count() > 0) op.Alias(0, 0, op.shape(0));
  const bool validate = op.Bool("validate_shape");
  return WithResource<Variable>(op, [=](const Call& call, Variable& variable) -> absl::Status {
    ASSIGN_OR_RETURN(Value value, call.Take(1));
    if (validate) {
      const absl::StatusOr<Value> old = variable.Read();
      const PartialShape wanted = old.ok() ? old->shape() : variable.declared_shape();
      if (!Matches(wanted, value.shape())) {
        return Invalid("variable \"", variable.name(), "\" has shape ", *wanted,
                       " but the value has ", value.shape());
      }
    }
    return variable.Assign(std::move(value));
  });
}

absl::StatusOr<Kernel> IsInitialized(OpBuilder& op) {
  op.Output(0, {});
  return WithResource<Variable>(op, [](const Call& call, Variable& variable) {
    *call.out<bool>(0) = variable.Read().ok();
    return absl::OkStatus();
  });
}

absl::StatusOr<Kernel> CountUpTo(OpBuilder& op) {
  op.Output(0, {});
  return Dispatch(kIndices, op.output_dtype(0), [&]<class T>() {
    return WithResource<Variable>(op, [limit = op.Int("limit")](const Call& call,
                                                                Variable& counter) {
      return counter.Update(Variable::Extent::kWhole, call.allocator(), [&](const Value& value) {
        if (value.dtype() != kDTypeOf<T> || value.shape().rank() != 0) {
          return Invalid("the counter is ", value.dtype(), value.shape(), ", not a scalar ",
                         kDTypeOf<T>);
        }
        T& count = *value.data<T>();
        if (count >= limit || count == std::numeric_limits<T>::max()) {
          return Failure(absl::StatusCode::kOutOfRange, "reached the limit of ", limit);
        }
        *call.out<T>(0) = count++;
        return absl::OkStatus();
      });
    });
  });
}

Expansion::Ref ReadInput(Expansion& expansion, DType dtype) {
  return expansion.Op("ReadVariableOp", {Expansion::Input(0)}, {{"dtype", dtype}});
}

absl::StatusOr<Kernel> ResourceGather(OpBuilder& op) {
  Expansion expansion;
  const int64_t batch_dims = op.Int("batch_dims");
  const int64_t axis = batch_dims < 0 ? batch_dims + op.shape(1).rank() : batch_dims;
  const Expansion::Ref gathered = expansion.Op(
      "GatherV2",
      {ReadInput(expansion, op.output_dtype(0)), Expansion::Input(1), expansion.Int(axis)},
      {{"batch_dims", axis}});
  return op.Expand(std::move(expansion), {gathered});
}

absl::StatusOr<Kernel> ResourceGatherNd(OpBuilder& op) {
  Expansion expansion;
  const Expansion::Ref gathered =
      expansion.Op("GatherNd", {ReadInput(expansion, op.output_dtype(0)), Expansion::Input(1)});
  return op.Expand(std::move(expansion), {gathered});
}

absl::StatusOr<Kernel> VariableShape(OpBuilder& op) {
  const DType out_type = op.output_dtype(0);
  if (const Variable* known = ConstantResource<Variable>(op)) {
    Expansion expansion;
    const Expansion::Ref shape =
        expansion.Op("Shape", {ReadInput(expansion, known->dtype())}, {{"out_type", out_type}});
    return op.Expand(std::move(expansion), {shape});
  }
  op.Dynamic(0);
  return WithResource<Variable>(op, [=](const Call& call, Variable& variable) -> absl::Status {
    ASSIGN_OR_RETURN(const Value value, variable.Read());
    call.Set(0, Value::OfIndices(out_type, {value.shape().rank()}, value.shape().dims()));
    return absl::OkStatus();
  });
}

// Reads never copy here.
absl::StatusOr<Kernel> DisableCopyOnRead(OpBuilder& /*op*/) { return Kernel(); }

constexpr std::string_view kReferenceVariable =
    "-> ref: resource; dtype: any, shape: shape, container: s = '', shared_name: s = ''";

constexpr OpDef kOps[] = {
    {"VarHandleOp",
     "-> resource: resource; dtype: any, shape: shape, container: s = '', shared_name: s = ''",
     MakeVariable},
    {"Variable", kReferenceVariable, MakeVariable, kRefOutput},
    {"VariableV2", kReferenceVariable, MakeVariable, kRefOutput},
    {"ReadVariableOp", "resource: resource -> value: dtype", Read, kReadsState},
    {"AssignVariableOp", "resource: resource, value: any ->; validate_shape: b = false", Assign,
     kHasEffect},
    {"Assign", "ref: resource, value: any -> output_ref: resource; validate_shape: b = true",
     Assign, kHasEffect | kRefOutput},
    {"VarIsInitializedOp", "resource: resource -> is_initialized: bool", IsInitialized,
     kReadsState},
    {"IsVariableInitialized", "ref: resource -> is_initialized: bool", IsInitialized, kReadsState},
    {"CountUpTo", "ref: resource -> output: T; T: index, limit: i", CountUpTo, kHasEffect},
    {"ResourceCountUpTo", "resource: resource -> output: T; T: index, limit: i", CountUpTo,
     kHasEffect},
    {"ResourceGather", "resource: resource, indices: index -> output: dtype; batch_dims: i = 0",
     ResourceGather, kReadsState | kAnySizes},
    {"ResourceGatherNd", "resource: resource, indices: index -> output: dtype", ResourceGatherNd,
     kReadsState | kAnySizes},
    {"VariableShape", "input: resource -> output: out_type; out_type: index = int32", VariableShape,
     kReadsState},
    {"DisableCopyOnRead", "resource: resource ->", DisableCopyOnRead},
};

}  // namespace

OpTable VariableOps() { return kOps; }

}  // namespace runnel::internal

#include "kernels/op.h"
#include "kernels/state/checkpoint.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> Restore(OpBuilder& op) {
  const Shape names{op.output_count()};
  if (op.shape(0).size() != 1) return op.ExpectRank(0, "prefix", 0);
  if (op.shape(1) != names || op.shape(2) != names) {
    return Invalid("tensor_names and shape_and_slices must be ", names, " but are ", op.shape(1),
                   " and ", op.shape(2));
  }
  for (int i = 0; i < op.output_count(); ++i) op.Dynamic(i);
  return [dtypes = op.Ints("dtypes"),
          files = &op.environment().files](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(Checkpoint checkpoint,
                     Checkpoint::Open(*call.in<std::string>(0), files, call.allocator()));
    for (int i = 0; i < std::ssize(dtypes); ++i) {
      const std::string& name = call.in<std::string>(1)[i];
      absl::StatusOr<Value> value = checkpoint.Read(name, call.in<std::string>(2)[i]);
      if (const auto dtype = static_cast<DType>(dtypes[i]); value.ok() && value->dtype() != dtype) {
        value = Invalid("it was saved as ", value->dtype(), ", not ", dtype);
      }
      if (!value.ok()) return Within(value.status(), "tensor \"", name, "\"");
      call.Set(i, *std::move(value));
    }
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"RestoreV2",
     "prefix: string, tensor_names: string, shape_and_slices: string -> tensors: dtypes; "
     "dtypes: list(type)",
     Restore, kReadsState},
};

}  // namespace

OpTable CheckpointOps() { return kOps; }

}  // namespace runnel::internal

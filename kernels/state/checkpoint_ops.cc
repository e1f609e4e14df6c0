#include "absl/strings/str_format.h"
#include "formats/checkpoint/reader.h"
#include "kernels/op.h"
#include "kernels/state/save_tray.h"

namespace runnel::internal {
namespace {

absl::Status ExpectNames(const OpBuilder& op, int count) {
  const Shape names{count};
  if (op.shape(0).size() != 1) return op.ExpectRank(0, "prefix", 0);
  if (op.shape(1) != names || op.shape(2) != names) {
    return Invalid("tensor_names and shape_and_slices must be ", names, " but are ", op.shape(1),
                   " and ", op.shape(2));
  }
  return absl::OkStatus();
}

absl::StatusOr<Kernel> Restore(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectNames(op, op.output_count()));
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

absl::StatusOr<Kernel> Save(OpBuilder& op) {
  constexpr int kFirstTensor = 3;
  const int count = op.input_count() - kFirstTensor;
  RETURN_IF_ERROR(ExpectNames(op, count));
  return [count, tray = &SaveTray::Of(op.environment())](const Call& call) -> absl::Status {
    const std::lock_guard lock(tray->mutex);
    if (!tray->tensors) {
      return Failure(absl::StatusCode::kPermissionDenied,
                     "a model may not write files; use Session::Save or --save");
    }
    for (int i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(Value value, call.Take(kFirstTensor + i));
      tray->tensors->push_back(
          {call.in<std::string>(1)[i], call.in<std::string>(2)[i], std::move(value)});
    }
    return absl::OkStatus();
  };
}

// The ops of the first savers, which took one tensor at a time.
absl::StatusOr<Kernel> RestoreOne(OpBuilder& op) {
  Expansion e;
  const auto listed = [&](Expansion::Ref x) { return e.Op("Pack", {x}); };
  const auto slice =
      op.input_count() > 2 ? Expansion::Input(2) : e.Const(Value::Of<std::string>({}, {{""}}));
  const auto read =
      e.Op("RestoreV2", {Expansion::Input(0), listed(Expansion::Input(1)), listed(slice)},
           {{"dtypes", std::vector{op.output_dtype(0)}}});
  return op.Expand(std::move(e), {read});
}

// All shards go to one tray, so there is nothing to merge.
absl::StatusOr<Kernel> Merge(OpBuilder& /*op*/) { return Kernel(); }

absl::StatusOr<Kernel> ShardedFilename(OpBuilder& op) {
  for (int i = 0; i < op.input_count(); ++i) RETURN_IF_ERROR(op.ExpectRank(i, "each input", 0));
  op.Output(0, {});
  return [](const Call& call) {
    *call.out<std::string>(0) = absl::StrFormat("%s-%05d-of-%05d", *call.in<std::string>(0),
                                                *call.in<int32_t>(1), *call.in<int32_t>(2));
  };
}

absl::StatusOr<Kernel> ShardedFilespec(OpBuilder& op) {
  for (int i = 0; i < op.input_count(); ++i) RETURN_IF_ERROR(op.ExpectRank(i, "each input", 0));
  op.Output(0, {});
  return [](const Call& call) {
    *call.out<std::string>(0) = absl::StrFormat(
        "%s-?????"
        "-of-%05d",
        *call.in<std::string>(0), *call.in<int32_t>(1));
  };
}

constexpr OpDef kOps[] = {
    {"Restore", "file_pattern: string, tensor_name: string -> tensor: dt; dt: type", RestoreOne,
     kReadsState | kReadsFile},
    {"RestoreSlice",
     "file_pattern: string, tensor_name: string, shape_and_slice: string -> tensor: dt; dt: type",
     RestoreOne, kReadsState | kReadsFile},
    {"SaveSlices",
     "filename: string, tensor_names: string, shapes_and_slices: string, data: T ->; T: list(type)",
     Save, kHasEffect},
    {"ShardedFilespec", "basename: string, num_shards: int32 -> filename: string", ShardedFilespec},
    {"MergeV2Checkpoints", "checkpoint_prefixes: string, destination_prefix: string ->", Merge},
    {"ShardedFilename", "basename: string, shard: int32, num_shards: int32 -> filename: string",
     ShardedFilename},
    {"SaveV2",
     "prefix: string, tensor_names: string, shape_and_slices: string, tensors: dtypes ->; dtypes: "
     "list(type)",
     Save, kHasEffect},
    {"RestoreV2",
     "prefix: string, tensor_names: string, shape_and_slices: string -> tensors: dtypes; "
     "dtypes: list(type)",
     Restore, kReadsState | kReadsFile},
};

}  // namespace

OpTable CheckpointOps() { return kOps; }

}  // namespace runnel::internal

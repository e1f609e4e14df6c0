// Reading a file that is the model's own, or whose path the host has fed.

#include "kernels/environment.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> ReadFile(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "filename", 0));
  op.Output(0, {});
  return [&files = op.environment().files](const Call& call) -> absl::Status {
    ASSIGN_OR_RETURN(const auto file, files.Open(*call.in<std::string>(0)));
    // A string's characters are on the heap, so this asks whether the memory limit has room.
    RETURN_IF_ERROR(
        Value::Allocate(DType::kUint8, {std::ssize(file->bytes())}, call.allocator()).status());
    *call.out<std::string>(0) = file->bytes();
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"ReadFile", "filename: string -> contents: string", ReadFile, kReadsState | kReadsFile},
};

}  // namespace

OpTable FileOps() { return kOps; }

}  // namespace runnel::internal

// Every op in this build, by name.

#ifndef RUNNEL_KERNELS_REGISTRY_H_
#define RUNNEL_KERNELS_REGISTRY_H_

#include <string>
#include <string_view>
#include <vector>

#include "kernels/op.h"
#include "kernels/signature.h"

namespace runnel::internal {

// An op with its signature parsed.
struct Op : OpDef {
  explicit Op(const OpDef& def) : OpDef(def), parsed(OpSignature::Parse(def.signature)) {}

  bool stateful() const { return (flags & (kReadsState | kHasEffect)) != 0; }

  absl::StatusOr<OpSignature> parsed;
};

// Null if there is none. Names that start with "_" are Runnel's own, which no file may use.
const Op* FindOp(std::string_view name);

// All of them, sorted.
std::vector<std::string_view> OpNames();

// The tables of each folder of ops.
std::vector<OpTable> ArrayFamily();
std::vector<OpTable> DenseFamily();
std::vector<OpTable> ListFamily();
std::vector<OpTable> MathFamily();
std::vector<OpTable> NnFamily();
std::vector<OpTable> RandomFamily();
std::vector<OpTable> StateFamily();

// The ops that run other graphs, which the executor brings.
[[gnu::weak]] std::vector<OpTable> ExecutorFamily();

// A program may leave these out, and then they are null.
[[gnu::weak]] std::vector<OpTable> CodecFamily();
[[gnu::weak]] std::vector<OpTable> ImageFamily();
[[gnu::weak]] std::vector<OpTable> LinalgFamily();
[[gnu::weak]] std::vector<OpTable> MediaFamily();
[[gnu::weak]] std::vector<OpTable> SequenceFamily();
[[gnu::weak]] std::vector<OpTable> SparseFamily();
[[gnu::weak]] std::vector<OpTable> StatisticsFamily();
[[gnu::weak]] std::vector<OpTable> TextFamily();
[[gnu::weak]] std::vector<OpTable> TrainFamily();

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_REGISTRY_H_

// Losses, written in terms of simpler ops.

#include <utility>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;
constexpr auto In = Expansion::Input;

absl::StatusOr<Kernel> L2Loss(OpBuilder& op) {
  Expansion e;
  const Ref squares = e.Op("Square", {e.Reshape(In(0), {op.shape(0).size()})});
  const Ref loss = e.Op("Mul", {e.Op("Sum", {squares, e.Int(0)}), e.Number(op.dtype(0), 0.5)});
  return op.Expand(std::move(e), {loss});
}

absl::StatusOr<Kernel> SoftmaxCrossEntropy(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape shape, Broadcast(op.shape(0), op.shape(1)));
  if (shape.rank() != 2)
    return Invalid("features ", op.shape(0), " and labels ", op.shape(1),
                   " must broadcast to a matrix");
  Expansion e;
  const Ref logs = e.Op("LogSoftmax", {e.Op("BroadcastTo", {In(0), e.Ints(shape.dims())})});
  const Ref loss = e.Op("Sum", {e.Op("Mul", {In(1), e.Op("Neg", {logs})}), e.Int(1)});
  const Ref gradient = e.Op("Sub", {e.Op("Exp", {logs}), In(1)});
  return op.Expand(std::move(e), {loss, gradient});
}

absl::StatusOr<Kernel> SparseSoftmaxCrossEntropy(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "features", 2));
  const Shape& shape = op.shape(0);
  if (op.shape(1) != Shape{shape[0]} || !std::in_range<int32_t>(shape[1]) || shape[1] == 0) {
    return Invalid("labels of shape ", op.shape(1), " do not fit features of shape ", shape);
  }
  Expansion e;
  const Ref logs = e.Op("LogSoftmax", {In(0)});
  // Gathering refuses a label that is no class, whichever output is used.
  const Ref labels = e.Op("Gather", {e.Op("Range", {e.Int(0), e.Int(shape[1]), e.Int(1)}), In(1)});
  const Ref loss = e.Op("Neg", {e.Op("GatherV2", {logs, labels, e.Int(1)}, {{"batch_dims", 1}})});
  const Ref classes = e.Const(Value::Scalar(static_cast<int32_t>(shape[1])));
  const Ref hot =
      e.Op("OneHot", {labels, classes, e.Number(op.dtype(0), 1), e.Number(op.dtype(0), 0)});
  const Ref gradient = e.Op("Sub", {e.Op("Exp", {logs}), hot});
  return op.Expand(std::move(e), {loss, gradient});
}

constexpr OpDef kOps[] = {
    {"L2Loss", "t: T -> output: T; T: float", L2Loss, kWidenHalves},
    {"SoftmaxCrossEntropyWithLogits", "features: T, labels: T -> loss: T, backprop: T; T: float",
     SoftmaxCrossEntropy, kWidenHalves},
    {"SparseSoftmaxCrossEntropyWithLogits",
     "features: T, labels: index -> loss: T, backprop: T; T: float", SparseSoftmaxCrossEntropy,
     kWidenHalves},
};

}  // namespace

OpTable LossOps() { return kOps; }

}  // namespace runnel::internal

// Cross products and whole-tensor diagonals, as compositions of other ops.

#include "kernels/engine/elementwise.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

absl::StatusOr<Kernel> Cross(OpBuilder& op) {
  RETURN_IF_ERROR(ExpectSameShapes(op));
  RETURN_IF_ERROR(op.ExpectMinRank(0, "a", 1));
  if (op.shape(0).back() != 3) return Invalid("the last size must be 3, but a is ", op.shape(0));
  Expansion e;
  const auto turned = [&](int input, int64_t by) {
    return e.Op("GatherV2", {Expansion::Input(input), e.Ints(Dims{by, (by + 1) % 3, (by + 2) % 3}),
                             e.Int(op.shape(0).rank() - 1)});
  };
  const auto product = e.Op("Sub", {e.Op("Mul", {turned(0, 1), turned(1, 2)}),
                                    e.Op("Mul", {turned(0, 2), turned(1, 1)})});
  return op.Expand(std::move(e), {product});
}

absl::StatusOr<Kernel> Diag(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "diagonal", 1));
  const Shape& shape = op.shape(0);
  RETURN_IF_ERROR(CheckShape(op.dtype(0), shape + shape));
  Expansion e;
  const auto matrix = e.Op("MatrixDiag", {e.Reshape(Expansion::Input(0), {shape.size()})});
  const auto result = e.Reshape(matrix, shape + shape);
  return op.Expand(std::move(e), {result});
}

absl::StatusOr<Kernel> DiagPart(OpBuilder& op) {
  const Shape half = op.shape(0).Sub(0, op.shape(0).rank() / 2);
  if (half.rank() == 0 || half + half != op.shape(0))
    return Invalid("input must have one shape twice over, such as [2,3,2,3], but is ", op.shape(0));
  Expansion e;
  const auto matrix = e.Reshape(Expansion::Input(0), {half.size(), half.size()});
  const auto result = e.Reshape(half.size() > 0 ? e.Op("MatrixDiagPart", {matrix}) : matrix, half);
  return op.Expand(std::move(e), {result});
}

constexpr OpDef kOps[] = {
    {"Cross", "a: T, b: T -> product: T; T: real", Cross, kWidenHalves},
    {"Diag", "diagonal: T -> output: T; T: number", Diag},
    {"DiagPart", "input: T -> diagonal: T; T: number", DiagPart},
};

}  // namespace

OpTable VectorOps() { return kOps; }

}  // namespace runnel::internal

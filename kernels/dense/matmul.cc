#include "kernels/dense/matmul.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "kernels/dense/gemm.h"
#include "kernels/dense/narrow.h"
#include "kernels/dense/permutation.h"
#include "kernels/dense/tuned.h"
#include "kernels/dnnl/primitives.h"
#include "kernels/engine/arithmetic.h"
#include "kernels/engine/loop_nest.h"

namespace runnel::internal {

namespace {

// Steps through the batch. Its offsets count whole matrices of a, b and the output.
LoopNest Batches(const MatrixProduct& p) {
  return {p.batch, std::array{BroadcastStrides(p.batch_a, p.batch.rank()),
                              BroadcastStrides(p.batch_b, p.batch.rank()), p.batch.Strides()}};
}

// The strides of an operand's transpose, with its batch dimensions broadcast.
Dims OperandStrides(const Shape& stored, const Dims& permutation, int batch_rank) {
  Dims strides = Permuted(stored.Strides(), permutation);
  const Dims sizes = Permuted(stored.dims(), permutation);
  for (int axis = 0; axis < stored.rank() - 2; ++axis) {
    if (sizes[axis] == 1) strides[axis] = 0;
  }
  strides.insert(strides.begin(), batch_rank + 2 - stored.rank(), 0);
  return strides;
}

absl::StatusOr<Kernel> FloatMatMul(OpBuilder& op, const MatrixProduct& p, const Shape& result) {
  const int rank = p.batch.rank();
  if (p.transpose_a) {
    Dims swap(op.shape(0).rank());
    std::iota(swap.begin(), swap.end(), 0);
    std::swap(swap.end()[-1], swap.end()[-2]);
    Expansion e;
    const auto a = e.Transpose(Expansion::Input(0), swap);
    const auto product =
        e.Op("BatchMatMulV2", {a, Expansion::Input(1)}, {{"adj_y", p.transpose_b}});
    return op.Expand(std::move(e), {product});
  }
  if (op.shapes_only() || result.size() == 0) return Kernel();
  op.ParallelCost(p.flops() / GemmRate());
  if (op.constant(1) != nullptr && ElementOf(op.type(1)) == DType::kFloat32 && UseOneDnn(op)) {
    ASSIGN_OR_RETURN(Kernel kernel, OneDnnMatMul(op, p));
    if (kernel) return ThenActivate(op, result, kernel);
  }
  MatrixStrides strides{OperandStrides(op.shape(0), p.transposes.a, rank),
                        OperandStrides(op.shape(1), p.transposes.b, rank),
                        StridesBefore(p.transposes.result, result)};
  if (p.transpose_b) std::swap(strides.b[rank], strides.b[rank + 1]);
  return PackedMatMul(op, p, strides);
}

absl::Status CheckTransposes(const OpBuilder& op, const Transposes& transposes) {
  const int a = op.shape(0).rank();
  const int b = op.shape(1).rank();
  if (!IsPermutation(transposes.a, a, true) || !IsPermutation(transposes.b, b, false) ||
      !IsPermutation(transposes.result, std::max(a, b), true)) {
    return Invalid("it cannot permute ", transposes.ToString());
  }
  if (!transposes.result.empty() && op.input_count() > Fusion::kAddend)
    return Invalid("it has both an addend and a permuted result");
  return absl::OkStatus();
}

absl::StatusOr<MatrixProduct> ReadMatrixProduct(OpBuilder& op) {
  const bool batched = op.op_name() != "MatMul";
  for (const int i : {0, 1}) {
    const std::string_view name = i == 0 ? "a" : "b";
    RETURN_IF_ERROR(batched ? op.ExpectMinRank(i, name, 2) : op.ExpectRank(i, name, 2));
  }
  const Transposes transposes = Transposes::Of(op.attr("transposes"));
  RETURN_IF_ERROR(CheckTransposes(op, transposes));
  const Shape a(Permuted(op.shape(0).dims(), transposes.a));
  const Shape b(Permuted(op.shape(1).dims(), transposes.b));
  MatrixProduct product{.transpose_a = op.Bool(batched ? "adj_x" : "transpose_a"),
                        .transpose_b = op.Bool(batched ? "adj_y" : "transpose_b"),
                        .conjugate = batched,
                        .batch_a = a.Sub(0, a.rank() - 2),
                        .batch_b = b.Sub(0, b.rank() - 2),
                        .transposes = transposes};
  product.m = a[a.rank() - (product.transpose_a ? 1 : 2)];
  product.k = a[a.rank() - (product.transpose_a ? 2 : 1)];
  product.n = b[b.rank() - (product.transpose_b ? 2 : 1)];
  if (b[b.rank() - (product.transpose_b ? 1 : 2)] != product.k) {
    return Invalid("inner sizes differ: a is ", a, product.transpose_a ? " transposed" : "",
                   ", b is ", b, product.transpose_b ? " transposed" : "");
  }
  if (op.op_name() == "BatchMatMul" && product.batch_a != product.batch_b) {
    return Invalid("batch sizes differ: a is ", a, ", b is ", b);
  }
  ASSIGN_OR_RETURN(product.batch, Broadcast(product.batch_a, product.batch_b));
  RETURN_IF_ERROR(CheckShape(op.output_dtype(0), product.OutputShape()));
  return product;
}

template <class T>
void Multiply(const MatrixProduct& p, const T* a, const T* b, T* c) {
  const auto read = [&](const T* matrix, bool transposed, int64_t rows, int64_t columns, int64_t i,
                        int64_t j) {
    if (!transposed) return matrix[i * columns + j];
    return p.conjugate ? kConjugate(matrix[j * rows + i]) : matrix[j * rows + i];
  };
  std::fill_n(c, p.m * p.n, T{0});
  for (int64_t i = 0; i < p.m; ++i, c += p.n) {
    for (int64_t l = 0; l < p.k; ++l) {
      const T x = read(a, p.transpose_a, p.m, p.k, i, l);
      for (int64_t j = 0; j < p.n; ++j)
        c[j] = kAdd(c[j], kMultiply(x, read(b, p.transpose_b, p.k, p.n, l, j)));
    }
  }
}

absl::StatusOr<Kernel> MatMul(OpBuilder& op) {
  ASSIGN_OR_RETURN(const MatrixProduct p, ReadMatrixProduct(op));
  const Shape result(Permuted(p.OutputShape().dims(), p.transposes.result));
  RETURN_IF_ERROR(CheckFusion(op, result));
  op.Output(0, result, MayOverwrite(Fusion::kAddend));
  op.Flops(p.flops());
  if (op.dtype(0) == DType::kFloat32) return FloatMatMul(op, p, result);
  op.Cost(p.flops() / 2);
  return Dispatch(Types<double>() + kIndices + kComplexes, op.dtype(0),
                  [&]<class T>() -> absl::StatusOr<Kernel> {
                    return [p, batches = Batches(p)](const Call& call) {
                      const LoopNest::Offsets step = batches.inner().step;
                      batches.ForEachRun(
                          0, batches.size(), [&](const LoopNest::Offsets& at, int64_t count) {
                            for (int64_t i = 0; i < count; ++i) {
                              Multiply(p, call.in<T>(0) + (at[0] + i * step[0]) * p.m * p.k,
                                       call.in<T>(1) + (at[1] + i * step[1]) * p.k * p.n,
                                       call.out<T>(0) + (at[2] + i * step[2]) * p.m * p.n);
                            }
                          });
                    };
                  });
}

// The operands are converted to the type of the result.
absl::StatusOr<Kernel> BatchMatMulV3(OpBuilder& op) {
  Expansion e;
  const auto a = e.Cast(Expansion::Input(0), op.output_dtype(0));
  const auto b = e.Cast(Expansion::Input(1), op.output_dtype(0));
  const auto product =
      e.Op("BatchMatMulV2", {a, b}, {{"adj_x", op.Bool("adj_x")}, {"adj_y", op.Bool("adj_y")}});
  return op.Expand(std::move(e), {product});
}

constexpr std::string_view kBatched =
    "x: T, y: T, addend: T if fusion -> output: T; T: number, adj_x: b = false, adj_y: b = false, "
    "fusion: native(Fusion) = null, transposes: native(Transposes) = null";

constexpr uint32_t kFlags = kWidenHalves | kWidenSmallIntegers | kPacksWeights;

constexpr OpDef kOps[] = {
    {"MatMul",
     "a: T, b: T, addend: T if fusion -> product: T; T: number, transpose_a: b = false, "
     "transpose_b: b = false, fusion: native(Fusion) = null, transposes: native(Transposes) = null",
     MatMul, kFlags},
    {"BatchMatMul", kBatched, MatMul, kFlags},
    {"BatchMatMulV2", kBatched, MatMul, kFlags},
    {"BatchMatMulV3",
     "x: number, y: number -> output: Tout; Tout: number, adj_x: b = false, adj_y: b = false",
     BatchMatMulV3, kAnySizes},
};

}  // namespace

OpTable MatMulOps() { return kOps; }

}  // namespace runnel::internal

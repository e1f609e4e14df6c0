// Solves and decompositions, of each matrix in a batch.

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include "kernels/engine/index_output.h"
#include "kernels/linalg/decompositions.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

// The operands at one place in the batch. Those that the op lacks have no data.
struct Problem {
  const Call& call;
  const Decompositions& eigen;
  int64_t place;
  MatrixView a;
  MatrixView b;
  std::array<MatrixView, 3> out;
};

struct Solver {
  int matrices = 1;  // How many inputs are batches of matrices.
  // The shape of each output for one matrix. One that is not asked for has none.
  std::vector<std::optional<Shape>> results;
  std::function<bool(const Problem&)> solve;
  std::string_view complaint;  // About a matrix for which `solve` is false.
  bool takes_empty = false;    // Else an empty matrix gives zeros.
  Shape unasked = {};          // The shape of an output that is not asked for.
};

constexpr std::string_view kSingular = "is not invertible";

int64_t RowsOf(const Shape& shape) { return shape[shape.rank() - 2]; }
Shape BatchOf(const Shape& shape) { return shape.Sub(0, shape.rank() - 2); }

// Matrix `place` of a batch of matrices, vectors or scalars of shape `one`.
MatrixView ViewOf(DType dtype, const std::byte* batch, const Shape& one, int64_t place) {
  return {dtype, const_cast<std::byte*>(batch) + place * one.size() * SizeOf(dtype),
          one.rank() > 0 ? one[0] : 1, one.rank() > 1 ? one[1] : 1};
}

absl::StatusOr<Kernel> ForEachMatrix(OpBuilder& op, Solver solver) {
  const Shape batch = BatchOf(op.shape(0));
  const Shape a = op.shape(0).Sub(batch.rank());
  const Shape b = op.shape(solver.matrices - 1).Sub(batch.rank());
  for (int i = 0; i < std::ssize(solver.results); ++i) {
    if (solver.results[i]) {
      RETURN_IF_ERROR(CheckShape(op.output_dtype(i), batch + *solver.results[i]));
      op.Output(i, batch + *solver.results[i]);
    } else {
      ASSIGN_OR_RETURN(Value nothing, Value::Zeros(op.output_dtype(i), solver.unasked));
      op.Known(i, std::move(nothing));
    }
  }
  const double cost = 300 + static_cast<double>(a.size()) * static_cast<double>(b[1] + 10);
  op.ParallelCost(cost * static_cast<double>(batch.size()));
  return [=, s = std::move(solver), dtype = op.dtype(0), count = batch.size()](const Call& call) {
    std::atomic<int64_t> failed = count;
    call.ParallelFor(count, cost, [&](int64_t begin, int64_t end) {
      for (int64_t place = begin; place < end; ++place) {
        Problem p{call, Decompositions::For(dtype), place, ViewOf(dtype, call.in(0), a, place)};
        if (s.matrices > 1) p.b = ViewOf(dtype, call.in(1), b, place);
        const bool skipped = (a.size() == 0 || b.size() == 0) && !s.takes_empty;
        for (int i = 0; i < std::ssize(s.results); ++i) {
          if (s.results[i]) p.out[i] = ViewOf(dtype, call.out(i), *s.results[i], place);
          if (s.results[i] && skipped) ZeroElements(dtype, p.out[i].data, s.results[i]->size());
        }
        if (!skipped && !s.solve(p)) failed = place;
      }
    });
    return failed == count ? absl::OkStatus() : Invalid("matrix ", failed.load(), " ", s.complaint);
  };
}

// The size of input 0's square matrices.
absl::StatusOr<int64_t> Order(const OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 2));
  const Shape& shape = op.shape(0);
  if (RowsOf(shape) != shape.back()) return Invalid("the matrices of ", shape, " are not square");
  return shape.back();
}

// The shape of one solution.
absl::StatusOr<Shape> SolutionShape(const OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "matrix", 2));
  RETURN_IF_ERROR(op.ExpectMinRank(1, "rhs", 2));
  const Shape& a = op.shape(0);
  const Shape& b = op.shape(1);
  if (BatchOf(a) != BatchOf(b) || RowsOf(a) != RowsOf(b))
    return Invalid("matrix ", a, " and rhs ", b, " may differ only in their last size");
  return Shape{a.back(), b.back()};
}

absl::StatusOr<Kernel> Solve(OpBuilder& op) {
  ASSIGN_OR_RETURN(const int64_t n, Order(op));
  ASSIGN_OR_RETURN(const Shape x, op.input_count() > 1 ? SolutionShape(op) : Shape{n, n});
  const auto solve = [adjoint = op.Bool("adjoint")](const Problem& p) {
    return p.eigen.Solve(p.a, adjoint, p.b, p.out[0]);
  };
  return ForEachMatrix(op, {op.input_count(), {x}, solve, kSingular});
}

// Unlike the others, it broadcasts its batches.
absl::StatusOr<Kernel> SolveTriangular(OpBuilder& op) {
  RETURN_IF_ERROR(Order(op).status());
  RETURN_IF_ERROR(op.ExpectMinRank(1, "rhs", 2));
  if (BatchOf(op.shape(0)) != BatchOf(op.shape(1))) {
    ASSIGN_OR_RETURN(const Shape batch, Broadcast(BatchOf(op.shape(0)), BatchOf(op.shape(1))));
    Expansion e;
    std::vector<Expansion::Ref> inputs;
    for (const int i : {0, 1}) {
      const Shape whole = batch + op.shape(i).Sub(op.shape(i).rank() - 2);
      inputs.push_back(e.Op("BroadcastTo", {Expansion::Input(i), e.Ints(whole.dims())}));
    }
    const auto x = e.Op(op.op_name(), std::move(inputs), *op.request().attrs);
    return op.Expand(std::move(e), {x});
  }
  ASSIGN_OR_RETURN(const Shape x, SolutionShape(op));
  const auto solve = [lower = op.Bool("lower"), adjoint = op.Bool("adjoint")](const Problem& p) {
    p.eigen.SolveTriangular(p.a, lower, adjoint, p.b, p.out[0]);
    return true;
  };
  return ForEachMatrix(op, {2, {x}, solve});
}

absl::StatusOr<Kernel> SolveLeastSquares(OpBuilder& op) {
  ASSIGN_OR_RETURN(const Shape x, SolutionShape(op));
  RETURN_IF_ERROR(op.ExpectRank(2, "l2_regularizer", 0));
  const auto solve = [fast = op.Bool("fast")](const Problem& p) {
    const double regularizer = *p.call.in<double>(2);
    if (regularizer < 0) return false;
    if (fast) return p.eigen.SolveNormal(p.a, p.b, regularizer, p.out[0]);
    p.eigen.SolveLeastNorm(p.a, p.b, p.out[0]);
    return true;
  };
  return ForEachMatrix(op, {2, {x}, solve, "lacks full rank, or l2_regularizer is negative"});
}

absl::StatusOr<Kernel> Determinant(OpBuilder& op) {
  RETURN_IF_ERROR(Order(op).status());
  const auto solve = [](const Problem& p) {
    const bool plain = p.out[1].data == nullptr;
    p.eigen.Determinant(p.a, plain ? p.out[0] : MatrixView(), plain ? MatrixView() : p.out[0],
                        p.out[1]);
    return true;
  };
  return ForEachMatrix(op, {.results = std::vector(op.output_count(), std::optional(Shape())),
                            .solve = solve,
                            .takes_empty = true});
}

absl::StatusOr<Kernel> Cholesky(OpBuilder& op) {
  ASSIGN_OR_RETURN(const int64_t n, Order(op));
  const auto solve = [](const Problem& p) {
    p.eigen.Cholesky(p.a, p.out[0]);
    return true;
  };
  return ForEachMatrix(op, {1, {Shape{n, n}}, solve});
}

absl::StatusOr<Kernel> Lu(OpBuilder& op) {
  ASSIGN_OR_RETURN(const int64_t n, Order(op));
  op.Output(1, BatchOf(op.shape(0)) + Shape{n});
  const auto solve = [n, index_type = op.output_dtype(1)](const Problem& p) {
    std::vector<int64_t> permutation(n);
    const bool invertible = p.eigen.Lu(p.a, p.out[0], permutation.data());
    const IndexOutput out(index_type, p.call.out(1));
    for (int64_t i = 0; i < n; ++i) out.Set(p.place * n + i, permutation[i]);
    return invertible;
  };
  return ForEachMatrix(op, {1, {Shape{n, n}}, solve, kSingular});
}

absl::StatusOr<Kernel> Qr(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 2));
  const int64_t m = RowsOf(op.shape(0));
  const int64_t n = op.shape(0).back();
  const int64_t inner = op.Bool("full_matrices") ? m : std::min(m, n);
  const auto solve = [](const Problem& p) {
    p.eigen.Qr(p.a, p.out[0], p.out[1]);
    return true;
  };
  return ForEachMatrix(op, {1, {Shape{m, inner}, Shape{inner, n}}, solve});
}

absl::StatusOr<Kernel> Svd(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectMinRank(0, "input", 2));
  const int64_t m = RowsOf(op.shape(0));
  const int64_t n = op.shape(0).back();
  const int64_t least = std::min(m, n);
  const auto vectors = [&](int64_t size) -> std::optional<Shape> {
    if (!op.Bool("compute_uv")) return std::nullopt;
    return Shape{size, op.Bool("full_matrices") ? size : least};
  };
  const auto solve = [](const Problem& p) {
    p.eigen.Svd(p.a, p.out[0], p.out[1], p.out[2]);
    return true;
  };
  return ForEachMatrix(op, {1, {Shape{least}, vectors(m), vectors(n)}, solve});
}

absl::StatusOr<Kernel> SelfAdjointEig(OpBuilder& op) {
  ASSIGN_OR_RETURN(const int64_t n, Order(op));
  const auto vectors = op.Bool("compute_v") ? std::optional(Shape{n, n}) : std::nullopt;
  const auto solve = [](const Problem& p) {
    return p.eigen.SelfAdjointEig(p.a, p.out[0], p.out[1]);
  };
  return ForEachMatrix(op, {1, {Shape{n}, vectors}, solve, "has eigenvalues that do not converge"});
}

constexpr std::string_view kOfMatrix = "input: T -> output: T; T: float|complex";

constexpr OpDef kOps[] = {
    {"MatrixInverse", "input: T -> output: T; T: float|complex, adjoint: b = false", Solve,
     kWidenHalves},
    {"MatrixSolve", "matrix: T, rhs: T -> output: T; T: float|complex, adjoint: b = false", Solve,
     kWidenHalves},
    {"MatrixTriangularSolve",
     "matrix: T, rhs: T -> output: T; T: float|complex, lower: b = true, adjoint: b = false",
     SolveTriangular, kWidenHalves},
    {"MatrixSolveLs",
     "matrix: T, rhs: T, l2_regularizer: float64 -> output: T; T: float|complex, fast: b = true",
     SolveLeastSquares, kWidenHalves},
    {"MatrixDeterminant", kOfMatrix, Determinant, kWidenHalves},
    {"LogMatrixDeterminant", "input: T -> sign: T, log_abs_determinant: T; T: float|complex",
     Determinant, kWidenHalves},
    {"Cholesky", kOfMatrix, Cholesky, kWidenHalves},
    {"Lu",
     "input: T -> lu: T, p: output_idx_type; T: float|complex, output_idx_type: index = int32", Lu,
     kWidenHalves},
    {"Qr", "input: T -> q: T, r: T; T: float|complex, full_matrices: b = false", Qr, kWidenHalves},
    {"Svd",
     "input: T -> s: T, u: T, v: T; T: float|complex, compute_uv: b = true, "
     "full_matrices: b = false",
     Svd, kWidenHalves},
    {"SelfAdjointEigV2", "input: T -> e: T, v: T; T: float|complex, compute_v: b = true",
     SelfAdjointEig, kWidenHalves},
};

}  // namespace

OpTable DecompositionOps() { return kOps; }

}  // namespace runnel::internal

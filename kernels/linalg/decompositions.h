// Eigen's decompositions of one matrix. They compute in float64 or complex128 whatever the
// operands' type, so that each is compiled twice and not four times.

#ifndef RUNNEL_KERNELS_LINALG_DECOMPOSITIONS_H_
#define RUNNEL_KERNELS_LINALG_DECOMPOSITIONS_H_

#include <cstdint>

#include "runnel/dtype.h"

namespace runnel::internal {

// Row-major elements of float32, float64, complex64 or complex128. A vector is one column.
struct MatrixView {
  DType dtype = DType::kInvalid;
  void* data = nullptr;  // Null for a result that is not wanted.
  int64_t rows = 0;
  int64_t columns = 0;
};

// The operands of a call have one type and fitting sizes, and `a` is not empty.
class Decompositions {
 public:
  using View = const MatrixView&;

  static const Decompositions& For(DType dtype);

  virtual ~Decompositions() = default;

  // Each of these is false if `a` is singular. An absent `b` is the identity.
  virtual bool Solve(View a, bool adjoint, View b, View x) const = 0;
  virtual bool Lu(View a, View lu, int64_t* permutation) const = 0;

  virtual void SolveTriangular(View a, bool lower, bool adjoint, View b, View x) const = 0;

  // Least squares by the normal equations. False if those are not positive definite.
  virtual bool SolveNormal(View a, View b, double regularizer, View x) const = 0;
  // The least-squares solution of least norm.
  virtual void SolveLeastNorm(View a, View b, View x) const = 0;

  virtual void Determinant(View a, View value, View sign, View log_magnitude) const = 0;

  // Reads the lower triangle. The factor is NaN unless `a` is positive definite.
  virtual void Cholesky(View a, View factor) const = 0;

  // The results' sizes say whether they are full or thin.
  virtual void Qr(View a, View q, View r) const = 0;
  virtual void Svd(View a, View s, View u, View v) const = 0;

  // Reads the lower triangle. False if the iteration does not converge.
  virtual bool SelfAdjointEig(View a, View values, View vectors) const = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_LINALG_DECOMPOSITIONS_H_

#include "kernels/linalg/decompositions.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <type_traits>

#define EIGEN_NO_DEBUG
#define EIGEN_NO_IO
#include "Eigen/Cholesky"
#include "Eigen/Eigenvalues"
#include "Eigen/LU"
#include "Eigen/QR"
#include "Eigen/SVD"

namespace runnel::internal {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// `Narrow` is the single-precision counterpart of T.
template <class T, class Narrow>
class EigenDecompositions final : public Decompositions {
 public:
  bool Solve(View a, bool adjoint, View b, View x) const override {
    const Eigen::PartialPivLU<Matrix> lu(Load(a, adjoint));
    if (!Invertible(lu)) return false;
    const Matrix right = b.data != nullptr ? Load(b) : Matrix(Matrix::Identity(x.rows, x.columns));
    Store(lu.solve(right), x);
    return true;
  }

  bool Lu(View a, View factors, int64_t* permutation) const override {
    const Eigen::PartialPivLU<Matrix> lu(Load(a));
    Store(lu.matrixLU(), factors);
    for (int64_t i = 0; i < a.rows; ++i) permutation[lu.permutationP().indices()[i]] = i;
    return Invertible(lu);
  }

  void SolveTriangular(View a, bool lower, bool adjoint, View b, View x) const override {
    const Matrix triangle = Load(a, adjoint);
    Matrix solution = Load(b);
    if (lower != adjoint) {
      triangle.template triangularView<Eigen::Lower>().solveInPlace(solution);
    } else {
      triangle.template triangularView<Eigen::Upper>().solveInPlace(solution);
    }
    Store(solution, x);
  }

  bool SolveNormal(View a, View b, double regularizer, View x) const override {
    const Matrix plain = Load(a);
    const Matrix adjoint = Load(a, /*adjoint=*/true);
    const bool tall = a.rows >= a.columns;
    Matrix gram = tall ? Product(adjoint, plain) : Product(plain, adjoint);
    gram.diagonal().array() += regularizer;
    const Eigen::LLT<Matrix> llt(gram);
    if (llt.info() != Eigen::Success) return false;
    Matrix solution = tall ? Product(adjoint, Load(b)) : Load(b);
    llt.solveInPlace(solution);
    Store(tall ? solution : Product(adjoint, solution), x);
    return true;
  }

  void SolveLeastNorm(View a, View b, View x) const override {
    const Singular svd = Decompose(a, Eigen::ComputeThinU | Eigen::ComputeThinV);
    if (svd.info() != Eigen::Success) return Fill(kNan, x);
    const double epsilon = IsNarrow(a) ? std::numeric_limits<float>::epsilon()
                                       : std::numeric_limits<double>::epsilon();
    const auto& s = svd.singularValues();
    const double negligible = s[0] * epsilon * static_cast<double>(s.size());
    Matrix scaled = Product(svd.matrixU().adjoint(), Load(b));
    for (int64_t i = 0; i < s.size(); ++i) scaled.row(i) *= s[i] > negligible ? 1 / s[i] : 0;
    Store(Product(svd.matrixV(), scaled), x);
  }

  void Determinant(View a, View value, View sign, View log_magnitude) const override {
    T phase = 1;
    double logarithm = 0;
    if (a.rows > 0) {
      const Eigen::PartialPivLU<Matrix> lu(Load(a));
      phase = static_cast<double>(lu.permutationP().determinant());
      for (int64_t i = 0; i < a.rows; ++i) {
        const T pivot = lu.matrixLU()(i, i);
        logarithm += std::log(std::abs(pivot));
        phase *= pivot / std::abs(pivot);
      }
    }
    if (!std::isfinite(logarithm)) {
      phase = 0;
      logarithm = std::numeric_limits<double>::infinity() * (logarithm > 0 ? 1 : -1);
    }
    Fill(phase * std::exp(logarithm), value);
    Fill(phase, sign);
    Fill(logarithm, log_magnitude);
  }

  void Cholesky(View a, View factor) const override {
    const Eigen::LLT<Matrix> llt(Load(a));
    Matrix lower = llt.matrixLLT();
    if (llt.info() != Eigen::Success) lower.setConstant(kNan);
    for (int64_t j = 1; j < a.columns; ++j) lower.col(j).head(j).setZero();
    Store(lower, factor);
  }

  void Qr(View a, View q, View r) const override {
    const Eigen::HouseholderQR<Matrix> qr(Load(a));
    Matrix basis = Matrix::Identity(q.rows, q.columns);
    qr.householderQ().applyThisOnTheLeft(basis);
    Store(basis, q);
    Matrix upper = qr.matrixQR();
    for (int64_t i = 1; i < a.rows; ++i) upper.row(i).head(std::min(i, a.columns)).setZero();
    Store(upper, r);
  }

  void Svd(View a, View s, View u, View v) const override {
    constexpr int kThin = Eigen::ComputeThinU | Eigen::ComputeThinV;
    constexpr int kFull = Eigen::ComputeFullU | Eigen::ComputeFullV;
    const bool vectors = u.data != nullptr;
    const Singular svd = Decompose(a, !vectors ? 0 : u.columns == v.columns ? kThin : kFull);
    if (svd.info() != Eigen::Success) {
      for (View result : {s, u, v}) Fill(kNan, result);
      return;
    }
    Store(svd.singularValues().template cast<T>(), s);
    if (!vectors) return;
    Store(svd.matrixU(), u);
    Store(svd.matrixV(), v);
  }

  bool SelfAdjointEig(View a, View values, View vectors) const override {
    const bool wanted = vectors.data != nullptr;
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(
        Load(a), wanted ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    if (solver.info() != Eigen::Success) return false;
    Store(solver.eigenvalues().template cast<T>(), values);
    if (wanted) Store(solver.eigenvectors(), vectors);
    return true;
  }

 private:
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
  // Divide and conquer is much faster for large matrices, and as much code again as all the rest.
  using Singular = std::conditional_t<std::is_same_v<T, double>, Eigen::BDCSVD<Matrix>,
                                      Eigen::JacobiSVD<Matrix>>;

  static bool IsNarrow(View m) { return m.dtype == kDTypeOf<Narrow>; }

  static Matrix Load(View from, bool adjoint = false) {
    Matrix to(adjoint ? from.columns : from.rows, adjoint ? from.rows : from.columns);
    for (int64_t i = 0, at = 0; i < from.rows; ++i) {
      for (int64_t j = 0; j < from.columns; ++j, ++at) {
        const T x = IsNarrow(from) ? T(static_cast<const Narrow*>(from.data)[at])
                                   : static_cast<const T*>(from.data)[at];
        (adjoint ? to(j, i) : to(i, j)) = adjoint ? Eigen::numext::conj(x) : x;
      }
    }
    return to;
  }

  static void Put(T x, View to, int64_t at) {
    if (IsNarrow(to)) {
      static_cast<Narrow*>(to.data)[at] = static_cast<Narrow>(x);
    } else {
      static_cast<T*>(to.data)[at] = x;
    }
  }

  // As much of the top left of `from` as fits.
  static void Store(const Matrix& from, View to) {
    for (int64_t i = 0; i < to.rows; ++i) {
      for (int64_t j = 0; j < to.columns; ++j) Put(from(i, j), to, i * to.columns + j);
    }
  }

  static void Fill(T x, View to) {
    for (int64_t i = 0; to.data != nullptr && i < to.rows * to.columns; ++i) Put(x, to, i);
  }

  static Matrix Product(const Matrix& a, const Matrix& b) { return a * b; }

  static bool Invertible(const Eigen::PartialPivLU<Matrix>& lu) {
    for (int64_t i = 0; i < lu.rows(); ++i) {
      if (lu.matrixLU()(i, i) == T{0}) return false;
    }
    return true;
  }

  // Eigen would rather have the options as a template argument, at one instantiation for each.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  static Singular Decompose(View a, int options) { return Singular(Load(a), options); }
#pragma GCC diagnostic pop
};

}  // namespace

const Decompositions& Decompositions::For(DType dtype) {
  // Never destroyed, since a Session may still be running while the process exits.
  static const Decompositions* const real = new EigenDecompositions<double, float>;
  static const Decompositions* const complex =
      new EigenDecompositions<std::complex<double>, std::complex<float>>;
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 ? *real : *complex;
}

}  // namespace runnel::internal

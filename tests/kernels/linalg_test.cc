// The errors and quirks of kernels/linalg. tests/oracle checks the ordinary results.

#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

TEST(MatrixInverse, NamesTheMatrixThatIsSingular) {
  EXPECT_THAT(Op("MatrixInverse").Run(Floats({2, 2, 2}, {1, 0, 0, 1, 1, 2, 2, 4})),
              FailsWith(HasSubstr("matrix 1 is not invertible")));
}

TEST(Cholesky, GivesNanUnlessPositiveDefinite) {
  EXPECT_TRUE(std::isnan(Op("Cholesky").Run(Floats({1, 1}, {-1}))[0].values<float>()[0]));
}

TEST(MatrixSolve, RefusesARightSideOfAnotherHeight) {
  EXPECT_THAT(Op("MatrixSolve").Run(Ones({2, 2}), Ones({3, 1})), FailsWith(HasSubstr("[3,1]")));
}

TEST(MatrixSolveLs, GivesTheShortestOfManySolutions) {
  EXPECT_THAT(
      Op("MatrixSolveLs", {{"fast", false}}).Run(Ones({2, 2}), Floats({2, 1}, {2, 2}), Scalar(0.0)),
      IsNear(Ones({2, 1})));
}

}  // namespace
}  // namespace runnel::testing

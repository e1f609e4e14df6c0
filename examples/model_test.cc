// Tests a model of your own with the harness:
//
//   ./bazelw test //examples:model_test

#include <runnel/testing.h>

namespace {

using namespace runnel::testing;
using ::testing::HasSubstr;

class Digits : public ::testing::Test {
 protected:
  const runnel::Session model_ = runnel::Session::Load("examples/digits/model");
};

// Both files were written by numpy.save() in train.py.
TEST_F(Digits, GivesTensorFlowsScores) {
  EXPECT_THAT(TryRun(model_, {{"pixels", LoadNpy("examples/digits/pixels.npy")}}),
              IsNear(LoadNpy("examples/digits/scores.npy"), {.rtol = 1e-4, .atol = 1e-6}));
}

TEST_F(Digits, RefusesAnImageOfAnotherSize) {
  EXPECT_THAT(TryRun(model_, {{"pixels", Ones({1, 784})}}), FailsWith(HasSubstr("[1,784]")));
}

}  // namespace

// An answer does not depend on whether oneDNN computes it. The expected ones are TensorFlow's.

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

constexpr int64_t kChannels = 16;

// A tensor of `shape` in which all channels of a pixel are the same, and `pixels` repeat.
Tensor Image(const Sizes& shape, const std::vector<float>& pixels) {
  Tensor image(DType::kFloat32, shape);
  size_t i = 0;
  for (float& value : image.mutable_values<float>())
    value = pixels[i++ / kChannels % pixels.size()];
  return image;
}

class WithOneDnn : public ::testing::TestWithParam<bool> {
 protected:
  static Outcome Answer(const Graph& g, const Tensor& x) {
    return TryRun(g.Load({.threads = 2, .one_dnn = GetParam()}), {{"x", x}}, {"y"});
  }
};
INSTANTIATE_TEST_SUITE_P(OffAndOn, WithOneDnn, ::testing::Bool());

TEST_P(WithOneDnn, AFusedClampKeepsNan) {
  struct Case {
    std::string op;
    std::vector<Graph::Source> inputs;
    std::vector<float> expected;
  };
  const std::vector<Case> cases = {
      {"Relu", {"product"}, {NAN, 0, 16, 4, INFINITY}},
      {"Relu6", {"product"}, {NAN, 0, 6, 4, 6}},
      {"Minimum", {"product", Scalar(5.0F)}, {NAN, -16, 5, 4, 5}},
      {"Maximum", {"product", Scalar(5.0F)}, {NAN, 5, 16, 5, INFINITY}},
  };
  for (const bool convolves : {false, true}) {
    const Sizes shape = convolves ? Sizes{1, 25, 23, kChannels} : Sizes{575, kChannels};
    for (const auto& [op, inputs, expected] : cases) {
      Graph g;
      if (convolves) {
        g.Node("product", "Conv2D", {g.Input("x"), Ones({1, 1, kChannels, kChannels})},
               {{"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
      } else {
        g.Node("product", "MatMul", {g.Input("x"), Ones({kChannels, kChannels})});
      }
      g.Node("y", op, inputs);
      EXPECT_THAT(Answer(g, Image(shape, {NAN, -1, 1, 0.25, INFINITY})), Is(Image(shape, expected)))
          << op << convolves;
    }
  }
}

TEST_P(WithOneDnn, MaxPoolSkipsNan) {
  Graph g;
  g.Node("y", "MaxPool", {g.Input("x")},
         {{"ksize", {1, 1, 2, 1}}, {"strides", {1, 1, 2, 1}}, {"padding", "VALID"}});
  EXPECT_THAT(Answer(g, Image({1, 1, 6, kChannels}, {NAN, 1, 2, NAN, NAN, NAN})),
              Is(Image({1, 1, 3, kChannels}, {1, 2, -FLT_MAX})));
}

}  // namespace
}  // namespace runnel::testing

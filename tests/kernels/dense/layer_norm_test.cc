#include "tests/kernels/dense/internal_op.h"

namespace runnel::internal {
namespace {

using testing::As;
using testing::IsNear;
using testing::Random;
using testing::Scalar;

TEST(LayerNorm, UncenteredIsAnRmsNorm) {
  for (const int64_t columns : {1, 7, 16, 100, 515}) {
    const Tensor x = testing::Op("Exp").Run(Random({5, columns}, 1))[0];
    const Tensor scale = Random({columns}, 2);
    const Tensor shift = Random({columns}, 3);
    testing::Graph g;
    const auto wide = [](const Tensor& t) { return As(DType::kFloat64, t); };
    const auto mean = g.Op("Mean", {g.Op("Square", {wide(x)}), Scalar(1)}, {{"keep_dims", true}});
    const auto factor = g.Op("Rsqrt", {g.Op("AddV2", {mean, wide(Scalar(0.25F))})});
    const auto y =
        g.Op("AddV2", {g.Op("Mul", {g.Op("Mul", {wide(x), factor}), wide(scale)}), wide(shift)});
    const absl::StatusOr<Value> result = RunInternalOp(
        "_LayerNorm", {ToValue(x), ToValue(scale), ToValue(shift)},
        {{"epsilon", 0.25F}, {"centered", false}, {"shape", PartialShape(Shape{5, columns})}});
    ASSERT_TRUE(result.ok()) << result.status();
    EXPECT_THAT(ToTensor(*result), IsNear(As(DType::kFloat32, g.Run({}, {y})[0]), {1e-6, 1e-6}));
  }
}

}  // namespace

}  // namespace runnel::internal

// The errors and quirks of kernels/sparse. tests/oracle checks the ordinary results.

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

TEST(RaggedTensorToVariant, RefusesSplitsThatPassTheValues) {
  Graph g;
  const auto rows = g.Op("RaggedTensorToVariant", {Ints({0, 3}), Ones({2})},
                         {{"RAGGED_RANK", 1}, {"batched_input", true}});
  const auto again =
      g.Op("RaggedTensorFromVariant", {rows},
           {{"input_ragged_rank", 0}, {"output_ragged_rank", 1}, {"Tvalues", DType::kFloat32}});
  EXPECT_THAT(TryRun(g.Load(), {}, {again}), FailsWith(HasSubstr("rise from 0 to 2")));
}

TEST(RaggedBincount, RefusesSplitsThatMissAValue) {
  EXPECT_THAT(
      Op("RaggedBincount").Run(Of<int64_t>({2}, {0, 1}), Ints({0, 1}), Scalar(2), Ones({0})),
      FailsWith(HasSubstr("from 0 to 2")));
}

}  // namespace
}  // namespace runnel::testing

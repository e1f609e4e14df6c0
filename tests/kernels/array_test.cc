// The errors and quirks of kernels/array. tests/oracle checks the ordinary results.

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(Reshape, NamesBothShapes) {
  EXPECT_THAT(Op("Reshape").Run(Ones({2, 3}), Ints({4, -1})),
              FailsWith(AllOf(HasSubstr("[2,3]"), HasSubstr("[4,?]"))));
}

TEST(GatherV2, RefusesAnIndexPastTheEnd) {
  EXPECT_THAT(Op("GatherV2").Run(Ones({4, 2}), Ints({4}), Scalar(0)),
              FailsWith(HasSubstr("index 4")));
}

TEST(GatherNd, NamesATupleThatMisses) {
  EXPECT_THAT(Op("GatherNd").Run(Ones({2, 2}), Ints({1, 2}, {1, 2})),
              FailsWith(HasSubstr("[1,2]")));
}

TEST(StridedSlice, FollowsAnIndexThatChangesBetweenRuns) {
  Graph g;
  const std::string i = g.Input("i", DType::kInt32);
  const std::string row =
      g.Op("StridedSlice", {Iota({3, 2}), i, i, Ints({1})}, {{"shrink_axis_mask", 1}});
  const Session session = g.Load();
  EXPECT_THAT(TryRun(session, {{i, Ints({1})}}, {row}), Is(Floats({2, 3})));
  EXPECT_THAT(TryRun(session, {{i, Ints({-1})}}, {row}), Is(Floats({4, 5})));
  EXPECT_THAT(TryRun(session, {{i, Ints({3})}}, {row}), FailsWith(HasSubstr("index 3")));
}

TEST(StridedSlice, TakesExtremeBoundsAndStrides) {
  EXPECT_THAT(
      Op("StridedSlice").Run(Iota({4}), Longs({INT64_MAX}), Longs({INT64_MIN}), Longs({INT64_MIN})),
      Is(Floats({3})));
}

TEST(XlaDynamicSlice, ClampsExtremeStarts) {
  EXPECT_THAT(Op("XlaDynamicSlice").Run(Iota({3, 3}), Longs({INT64_MAX, INT64_MIN}), Longs({1, 2})),
              Is(Floats({1, 2}, {6, 7})));
}

TEST(XlaDynamicUpdateSlice, RefusesAnUpdateThatIsLarger) {
  EXPECT_THAT(Op("XlaDynamicUpdateSlice").Run(Ones({2}), Ones({3}), Ints({0})),
              FailsWith(HasSubstr("[3] does not fit [2]")));
}

TEST(XlaDynamicUpdateSlice, LeavesATensorThatIsStillRead) {
  Graph g;
  const std::string x = g.Input("x", DType::kFloat32);
  const std::string first = g.Op("XlaDynamicUpdateSlice", {x, Floats({7}), Ints({0})});
  const std::string second = g.Op("XlaDynamicUpdateSlice", {first, Floats({8}), Ints({1})});
  const std::string both = g.Op("ConcatV2", {x, first, second, Scalar(0)});
  EXPECT_THAT(TryRun(g.Load(), {{x, Iota({2})}}, {both}), Is(Floats({0, 1, 7, 1, 7, 8})));
}

TEST(XlaDynamicUpdateSlice, TakesAnUpdateFromTheTensorItself) {
  Graph g;
  const std::string x = g.Input("x", DType::kFloat32);
  const std::string owned = g.Op("XlaDynamicUpdateSlice", {x, Floats({7}), Ints({0})});
  const std::string head = g.Op("Slice", {owned, Ints({0}), Ints({5})});
  const std::string shifted = g.Op("XlaDynamicUpdateSlice", {owned, head, Ints({1})});
  EXPECT_THAT(TryRun(g.Load(), {{x, Iota({6})}}, {shifted}), Is(Floats({7, 7, 1, 2, 3, 4})));
}

TEST(Transpose, CoversPartialTiles) {
  constexpr int kRows = 67;
  constexpr int kColumns = 133;
  Tensor expected(DType::kFloat32, {kColumns, kRows});
  for (int i = 0; float& x : expected.mutable_values<float>()) {
    const int source = i % kRows * kColumns + i / kRows;
    x = static_cast<float>(source);
    ++i;
  }
  EXPECT_THAT(Op("Transpose").Run(Iota({kRows, kColumns}), Ints({1, 0})), Is(expected));
}

TEST(Tile, RefusesASizeThatOverflows) {
  EXPECT_THAT(Op("Tile").Run(Ones({4}), Longs({int64_t{1} << 62})),
              FailsWith(ErrorCode::kResourceExhausted));
}

TEST(RaggedTensorToTensor, TakesOnlyMinusOneForAnUnknownShape) {
  const Op dense("RaggedTensorToTensor",
                 {{"row_partition_types", Attribute::List({"ROW_SPLITS"})}});
  const auto run = [&](int shape) {
    return dense.Run(Scalar(shape), Floats({1, 2, 3}), Scalar(0.0F), Longs({0, 2, 3}));
  };
  EXPECT_THAT(run(-1), Is(Floats({2, 2}, {1, 2, 3, 0})));
  EXPECT_THAT(run(-9), FailsWith(HasSubstr("must be -1")));
}

TEST(DynamicStitch, KeepsTheLastWriteAndZeroesGaps) {
  EXPECT_THAT(
      Op("DynamicStitch", {{"N", 2}}).Run(Ints({0, 2}), Ints({2}), Floats({1, 2}), Floats({3})),
      Is(Floats({1, 0, 3})));
}

TEST(Empty, NeverShowsOldMemory) {
  EXPECT_THAT(Op("Empty", {{"dtype", DType::kFloat32}}).Run(Ints({2})), Is(Floats({0, 0})));
}

TEST(DeepCopy, GivesItsInput) { EXPECT_THAT(Op("DeepCopy").Run(Ints({1, 2})), Is(Ints({1, 2}))); }

TEST(ParallelConcat, JoinsSingleRows) {
  Op join("ParallelConcat", {{"shape", Attribute::Shape({2})}});
  EXPECT_THAT(join.Run(Ints({1}), Ints({2})), Is(Ints({1, 2})));
  EXPECT_THAT(join.Run(Ints({1, 2})), FailsWith(HasSubstr("first size of 1")));
}

}  // namespace
}  // namespace runnel::testing

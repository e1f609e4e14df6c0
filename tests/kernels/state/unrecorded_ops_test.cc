// The ops whose answers TensorFlow cannot record for tests/oracle: it no longer runs or exports
// them, or they need a feed, a file or a terminal. The expected values follow from their
// definitions.

#include <filesystem>
#include <string>

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

TEST(HostConst, IsAConstant) {
  EXPECT_THAT(Op("HostConst", {{"dtype", DType::kInt32}, {"value", Ints({4, 5})}}).Run(),
              Is(Ints({4, 5})));
}

TEST(Placeholders, MustBeFed) {
  for (const char* op : {"Placeholder", "PlaceholderV2"}) {
    Graph g;
    g.Node("x", op, {}, {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({2})}});
    const auto y = g.Op("Neg", {"x"});
    EXPECT_THAT(g.Run({{"x", Floats({1, 2})}}, {y}), Is(Floats({-1, -2})));
    EXPECT_THAT(g.Run({}, {y}), FailsWith(HasSubstr("feed it")));
  }
}

TEST(Print, PassesItsInputOnAndPrintsNothing) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  const Outcome first = Op("Print", {{"message", "seen"}}).Run(Floats({1, 2}), Scalar("also"));
  const Outcome second = Op("PrintV2").Outputs(0).Run(Scalar("seen"));
  EXPECT_EQ(::testing::internal::GetCapturedStderr() + ::testing::internal::GetCapturedStdout(),
            "");
  EXPECT_THAT(first, Is(Floats({1, 2})));
  EXPECT_THAT(second, Succeeds());
}

TEST(MergeV2Checkpoints, LetsAModelMoveNoFile) {
  const std::filesystem::path folder = ScratchCopy("shards", "tests/fixtures/checkpoint");
  EXPECT_THAT(Op("MergeV2Checkpoints")
                  .Outputs(0)
                  .Run(Strings({(folder / "model").string()}), Scalar((folder / "all").string())),
              Succeeds());
  EXPECT_TRUE(std::filesystem::exists(folder / "model.index"));
  EXPECT_FALSE(std::filesystem::exists(folder / "all.index"));
}

const Attributes kStringToLong = {{"key_dtype", DType::kString}, {"value_dtype", DType::kInt64}};

TEST(MutableDenseHashTable, FindsTheLastValueInserted) {
  Graph g;
  const auto table = g.Op("MutableDenseHashTable", {Scalar("<empty>")}, kStringToLong);
  const auto insert =
      "^" + g.Op("LookupTableInsert", {table, Strings({"a", "b", "a"}), Longs({1, 2, 3})});
  EXPECT_THAT(g.Run({}, {g.Op("LookupTableFind",
                              {table, Strings({"b", "c", "a"}), Longs({}, {-1}), insert}),
                         g.Op("LookupTableSize", {table, insert})}),
              Yields({Longs({2, -1, 3}), Longs({}, {2})}));
}

TEST(InitializeTableFromTextFile, NumbersTheLines) {
  Graph g;
  const auto table = g.Op("HashTable", {}, kStringToLong);
  const auto init = g.Op("InitializeTableFromTextFile", {table, g.Input("path", DType::kString)},
                         {{"key_index", -2}, {"value_index", -1}});
  const auto found =
      g.Op("LookupTableFind", {table, Strings({"c", "z", "a"}), Longs({}, {-1}), "^" + init});
  EXPECT_THAT(g.Run({{"path", Scalar(ScratchFile("words.txt", "a\nb\nc\n").string())}}, {found}),
              Is(Longs({2, -1, 0})));
}

}  // namespace
}  // namespace runnel::testing

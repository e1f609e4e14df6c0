#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

const std::filesystem::path kSavedV1 = "tests/fixtures/saved_v1";
const std::filesystem::path kSavedV2 = "tests/fixtures/saved_v2";

TEST(Save, WritesASavedModelWithItsAssetsAndPartitions) {
  const Session session = Session::Load(kSavedV1);
  session.Run({{"weights/part_1/PartitionedInitializer/Slice", Floats({7})}}, {},
              {"weights/part_1/Assign"});
  for (int i = 0; i < 2; ++i) session.Save(ScratchPath("copy"));
  EXPECT_THAT(TryRun(Session::Load(ScratchPath("copy")), {{"words", Strings({"blue", "green"})}}),
              Is(Floats({7, 11})));
  EXPECT_TRUE(exists(ScratchPath("copy/variables/variables.data-00000-of-00001")));
}

TEST(Save, KeepsTablesAndMayReplaceTheFolderThatWasLoaded) {
  const std::filesystem::path folder = ScratchCopy("model", kSavedV2);
  const Session session = Session::Load(folder);
  const Session::Feeds feeds = {{session.signature().inputs[0].name, Strings({"apple", "pear"})}};
  const std::vector<Tensor> expected = session.Run(feeds);
  session.Save(folder);
  EXPECT_THAT(TryRun(Session::Load(folder), feeds), Yields({expected.begin(), expected.end()}));
}

TEST(Save, SaysThatTheModelsFolderHasGone) {
  const std::filesystem::path folder = ScratchCopy("model", kSavedV2);
  const Session session = Session::Load(folder);
  std::filesystem::remove_all(folder);
  EXPECT_THAT(Try([&] { session.Save(ScratchPath("copy")); }),
              FailsWith(ErrorCode::kNotFound, HasSubstr("needs the model's own file")));
}

TEST(Save, LeavesAnotherModelAlone) {
  const std::filesystem::path folder = ScratchCopy("model", kSavedV2);
  EXPECT_THAT(Try([&] { Session::Load(kSavedV1).Save(folder); }),
              FailsWith(HasSubstr("another model")));
  EXPECT_EQ(Contents(folder / "variables/variables.index"),
            Contents(kSavedV2 / "variables/variables.index"));
}

Graph Words(const Sizes& shape) {
  Graph g;
  g.Node("words", "VarHandleOp", {},
         {{"dtype", DType::kString}, {"shape", Attribute::Shape(shape)}});
  g.Node("set", "AssignVariableOp", {"words", g.Input("x", DType::kString)});
  g.Node("get", "ReadVariableOp", {"words"}, {{"dtype", DType::kString}});
  return g;
}

TEST(Save, WritesAGraphsVariablesByName) {
  const Session session = Words({2}).Load();
  EXPECT_THAT(Try([&] { session.Save(ScratchPath("saved")); }),
              FailsWith(HasSubstr("has no value")));
  const Tensor words = Strings({"", std::string(200, 'x')});
  session.Run({{"x", words}}, {}, {"set"});
  session.Save(ScratchPath("saved"));
  for (const char* path : {"saved", "saved/model.ckpt", "saved/model.ckpt.index"}) {
    const Session fresh = Words({2}).Load();
    fresh.Restore(ScratchPath(path));
    EXPECT_THAT(TryRun(fresh, {}, {"get"}), Is(words));
  }
  EXPECT_THAT(Try([&] { Words({3}).Load().Restore(ScratchPath("saved")); }),
              FailsWith(HasSubstr("[3]")));
  EXPECT_THAT(Try([&] { session.Restore(ScratchPath("none")); }), FailsWith(ErrorCode::kNotFound));
}

TEST(Restore, IsSeenByACallThatHadFoldedTheOldValues) {
  const Session session = Words({1}).Load();
  session.Run({{"x", Strings({"saved"})}}, {}, {"set"});
  session.Save(ScratchPath("saved"));
  session.Run({{"x", Strings({"later"})}}, {}, {"set"});
  EXPECT_THAT(TryRun(session, {}, {"get"}), Is(Strings({"later"})));
  session.Restore(ScratchPath("saved"));
  EXPECT_THAT(TryRun(session, {}, {"get"}), Is(Strings({"saved"})));
}

TEST(SaveV2, WritesNothingForAModel) {
  Graph g;
  const auto save = g.Op(
      "SaveV2", {Scalar(ScratchPath("out").string()), Strings({"a"}), Strings({""}), Ones({1})});
  EXPECT_THAT(g.Run({}, {}, {save}), FailsWith(ErrorCode::kPermissionDenied));
  EXPECT_TRUE(is_empty(ScratchPath("out").parent_path()));
}

}  // namespace
}  // namespace runnel::testing

// Object graphs, one-file checkpoints, and files that other exporters write.

#include <algorithm>
#include <filesystem>
#include <string>

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// See tools/make_fixtures.py for what these hold.
constexpr char kFunctions[] = "tests/fixtures/objects/functions";
constexpr char kOneFile[] = "tests/fixtures/one_file";

auto Named(const std::string& name) { return Field(&Signature::name, name); }

Outcome Call(const Session& session, const std::string& function,
             const Session::Feeds& feeds = {}) {
  Outcome outcome;
  CallSpec spec{.signature = function};
  std::vector<Tensor> inputs;
  for (const auto& [name, tensor] : feeds) {
    spec.feeds.push_back(name);
    inputs.push_back(tensor);
  }
  outcome.error = Try([&] { session.Prepare(spec).Run(inputs, outcome.outputs); }).error;
  return outcome;
}

TEST(ObjectGraph, CallIsTheDefaultWithNoSignature) {
  EXPECT_THAT(TryRun(Session::Load(kFunctions), {{"x", Floats({1, 2})}}, {"output_0"}),
              Is(Floats({2, 4})));
}

TEST(ObjectGraph, AFunctionFindsItsTablesAndConstantsAndIsNotTheTrainingTrace) {
  const Session session = Session::Load(kFunctions);
  const Session::Feeds feeds = {{"features.x", Floats({1})}, {"features.word", Scalar("b")}};
  EXPECT_THAT(Call(session, "head.predict", feeds), Yields({Scalar(2), Floats({5})}));
  EXPECT_THAT(Call(session, "head.predict.trace_0", feeds), Yields({Scalar(2), Floats({-5})}));
}

TEST(ObjectGraph, ARaggedArgumentIsFedAsItsParts) {
  EXPECT_THAT(Call(Session::Load(kFunctions), "rows",
                   {{"r.0", Floats({1, 2, 4})}, {"r.1", Longs({0, 2, 3})}}),
              Is(Floats({3, 4})));
}

TEST(ObjectGraph, FunctionsShareVariablesThatASaveKeeps) {
  const Session session = Session::Load(kFunctions);
  EXPECT_THAT(Call(session, "tick"), Is(Scalar(1.0F)));
  session.Save(ScratchPath("saved"));
  EXPECT_THAT(TryRun(Session::Load(ScratchPath("saved")), {{"x", Floats({1})}}),
              Yields({Floats({2}), Scalar(1.0F)}));
}

TEST(ObjectGraph, RestoresAndSavesWhatTheSaverMisses) {
  for (const std::string name : {"keras", "no_saver"}) {
    SCOPED_TRACE(name);
    const Session::Feeds feeds = {{"x", Floats({1, 2}, {2, 3})}};
    const Session session = Session::Load("tests/fixtures/objects/" + name);
    EXPECT_THAT(TryRun(session, feeds), Is(Floats({1, 1}, {6})));
    EXPECT_THAT(Call(session, "tick"), Succeeds());
    session.Save(ScratchPath(name));
    EXPECT_THAT(TryRun(Session::Load(ScratchPath(name)), feeds), Is(Floats({1, 1}, {7})));
    session.Restore("tests/fixtures/objects/" + name);
    EXPECT_THAT(TryRun(session, feeds), Is(Floats({1, 1}, {6})));
  }
}

TEST(ObjectGraph, IsListedWithoutTheSaversNodes) {
  const ModelInfo info = Session::Load(kFunctions).Inspect();
  EXPECT_THAT(info.functions, ElementsAre(Named("__call__"), Named("rows"), Named("tick"),
                                          Named("head.predict"), Named("head.predict.trace_0")));
  EXPECT_THAT(info.signatures, ElementsAre(Field(&Signature::inputs, IsEmpty())));
  EXPECT_THAT(info.obstacles, IsEmpty());
}

TEST(ObjectGraph, AMissingFeedIsNamedByItsKey) {
  EXPECT_THAT(Call(Session::Load(kFunctions), "head.predict", {{"features.x", Floats({1})}}),
              FailsWith(HasSubstr("input \"features.word\"")));
}

TEST(InspectFile, NeedsNoWeights) {
  fs::remove_all(ScratchCopy("model", "tests/fixtures/objects/keras") / "variables");
  const ModelInfo info = Session::InspectFile(ScratchPath("model"));
  EXPECT_THAT(info.signatures, ElementsAre(Named("serving_default")));
  EXPECT_THAT(info.obstacles.at("serving_default"), HasSubstr("variables"));
}

TEST(Inspect, NamesTheAddOnThatASignatureLacks) {
  Graph g;
  g.Op("CaseFoldUTF8", {g.Input("x", DType::kString)});
  EXPECT_THAT(g.Load().Inspect().obstacles.at(""),
              AllOf(HasSubstr("CaseFoldUTF8 is from TensorFlow Text"), HasSubstr("custom op")));
}

TEST(OneFileCheckpoint, IsRestoredBesideItsMetaGraphAndCanBeSavedAgain) {
  for (const std::string name : {"whole.ckpt.meta", "parts.meta"}) {
    const Session session = Session::Load(fs::path(kOneFile) / name);
    const auto holds_them = Yields({Floats({10, 11, 12}), Scalar("text")});
    EXPECT_THAT(TryRun(session, {}, {"all", "word"}), holds_them) << name;
    session.Save(ScratchPath(name));
    session.Restore(ScratchPath(name));
    EXPECT_THAT(TryRun(session, {}, {"all", "word"}), holds_them) << name;
  }
}

TEST(OneFileCheckpoint, IsNotPassedOverWhenItIsNotWhole) {
  const fs::path folder = ScratchCopy("copy", kOneFile);
  fs::resize_file(folder / "whole.ckpt", 100);
  fs::remove(folder / "parts-00001-of-00002");
  EXPECT_THAT(Try([&] { Session::Load(folder / "whole.ckpt.meta"); }),
              FailsWith(HasSubstr("truncated")));
  EXPECT_THAT(Try([&] { Session::Load(folder / "parts.meta"); }),
              FailsWith(HasSubstr("parts-00001-of-00002")));
}

TEST(CheckpointState, IsUnescapedAndMayComeFromWindows) {
  ScratchFile("folder/mod\u00E8le \"1\"", Contents(fs::path(kOneFile) / "whole.ckpt"));
  ScratchFile("folder/checkpoint", R"(model_checkpoint_path: "C:\\work\\mod\303\250le \"1\"")"
                                   "\r\n");
  const Session session =
      Session::Load(ScratchFile("alone.meta", Contents(fs::path(kOneFile) / "whole.ckpt.meta")));
  session.Restore(ScratchPath("folder"));
  EXPECT_THAT(TryRun(session, {}, {"all"}), Is(Floats({10, 11, 12})));
}

// Without the field that starts at byte 0, whose length is below 2^14.
std::string WithoutFirstField(const std::string& bytes) {
  const auto byte = [&](size_t i) { return static_cast<uint8_t>(bytes[i]); };
  if (byte(0) == 8) return bytes.substr(2);
  return byte(1) < 128 ? bytes.substr(2 + byte(1))
                       : bytes.substr(3 + byte(1) - 128 + 128 * byte(2));
}

TEST(FirstFields, MayBeAbsent) {
  const fs::path saved = ScratchCopy("saved", kFunctions);
  ScratchFile("saved/saved_model.pb", WithoutFirstField(Contents(saved / "saved_model.pb")));
  EXPECT_THAT(TryRun(Session::Load(saved), {{"x", Floats({1})}}, {"output_0"}), Is(Floats({2})));
  const fs::path meta = ScratchCopy("meta", kOneFile) / "whole.ckpt.meta";
  ScratchFile("meta/whole.ckpt.meta", WithoutFirstField(Contents(meta)));
  EXPECT_THAT(TryRun(Session::Load(meta), {}, {"all"}), Is(Floats({10, 11, 12})));
}

TEST(ChunkedSavedModel, IsNamedForWhatItIs) {
  ScratchFile("model/saved_model.cpb", "chunks");
  EXPECT_THAT(Try([] { Session::Load(ScratchPath("model")); }),
              FailsWith(HasSubstr("chunked SavedModel")));
}

TEST(TableInitializers, RunWithAssetsFromTheModelsOwnFolder) {
  Graph g;
  g.Node("path", "Const", {},
         {{"dtype", DType::kString}, {"value", Scalar("/an/old/place/words.txt")}});
  const auto table = [&](const std::string& name) {
    return g.Node(
        name, "HashTableV2", {},
        {{"key_dtype", DType::kString}, {"value_dtype", DType::kInt64}, {"shared_name", name}});
  };
  const Attributes columns = {{"key_index", -2}, {"value_index", -1}};
  g.Node("fill", "InitializeTableFromTextFileV2", {table("words"), "path"}, columns);
  g.Node("for_the_host", "InitializeTableFromTextFileV2",
         {table("other"), g.Input("file", DType::kString)}, columns);
  const auto id = g.Op("LookupTableFindV2", {"words", Scalar("b"), Scalar(int64_t{-1})});
  ScratchFile("model/assets/words.txt", "a\nb\n");
  ScratchFile("model/saved_model.pbtxt", "meta_graphs { graph_def { " + g.Text() + R"( }
                 collection_def { key: "asset_filepaths" value { node_list { value: "path:0" } } }
                 collection_def { key: "table_initializer" value { node_list { value: ["for_the_host", "fill"] } } } })");
  EXPECT_THAT(TryRun(Session::Load(ScratchPath("model")), {}, {id}), Is(Scalar(int64_t{1})));
}

TEST(FrozenGraph, MayAssignToAConstantInABranchThatIsNotTaken) {
  Graph g;
  const auto training = g.Input("training", DType::kBool);
  const auto mean = g.Op("RefSwitch", {Floats({1, 2}), training});
  const auto updated = g.Op("AssignSub", {mean + ":1", Floats({1, 1})});
  const auto y =
      g.Op("Merge", {g.Op("ReadVariableOp", {mean}, {{"dtype", DType::kFloat32}}), updated});
  EXPECT_THAT(g.Run({{training, Scalar(false)}}, {y}), Is(Floats({1, 2})));
  EXPECT_THAT(g.Run({{training, Scalar(true)}}, {y}), FailsWith(HasSubstr("freezing")));
}

}  // namespace
}  // namespace runnel::testing

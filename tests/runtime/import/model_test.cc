#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using namespace std::string_literals;

// See tools/make_fixtures.py for what these hold.
constexpr char kSavedV1[] = "tests/fixtures/saved_v1";
constexpr char kSavedV2[] = "tests/fixtures/saved_v2";

Outcome Loading(const fs::path& path, const SessionOptions& options = {}) {
  return Try([&] { Session::Load(path, options); });
}

Outcome LookUpColors(const fs::path& path) {
  return TryRun(Session::Load(path), {{"words", Strings({"blue", "green"})}});
}

// A copy of kSavedV1 with its one asset record in other words.
fs::path WithAsset(const std::string& record) {
  std::string text = Contents(fs::path(kSavedV1) / "saved_model.pbtxt");
  const size_t begin = text.find("type_url:");
  text.replace(begin, text.find('}', begin) - begin,
               "[type.googleapis.com/tensorflow.AssetFileDef] { " + record + " }");
  ScratchCopy("model", kSavedV1);
  return ScratchFile("model/saved_model.pbtxt", text);
}

TEST(SavedModel, RestoresPartitionedVariablesAndFillsTablesFromAssets) {
  EXPECT_THAT(LookUpColors(kSavedV1), Is(Floats({12, 11})));
}

TEST(SavedModel, RestoresMutableTables) {
  EXPECT_THAT(TryRun(Session::Load(kSavedV2), {{"names", Strings({"apple", "pear", ""})}}),
              Yields({Longs({3, -1, -1}), Longs({5, -1, -1})}));
}

TEST(SavedModel, TakesASparseInputAsItsParts) {
  const Session session = Session::Load(kSavedV1, {.signature = "sparse"});
  EXPECT_EQ(session.signature().inputs.size(), 3);
  EXPECT_THAT(TryRun(session, {{"x.values", Floats({1, 2})}}), Is(Scalar(3.0F)));
}

TEST(SavedModel, MatchesTagsAsASet) {
  EXPECT_THAT(Loading(kSavedV1, {.tags = {"cpu", "serve"}}), Succeeds());
  EXPECT_THAT(Loading(kSavedV1, {.tags = {"serve"}}), FailsWith(HasSubstr("\"cpu,serve\"")));
}

TEST(SavedModel, StopsLoadingWhenCancelled) {
  const std::atomic<bool> cancel = true;
  EXPECT_THAT(Loading(kSavedV1, {.startup = {.cancel = &cancel}}),
              FailsWith(ErrorCode::kCancelled));
}

TEST(SavedModel, LoadsTheHighestVersionByNumber) {
  ScratchFile("versions/9/saved_model.pb", "not this one");
  ScratchCopy("versions/12", kSavedV1);
  EXPECT_THAT(LookUpColors(ScratchPath("versions")), Is(Floats({12, 11})));
}

TEST(SavedModel, ReadsAnAssetRecordThatIsSpelledOut) {
  EXPECT_THAT(LookUpColors(WithAsset("tensor_info { name: 'vocabulary:0' } filename: 'words.txt'")),
              Is(Floats({12, 11})));
}

TEST(SavedModel, KeepsAssetsInsideItsFolder) {
  ScratchFile("outside.txt", "blue\n");
  EXPECT_THAT(
      Loading(WithAsset("tensor_info { name: 'vocabulary:0' } filename: '../../outside.txt'")),
      FailsWith(ErrorCode::kPermissionDenied));
}

TEST(SavedModel, SaysThatItsVariablesAreMissing) {
  fs::remove_all(ScratchCopy("model", kSavedV1) / "variables");
  EXPECT_THAT(Loading(ScratchPath("model")), FailsWith(HasSubstr("variables.index is missing")));
}

TEST(MetaGraph, RestoresTheCheckpointBesideIt) {
  EXPECT_THAT(TryRun(Session::Load("tests/fixtures/meta_graph/model.ckpt.meta"),
                     {{"x", Scalar(2.0F)}}, {"y"}),
              Is(Scalar(6.0F)));
}

TEST(WrongFiles, AreNamedForWhatTheyAre) {
  const std::pair<std::string, std::string> files[] = {
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\n<!DOCTYPE html>", "HTML"},
      {"{\"format\": \"graph-model\"}", "JSON"},
      {"\x89HDF\r\n\x1A\n", "HDF5"},
      {"PK\x03\x04", ".keras"},
      {"\x1F\x8B\x08", "gzip"},
      {"\x1C\0\0\0TFL3"s, "TensorFlow Lite"},
      {"\x08\x07\x12\x02py\x3A\x00"s, "ONNX"},
      {"\xFF\xFEn\0"s, "UTF-16"},
      {Contents("tests/fixtures/checkpoint/model.index"), "checkpoint"},
      {Contents(fs::path(kSavedV2) / "saved_model.pb").substr(0, 1000), "truncated"},
      {"\x01\x02\x03", "not a GraphDef"}};
  for (const auto& [bytes, diagnosis] : files) {
    EXPECT_THAT(Loading(ScratchFile("model.pb", bytes)), FailsWith(HasSubstr(diagnosis)));
  }
}

TEST(WrongFiles, SuggestTheModelInAFolder) {
  EXPECT_THAT(Loading("tests/fixtures/meta_graph"), FailsWith(HasSubstr("model.ckpt.meta?")));
}

}  // namespace
}  // namespace runnel::testing

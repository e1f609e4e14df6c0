// Models that do not depend on their files staying as they are.

#include <map>

#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::map<std::string, std::string> FilesOf(const fs::path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = Contents(entry);
  }
  return files;
}

TEST(FromFiles, GivesWhatTheFolderGivesAndSavesItWhole) {
  for (const std::string name : {"saved_v1", "saved_v2"}) {
    const Session on_disk = Session::Load("tests/fixtures/" + name);
    const Session::Feeds feeds = {
        {on_disk.signature().inputs[0].name, Strings({"blue", "green", "pear"})}};
    const std::vector<Tensor> expected = on_disk.Run(feeds);
    const Session in_memory = Session::FromFiles(FilesOf("tests/fixtures/" + name));
    EXPECT_THAT(TryRun(in_memory, feeds), Yields({expected.begin(), expected.end()}));
    in_memory.Save(ScratchPath(name));
    EXPECT_THAT(TryRun(Session::Load(ScratchPath(name)), feeds),
                Yields({expected.begin(), expected.end()}));
    EXPECT_THAT(Try([&] { in_memory.Restore(ScratchPath(name)); }), Succeeds());
  }
}

TEST(FromFiles, FindsTheFunctionsOfAnObjectGraph) {
  const auto names = [](const Session& session) {
    std::vector<std::string> all;
    for (const Signature& function : session.Inspect().functions) all.push_back(function.name);
    return std::pair(all, session.Inspect().weight_bytes);
  };
  const auto expected = names(Session::Load("tests/fixtures/objects/functions"));
  ASSERT_FALSE(expected.first.empty());
  EXPECT_EQ(names(Session::FromFiles(FilesOf("tests/fixtures/objects/functions"))), expected);
}

TEST(FromFiles, NamesAFileThatIsMissingOrMisnamed) {
  const auto renaming = [](const std::string& from, const std::string& to) {
    auto files = FilesOf("tests/fixtures/saved_v1");
    files[to] = files.extract(from).mapped();
    return Try([&] { Session::FromFiles(files); });
  };
  for (const char* name : {"saved_model.pbtxt", "variables/variables.index",
                           "variables/variables.data-00000-of-00001", "assets/words.txt"}) {
    EXPECT_THAT(renaming(name, "other"),
                FailsWith(ErrorCode::kNotFound, HasSubstr(fs::path(name).stem().string())));
    EXPECT_THAT(renaming(name, std::string("./") + name), Succeeds());
  }
  for (const char* name : {"../words.txt", "/words.txt", "", "assets/"})
    EXPECT_THAT(renaming("assets/words.txt", name), FailsWith(HasSubstr("within the model's")));
  EXPECT_THAT(renaming("assets/words.txt", "./saved_model.pbtxt"), FailsWith(HasSubstr("second")));
}

TEST(CopyWeights, KeepsTheAnswersThoughTheFileIsOverwritten) {
  constexpr int32_t kSize = 100'000;
  Graph g;
  g.Node("v", "VariableV2", {}, {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({kSize})}});
  g.Node("init", "Assign", {"v", g.Op("Fill", {Ints({kSize}), Scalar(2.0F)})});
  g.Node("y", "Mul", {"v", g.Input("x")});
  const Session saved = g.Load();
  saved.Run({}, {}, {"init"});
  saved.Save(ScratchPath("saved"));
  const Session session = g.Load({.threads = 1, .copy_weights = true});
  session.Restore(ScratchPath("saved"));
  for (const auto& entry : fs::directory_iterator(ScratchPath("saved"))) fs::resize_file(entry, 0);
  EXPECT_THAT(TryRun(session, {{"x", Scalar(3.0F)}}, {"y"}), Is(Full({kSize}, 6)));
}

}  // namespace
}  // namespace runnel::testing

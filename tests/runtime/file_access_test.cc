// Which files a fed path lets a model read.

#include <filesystem>
#include <string>

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

auto IsDenied() { return FailsWith(ErrorCode::kPermissionDenied); }

// Fills a table from the file at `path`.
std::string ReadText(Graph& g, const Graph::Source& path) {
  const auto table =
      g.Op("HashTableV2", {}, {{"key_dtype", DType::kString}, {"value_dtype", DType::kInt64}});
  return g.Op("InitializeTableFromTextFileV2", {table, path},
              {{"key_index", -2}, {"value_index", -1}});
}

std::string ReadCheckpoint(Graph& g, const Graph::Source& prefix) {
  return g.Op("RestoreV2", {prefix, Strings({"scale"}), Strings({""})},
              {{"dtypes", Attribute::List({DType::kFloat64})}});
}

Tensor Path(const std::filesystem::path& path) { return Scalar(path.string()); }

TEST(AFedPath, AllowsThatFileAlone) {
  const Tensor vocabulary = Path(ScratchFile("vocab.txt", "a\n"));
  for (const char* name : {"vocab.txt.bak", "vocab.txt.index", "vocab.txt2/secret"}) {
    Graph g;
    const auto fed = ReadText(g, g.Input("path", DType::kString));
    const auto other = ReadText(g, Path(ScratchFile(name, "b\n")));
    const Session session = g.Load();
    EXPECT_THAT(TryRun(session, {{"path", vocabulary}}, {}, {fed}), Succeeds());
    EXPECT_THAT(TryRun(session, {}, {}, {other}), IsDenied()) << name;
  }
}

TEST(AFedPath, ThatIsAFolderAllowsNothingInIt) {
  Graph g;
  const auto fed = ReadText(g, g.Input("path", DType::kString));
  const auto inside = ReadText(g, Path(ScratchFile("folder/secret", "b\n")));
  const Session session = g.Load();
  TryRun(session, {{"path", Path(ScratchPath("folder/"))}}, {}, {fed});
  EXPECT_THAT(TryRun(session, {}, {}, {inside}), IsDenied());
}

TEST(AFedPrefix, AllowsThatCheckpointAlone) {
  const std::filesystem::path folder = ScratchCopy("saved", "tests/fixtures/checkpoint");
  ScratchCopy("saved/model2", "tests/fixtures/checkpoint");
  Graph g;
  const auto fed = ReadCheckpoint(g, g.Input("prefix", DType::kString));
  const auto neighbour = ReadCheckpoint(g, Path(folder / "model2/model"));
  const auto notes = ReadText(g, Path(ScratchFile("saved/model.data-notes", "b\n")));
  const Session session = g.Load();
  EXPECT_THAT(TryRun(session, {{"prefix", Path(folder / "model")}}, {fed}), Is(Scalar(0.5)));
  EXPECT_THAT(TryRun(session, {}, {neighbour}), IsDenied());
  EXPECT_THAT(TryRun(session, {}, {}, {notes}), IsDenied());
}

TEST(AFedString, AllowsNothingByTheNameOfTheOpThatReadsIt) {
  const CustomOp restore{"RestoreAccents", "text: string -> y: float32", [](OpSetup& op) {
                           op.Output(0, {0});
                           return [](auto, auto) {};
                         }};
  const Tensor secret = Path(ScratchFile("secret", "b\n"));
  Graph g;
  const auto fed = g.Op("RestoreAccents", {g.Input("text", DType::kString)});
  const auto read = ReadText(g, secret);
  const Session session = g.Load({.threads = 1, .custom_ops = {restore}});
  EXPECT_THAT(TryRun(session, {{"text", secret}}, {fed}), Succeeds());
  EXPECT_THAT(TryRun(session, {}, {}, {read}), IsDenied());
}

}  // namespace
}  // namespace runnel::testing

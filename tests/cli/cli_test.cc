// Runs the programs as a user does.

#include <nlohmann/json.hpp>

#include "runnel/testing.h"
#include "tests/cli/shell.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Json = nlohmann::json;

const std::string kDigits = " examples/digits/model --feed examples/digits/pixels.npy ";

TEST(Examples, EmbedReadsTheDigit) { EXPECT_EQ(Shell("examples/embed"), "Run: 7\nPrepare: 7\n"); }

TEST(RunCommand, PrintsOrWritesTheEvidentOutput) {
  EXPECT_THAT(Runnel("run" + kDigits), HasSubstr("scores: float32[3,10]\n[["));
  Runnel("run" + kDigits + "--fetch " + ScratchPath("scores.npy").string());
  EXPECT_THAT(LoadNpy(ScratchPath("scores.npy")), IsNear(LoadNpy("examples/digits/scores.npy")));
}

TEST(RunCommand, ChecksExpectedOutputs) {
  EXPECT_THAT(Runnel("run" + kDigits + "--no-optimize --expect scores=examples/digits/scores.npy"),
              HasSubstr("matches"));
  Graph g;
  g.Node("y", "Neg", {g.Input("x")});
  const std::string run = "run" + Saved(g) + "--feed 'x=[1,2]' --expect 'y=[-1,-2.5]'";
  EXPECT_THAT(Runnel(run, 1), HasSubstr("at [1]: -2, expected -2.5"));
  Runnel(run + " --atol 0.5");
}

TEST(InspectCommand, ShowsThePlanForTheFeedsOrForOneSample) {
  EXPECT_THAT(Runnel("inspect --plan" + kDigits),
              AllOf(HasSubstr("float32[3,10] = Softmax("), HasSubstr("fusion={x+bias")));
  EXPECT_THAT(Runnel("inspect examples/digits/model --plan --graphviz"),
              AllOf(HasSubstr("digraph plan {"), HasSubstr("float32[1,10]")));
  Runnel("inspect examples/digits/model --graphviz", 2);
}

TEST(RunCommand, InitializesAndThenSteps) {
  Graph g;
  g.Node("v", "VariableV2", {}, {{"dtype", DType::kInt32}, {"shape", Attribute::Shape({})}});
  g.Node("init", "Assign", {"v", Scalar(10)});
  g.Node("count", "AssignAdd", {"v", Scalar(1)});
  EXPECT_EQ(Runnel("run" + Saved(g) + "--init init --fetch count --steps 3"),
            "count: int32[] 13\n");
}

TEST(RunCommand, GivesInitNodesTheFeeds) {
  Graph g;
  g.Node("v", "VariableV2", {}, {{"dtype", DType::kInt32}, {"shape", Attribute::Shape({})}});
  g.Node("init", "Assign", {"v", g.Input("start", DType::kInt32, Sizes{})});
  EXPECT_EQ(Runnel("run" + Saved(g) + "--init init --feed start=7 --fetch v"), "v: int32[] 7\n");
}

TEST(InspectCommand, ListsAModelThatDoesNotLoadAndThenFails) {
  std::filesystem::remove_all(ScratchCopy("model", "tests/fixtures/objects/keras") / "variables");
  const std::string listing = ScratchPath("listing");
  EXPECT_THAT(Shell("(./runnel inspect " + ScratchPath("model").string() + " >" + listing + ")", 1),
              HasSubstr("is missing"));
  EXPECT_THAT(Contents(listing),
              ::testing::AllOf(HasSubstr("signature serving_default"),
                               HasSubstr("does not run: the model has variables")));
}

TEST(RunCommand, FeedsEachArrayOfAnArchive) {
  Graph g;
  g.Node("y", "Sub", {g.Input("a"), g.Input("b")});
  EXPECT_THAT(Runnel("run" + Saved(g) + "--feed tests/fixtures/arrays/stored.npz"),
              HasSubstr("[6, 8, 10]"));
  EXPECT_THAT(Runnel("run" + Saved(g) + "--feed 1", 1), HasSubstr("2 inputs (a, b)"));
}

TEST(RunCommand, StopsAtItsTimeAndMemoryLimits) {
  Graph always;
  Graph flip;
  Graph g;
  g.Node("loop", "While", {g.Input("x", DType::kInt32)},
         {{"cond", g.Function("always", {"x"}, always, {always.Const(Scalar(true))})},
          {"body", g.Function("flip", {"x"}, flip, {flip.Op("Neg", {"x"})})}});
  g.Node("large", "Fill", {Ints({100'000'000}), "x"});
  const std::string run = "run" + Saved(g) + "--feed x=1 ";
  EXPECT_THAT(Runnel(run + "--fetch loop --timeout 0.01", 1), HasSubstr("time"));
  EXPECT_THAT(Runnel(run + "--fetch large --memory-limit 1M --reclaim off", 1), HasSubstr("limit"));
}

TEST(RunCommand, ProfilesAndTraces) {
  EXPECT_THAT(Runnel("run" + kDigits + "--profile --trace " + ScratchPath("trace.json").string()),
              AllOf(HasSubstr("precision"), HasSubstr("float32    Softmax")));
  EXPECT_THAT(Json::parse(Contents(ScratchPath("trace.json"))).dump(), HasSubstr("Softmax"));
}

TEST(RunCommand, TakesAPrecision) {
  for (const std::string precision : {"exact", "float32", "bfloat16", "int8"}) {
    Runnel("run" + kDigits + "--expect examples/digits/scores.npy --atol 0.05 --precision " +
           precision);
  }
  EXPECT_THAT(Runnel("run" + kDigits + "--precision float16", 2), HasSubstr("bfloat16"));
  for (const std::string command : {"inspect", "bench", "score", "train"})
    EXPECT_THAT(Runnel(command + " --help"), HasSubstr("--precision"));
}

TEST(RunCommand, FindsRelativePathsUnderBazelRun) {
  EXPECT_THAT(Shell("BUILD_WORKING_DIRECTORY=examples/digits ./runnel run model --feed pixels.npy"),
              HasSubstr("scores"));
}

TEST(InspectCommand, ListsTheSignatureAndOps) {
  EXPECT_THAT(Runnel("inspect examples/digits/model"),
              AllOf(HasSubstr("serving_default"), HasSubstr("float32[?,64]")));
  Json info = Json::parse(Runnel("inspect examples/digits/model --json"));
  EXPECT_EQ(info["signatures"][0]["outputs"][0]["shape"], Json({-1, 10}));
  EXPECT_EQ(info["op_counts"]["MatMul"], 2);
  EXPECT_GE(info["weight_bytes"], 4 * (65 * 48 + 49 * 10));
}

TEST(InspectCommand, KeepsAnyNameAsText) {
  Graph g;
  g.Node("y", "Odd\"\x1B[2J", {g.Input("x")});
  EXPECT_EQ(Json::parse(Runnel("inspect --json" + Saved(g)))["unsupported_ops"][0], "Odd\"\x1B[2J");
  EXPECT_THAT(Runnel("inspect" + Saved(g)), HasSubstr("Odd\"?[2J"));
}

TEST(BenchCommand, ReportsItsFiguresWithMadeUpInputs) {
  const Json figures = Json::parse(
      Runnel("bench examples/digits/model --seconds 0 --steps 5 --callers 2 --idle 0.001 --json"));
  EXPECT_EQ(figures.at("runs"), 10);
  for (const char* key : {"p50_us", "p99_us", "load_and_first_ms", "peak_rss_mb", "idle_rss_mb"}) {
    EXPECT_GT(figures.at(key), 0) << key;
  }
}

TEST(BenchCommand, WarmsUpAndBatches) {
  const std::string bench = "bench examples/digits/model --seconds 0 --steps 50 ";
  const Json figures = Json::parse(Runnel(bench + "--callers 4 --batch 4 --warm-up --json"));
  EXPECT_EQ(figures.at("runs"), 200);
  EXPECT_THAT(figures.at("requests_per_batch").get<double>(),
              ::testing::AllOf(::testing::Ge(1), ::testing::Le(4)));
}

TEST(OpsCommand, IsWhatTheDocsList) {
  EXPECT_EQ(Shell("tools/list_ops.sh ./runnel"), Contents("docs/ops.md"))
      << "run: tools/list_ops.sh bazel-bin/runnel >docs/ops.md";
}

TEST(Usage, HasExamplesAndAVersion) {
  for (const std::string command : {"", "run", "inspect", "bench", "compare", "ops"}) {
    EXPECT_THAT(Runnel(command + " --help"), HasSubstr("\n  runnel " + command));
  }
  EXPECT_THAT(Runnel("--version"), AllOf(HasSubstr(Version()), HasSubstr(InstructionSet())));
}

TEST(Usage, MistakesExitWithTwoAndFailuresWithOne) {
  for (const char* arguments : {"", "walk", "run", "run m --steps 0", "run m --reclaim never"})
    Runnel(arguments, 2);
  EXPECT_THAT(Runnel("run absent.pb", 1), HasSubstr("absent.pb"));
}

}  // namespace
}  // namespace runnel::testing

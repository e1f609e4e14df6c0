// `score` and `train`, in one process and under mpirun.

#include "tests/cli/shell.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string Mpi(const std::string& arguments, int status = 0) {
  return Shell(
      "HOME=$TEST_TMPDIR $(readlink -f external/runnel_mpi/bin/mpirun) --allow-run-as-root "
      "--oversubscribe --mca "
      "plm_ssh_agent false -n 2 ./runnel-mpi " +
          arguments + " --threads 1",
      status);
}

std::string Path(const std::string& name) { return " " + ScratchPath(name).string() + " "; }
std::string Data(const std::string& name, const std::string& text) {
  return " --data " + ScratchFile(name, text).string() + " ";
}

// "y" is the sum of a row of a table of squares, for any number of "ids".
std::string Lookup() {
  Graph g;
  g.Node("y", "Sum",
         {g.Op("GatherV2",
               {Ints({0, 1, 4, 9, 16}), g.Input("ids", DType::kInt32, Sizes{-1, -1}), Scalar(0)}),
          Scalar(1)});
  return Saved(g);
}

// Lists of 0 to 6 ids, and the results for them.
std::pair<std::string, std::string> Ragged(int count) {
  std::string lines;
  std::string results;
  for (int i = 0; i < count; ++i) {
    lines += R"({"other": null, "ids": [)";
    for (int k = 0; k < i % 7; ++k) lines += (k > 0 ? "," : "") + std::to_string(i % 5);
    lines += "]}\n";
    results += "{\"y\":" + std::to_string(i % 7 * (i % 5) * (i % 5)) + "}\n";
  }
  return {lines, results};
}

TEST(Score, GivesOneResultForEachSampleInOrder) {
  const auto [lines, results] = Ragged(300);
  const std::string score = "score" + Lookup() + Data("in.jsonl", lines);
  EXPECT_EQ(Runnel(score + "--batch 4"), results);
  EXPECT_EQ(Runnel(score + "--budget 10"), results);
  Mpi(score + "--batch 4 --fetch" + Path("out.jsonl"));
  EXPECT_EQ(Contents(ScratchPath("out.jsonl")), results);
}

TEST(Score, ReadsAndWritesArrays) {
  Runnel("score examples/digits/model --batch 2 --data examples/digits/pixels.npy --fetch" +
         Path("out.npy"));
  EXPECT_THAT(LoadNpy(ScratchPath("out.npy")), IsNear(LoadNpy("examples/digits/scores.npy")));
  Graph g;
  g.Node("y", "Identity", {g.Input("x", DType::kInt32, Sizes{-1, 3, 4})});
  Runnel("score" + Saved(g) + "--data tests/fixtures/arrays/fortran.npy --fetch" + Path("out.npy"));
  EXPECT_THAT(LoadNpy(ScratchPath("out.npy")), Is(Iota({2, 3, 4}, DType::kInt32)));
}

TEST(Score, FindsColumnsByTheirHeadings) {
  Graph g;
  g.Node("text", "Identity", {g.Input("name", DType::kString, Sizes{-1})});
  g.Node("twice", "Mul", {g.Input("x", DType::kFloat32, Sizes{-1, 2}), g.Input("factor")});
  Runnel("score" + Saved(g) + "--feed factor=2 --fetch" + Path("out.csv") +
         Data("in.csv",
              "\xEF\xBB\xBF"
              "a;name;b\r\n1;\"two\nlines\";2\r\n3;5\" disk;4\r\n\r\n"));
  EXPECT_EQ(Contents(ScratchPath("out.csv")),
            "\"text\",\"twice.0\",\"twice.1\"\n\"two\nlines\",2,4\n\"5\"\" disk\",6,8\n");
}

TEST(Score, StopsAtABadRecordWithAllBeforeItWritten) {
  const auto [lines, results] = Ragged(100);
  for (const std::string bad :
       {"{\"ids\": [1,", "{\"ids\": [0.5]}", "{\"id\": []}", "{\"ids\": [1, 99]}"}) {
    const std::string score = "score" + Lookup() +
                              Data("in.jsonl", lines + "\n" + bad + "\n" + lines) +
                              "--batch 4 --fetch";
    EXPECT_THAT(Runnel(score + Path("out.jsonl"), 1), HasSubstr("in.jsonl, line 102: "));
    EXPECT_EQ(Contents(ScratchPath("out.jsonl")), results);
    EXPECT_THAT(bad.ends_with("99]}") ? Mpi(score + Path("out.npy"), 1)
                                      : Runnel(score + Path("out.npy"), 1),
                HasSubstr("line 102"));
    EXPECT_EQ(LoadNpy(ScratchPath("out.npy")).size(), 100);
  }
}

TEST(Score, DoesNotWriteOverItsData) {
  EXPECT_THAT(Runnel("score" + Lookup() + Data("in.csv", "1,2\n") + "--fetch" + Path("in.csv"), 1),
              HasSubstr("holds the data"));
  EXPECT_EQ(Contents(ScratchPath("in.csv")), "1,2\n");
}

TEST(Score, EmptiesNoFileBeforeItRefusesAnother) {
  const std::string score =
      "score" + Lookup() + Data("in.csv", "1,2\n") + "--fetch" + Path("a.csv");
  for (const char* other : {"in.csv", "z.json"}) {
    ScratchFile("a.csv", "earlier");
    Runnel(score + "--fetch" + Path(other), 1);
    EXPECT_EQ(Contents(ScratchPath("a.csv")), "earlier");
  }
}

TEST(Score, KnowsAFileHoweverItIsSpelt) {
  Runnel("score" + Lookup() + Data("in.csv", "2\n") + "--fetch y=" +
         ScratchPath("OUT.CSV").string() + " --fetch ids=" + ScratchPath("./OUT.CSV").string());
  EXPECT_EQ(Contents(ScratchPath("OUT.CSV")), "\"y\",\"ids\"\n4,2\n");
}

TEST(Score, DoesNotTakeAJsonArrayForASentence) {
  Graph g;
  g.Node("y", "Identity", {g.Input("x", DType::kString, Sizes{-1})});
  EXPECT_THAT(Runnel("score" + Saved(g) + Data("in.json", R"(["good", "bad"])"), 1),
              HasSubstr("JSON Lines"));
}

TEST(Score, FillsABudgetThatIsLargerThanABatch) {
  Graph g;
  const auto x = g.Input("x", DType::kInt32, Sizes{-1});
  g.Node("y", "Fill", {g.Op("Shape", {x}), g.Op("Size", {x})});
  std::string ones;
  for (int i = 0; i < 100; ++i) ones += "1\n";
  EXPECT_THAT(Runnel("score" + Saved(g) + Data("in.csv", ones) + "--budget 50"),
              StartsWith(R"({"y":50})"));
}

// Fits y = w * x + table[id] by mean squares: w with Momentum, and the table with `sparse_update`.
std::string Regression(const std::string& sparse_update = "SparseApplyAdagrad") {
  Graph g;
  std::vector<Graph::Source> inits;
  const auto variable = [&](const std::string& name, const Tensor& value) {
    g.Node(name, "VariableV2", {},
           {{"dtype", DType::kFloat32},
            {"shape", Attribute::Shape({static_cast<int64_t>(value.size())})}});
    inits.emplace_back("^" + g.Op("Assign", {name, value}));
    return name;
  };
  const auto input = [&](const char* name, DType dtype = DType::kFloat32) {
    return g.Input(name, dtype, Sizes{-1});
  };
  const auto rows = g.Op(
      "GatherV2", {variable("table", Floats({0, 0, 0})), input("id", DType::kInt32), Scalar(0)});
  const auto error = g.Op(
      "Sub",
      {g.Op("AddV2", {g.Op("Mul", {variable("w", Floats({0})), input("x")}), rows}), input("y")});
  g.Node("loss", "Mean", {g.Op("Square", {error}), Scalar(0)});
  const auto share =
      g.Op("RealDiv", {error, g.Op("Cast", {g.Op("Size", {"x"})}, {{"DstT", DType::kFloat32}})});
  const auto slope = g.Op("Sum", {g.Op("Mul", {share, "x"}), Scalar(0)}, {{"keep_dims", true}});
  const auto ids = g.Op("Unique", {"id"});
  const auto sums = g.Op("UnsortedSegmentSum", {share, ids + ":1", g.Op("Size", {ids})});
  const auto dense = g.Op("ApplyMomentum",
                          {"w", variable("speed", Floats({0})), Scalar(0.1F), slope, Scalar(0.5F)});
  const auto sparse =
      sparse_update == "ScatterSub"
          ? g.Op("ScatterSub", {"table", ids, sums})
          : g.Op(sparse_update, {"table", variable("squares", Ones({3})), Scalar(0.5F), sums, ids});
  g.Node("step", "NoOp", {"^" + dense, "^" + sparse});
  g.Node("init", "NoOp", inits);
  return Saved(g);
}

// y = 2 * x + id. With 8 samples a step, the last step has one, and a rank has none.
std::string Training(const std::string& model = Regression()) {
  std::string table = "x,id,y\n";
  for (int i = 0; i < 41; ++i)
    table += std::to_string(i % 5 - 2) + "," + std::to_string(i % 3) + "," +
             std::to_string(2 * (i % 5 - 2) + i % 3) + "\n";
  return "train" + model + "--init init --target step --loss loss" + Data("train.csv", table);
}

Tensor Weights(const std::string& folder) {
  const Session session = Session::Load(ScratchPath("model.pbtxt"));
  session.Restore(ScratchPath(folder));
  const std::vector<Tensor> parts = session.Run({}, {"w", "table"});
  const std::span<const float> table = parts[1].values<float>();
  return Floats({parts[0].values<float>()[0], table[0], table[1], table[2]});
}

TEST(Train, FitsAndReportsTheLoss) {
  EXPECT_THAT(Runnel(Training() + "--batch 8 --epochs 40 --save" + Path("a")),
              AllOf(StartsWith("epoch 1, step 6: loss "), HasSubstr("epoch 40, step 240")));
  EXPECT_THAT(Weights("a"), IsNear(Floats({2, 0, 1, 2}), {0, 1e-3}));
  EXPECT_THAT(Runnel("run" + Regression() + "--fetch w --restore" + Path("a")),
              HasSubstr("w: float32[1]"));
}

TEST(Train, ResumesToTheWeightsOfAnUninterruptedRun) {
  const std::string train = Training() + "--batch 8 --epochs 3 --save";
  Runnel(train + Path("whole"));
  Runnel(train + Path("parts") + "--steps 8");
  EXPECT_THAT(Runnel(train + Path("parts")), HasSubstr("after step 8"));
  EXPECT_THAT(Weights("parts"), Is(Weights("whole")));
}

TEST(Train, SavesOnASignal) {
  const std::string log = Path("log");
  const std::string train = Training() + "--epochs 100000000 --save" + Path("a");
  EXPECT_THAT(Shell("(./runnel " + train + ">" + log + "& until grep -q epoch" + log +
                        "; do sleep 0.01; done; kill $!; wait $!)",
                    1),
              HasSubstr("signal"));
  EXPECT_THAT(Runnel(train + "--steps 1"), StartsWith("resuming"));
}

TEST(Train, NamesTheLineOfASampleThatFails) {
  EXPECT_THAT(Runnel("train" + Regression() + "--init init --target step --loss loss" +
                         Data("bad.csv", "x,id,y\n1,1,1\n1,7,1\n"),
                     1),
              HasSubstr("bad.csv, line 3"));
}

TEST(Train, UnderMpiMatchesOneProcessOnTheSameGlobalBatches) {
  Runnel(Training() + "--epochs 2 --batch 8 --save" + Path("one"));
  Mpi(Training() + "--epochs 2 --batch 4 --save" + Path("two"));
  EXPECT_THAT(Weights("two"), IsNear(Weights("one"), {1e-5, 1e-6}));
}

TEST(Train, UnderMpiRefusesUpdatesThatAreNotApplyOps) {
  EXPECT_THAT(Mpi(Training(Regression("ScatterSub")), 1),
              AllOf(HasSubstr("(ScatterSub)"), HasSubstr("one process")));
}

}  // namespace
}  // namespace runnel::testing

// What the commands take as input, and what `score` carries through to its results.

#include "tests/cli/shell.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using namespace std::string_literals;

std::string File(const std::string& name, const std::string& bytes) {
  return " " + ScratchFile(name, bytes).string() + " ";
}

std::string Echo(DType dtype, const Sizes& shape) {
  Graph g;
  g.Node("y", "Identity", {g.Input("x", dtype, shape)});
  return Saved(g);
}

// "y" is a - b. The input "unused" is not needed for it.
std::string Difference() {
  Graph g;
  g.Node("y", "Sub",
         {g.Input("a", DType::kInt32, Sizes{-1}), g.Input("b", DType::kInt32, Sizes{-1})});
  g.Node("z", "Neg", {g.Input("unused")});
  return Saved(g) + "--fetch y ";
}

std::string Png(const Tensor& pixels) {
  return Op("EncodePng").Run(As(DType::kUint8, pixels))[0].values<std::string>()[0];
}

// One row of two pixels.
std::string TwoPixels() { return Png(Ints({1, 2, 3}, {0, 51, 102, 255, 153, 204})); }

Tensor Fed(const std::string& model, const std::string& arguments) {
  Runnel("run" + model + "--feed" + arguments + " --fetch " + ScratchPath("y.npy").string());
  return LoadNpy(ScratchPath("y.npy"));
}

TEST(Inputs, ComeFromOneFileByTheirNames) {
  for (const std::string& file :
       {File("t.csv", "B;a\n1;5\n2;9\n"), File("t.json", R"({"b": [1, 2], "a": [5, 9]})"),
        File("records.json", R"([{"b": 1, "a": 5}, {"b": 2, "a": 9}])"),
        File("t.jsonl", "{\"b\": 1, \"a\": 5}\n{\"b\": 2, \"a\": 9}\n")}) {
    EXPECT_EQ(Runnel("run" + Difference() + "--feed" + file), "y: int32[2] [4, 7]\n") << file;
  }
  EXPECT_EQ(Runnel("run" + Difference() + "--feed" + File("t.csv", "a\n5\n") + "--feed b=1"),
            "y: int32[1] [4]\n");
  EXPECT_THAT(Runnel("run" + Difference() + "--feed" + File("t.json", R"({"a": [1]})"), 1),
              HasSubstr("no member \"b\""));
  EXPECT_THAT(Runnel("run" + Difference() + "--feed [1]", 1), HasSubstr("several inputs"));
}

TEST(Inputs, ComeFromStandardInputAndPipes) {
  const std::string model = Echo(DType::kString, {-1});
  const std::string piped = "printf 'Late, but good\\nFine\\n' | ./runnel ";
  EXPECT_EQ(Shell(piped + "run" + model + "--feed -"),
            "y: string[2] [\"Late, but good\", \"Fine\"]\n");
  for (const char* path : {"-", "/dev/stdin"}) {
    EXPECT_EQ(Shell(piped + "score" + model + "--data " + path),
              "{\"y\":\"Late, but good\"}\n{\"y\":\"Fine\"}\n");
  }
}

TEST(Inputs, AreDecodedForScoreAsForRun) {
  const std::string score = "score" + Echo(DType::kString, {-1}) + "--data";
  EXPECT_EQ(Runnel(score + File("t.csv", "\xFF\xFEx\0\n\0\xE9\0"s)), "{\"y\":\"é\"}\n");
  EXPECT_EQ(Runnel(score + File("t.csv", "x\n\xE9") + "--encoding latin1"), "{\"y\":\"é\"}\n");
  EXPECT_THAT(Runnel(score + File("t.csv", "x\n\xE9"), 1),
              AllOf(HasSubstr("line 2"), HasSubstr("--encoding")));
}

TEST(Inputs, MayBeSentencesThatStartWithABraceForScoreAsForRun) {
  const std::string model = Echo(DType::kString, {-1});
  const std::string file = File("t.txt", "{name} is late\n");
  EXPECT_EQ(Runnel("run" + model + "--feed" + file), "y: string[1] [\"{name} is late\"]\n");
  EXPECT_EQ(Runnel("score" + model + "--data" + file), "{\"y\":\"{name} is late\"}\n");
  const std::string records = File("t.txt", R"({ "x": "late"})");
  EXPECT_THAT(Shell("(./runnel score" + model + "--data" + records + "2>&1)"),
              AllOf(HasSubstr("read as JSON Lines"), HasSubstr(R"({"y":"late"})")));
}

TEST(Inputs, MayBeAVectorInOneRowForScoreAsForRun) {
  const std::string model = Echo(DType::kInt32, {-1});
  EXPECT_EQ(Runnel("run" + model + "--feed" + File("t.csv", "4,5\n")), "y: int32[2] [4, 5]\n");
  EXPECT_EQ(Runnel("score" + model + "--data" + File("t.csv", "4,5\n")), "{\"y\":4}\n{\"y\":5}\n");
}

TEST(Images, FeedTheirPixelsInTheInputsLayoutAndTheStatedScale) {
  const std::string image = File("a.png", TwoPixels());
  EXPECT_THAT(Fed(Echo(DType::kUint8, {-1, -1, 3}), image),
              Is(As(DType::kUint8, Ints({1, 2, 3}, {0, 51, 102, 255, 153, 204}))));
  EXPECT_THAT(Fed(Echo(DType::kFloat32, {-1, 3, 1, 2}), image + "--pixels 0..1"),
              IsNear(Floats({1, 3, 1, 2}, {0, 1, 0.2, 0.6, 0.4, 0.8})));
  const std::string model = Echo(DType::kFloat32, {-1, 1, 1, 3});
  EXPECT_THAT(Fed(model, image + "--resize --pixels -1..1"),
              IsNear(Floats({1, 1, 1, 3}, {0, -0.2, 0.2})));
  EXPECT_THAT(Fed(model, image + "--resize --pixels imagenet"),
              IsNear(Floats({1, 1, 1, 3}, {(0.5 - 0.485) / 0.229, (0.4 - 0.456) / 0.224,
                                           (0.6 - 0.406) / 0.225})));
  EXPECT_THAT(Fed(model, image + "--resize --pixels caffe"),
              IsNear(Floats({1, 1, 1, 3}, {153 - 103.939, 102 - 116.779, 127.5 - 123.68})));
  EXPECT_THAT(Runnel("run" + model + "--feed" + image, 1),
              AllOf(HasSubstr("2 wide"), HasSubstr("--resize")));
  EXPECT_THAT(Fed(Echo(DType::kFloat32, {-1, 4}), File("grey.png", Png(Iota({2, 2, 1})))),
              Is(Iota({1, 4})));
}

TEST(Images, FeedAStringTheirBytes) {
  Graph g;
  g.Node("y", "StringLength", {g.Input("x", DType::kString, Sizes{-1})});
  EXPECT_THAT(Fed(Saved(g), File("a.png", TwoPixels())),
              Is(Ints({static_cast<int>(TwoPixels().size())})));
}

TEST(Images, InAFolderAreScoredByNameAndNeverPadded) {
  Graph g;
  g.Node("y", "Min", {g.Input("x", DType::kInt32, Sizes{-1, -1, -1, 1}), Ints({1, 2, 3})});
  File("in/b/wide.PNG", Png(Ints({1, 2, 1}, {7, 8})));
  File("in/a.png", Png(Ints({1, 1, 1}, {9})));
  File("in/._a.png", "a file manager's");
  File("in/notes.txt", "no image");
  const std::string folder = ScratchPath("in");
  const std::string score = "score" + Saved(g) + "--data " + folder;
  EXPECT_EQ(Runnel(score), "{\"file\":\"" + folder + "/a.png\",\"y\":9}\n{\"file\":\"" + folder +
                               "/b/wide.PNG\",\"y\":7}\n");
  File("in/c.jpg", "damaged");
  EXPECT_THAT(Runnel(score, 1), AllOf(HasSubstr("notes.txt"), HasSubstr("in/c.jpg: ")));
}

TEST(Results, CarryKeptColumnsAndLabelsAsText) {
  const std::string score = "score" + Echo(DType::kFloat32, {-1, 3}) + "--keep id --labels" +
                            File("labels.txt", "cat, tabby\r\n=dog\r\nbird\r\n\r\n") + "--data";
  const std::string table = File("t.csv", "u,ID,v,w\n3,007,1,2\n1,@x,nan,1\n");
  Runnel(score + table + "--top 2 --fetch " + ScratchPath("out.csv").string());
  EXPECT_EQ(Contents(ScratchPath("out.csv")),
            "\"id\",\"y.class.0\",\"y.class.1\",\"y.score.0\",\"y.score.1\"\n"
            "\"007\",\"cat, tabby\",\"bird\",3,2\n\"'@x\",\"cat, tabby\",\"bird\",1,1\n");
  EXPECT_EQ(Runnel(score + File("t.jsonl", R"({"id": 12, "x": [0, 5, 1]})")),
            "{\"id\":\"12\",\"y.class\":[\"=dog\"],\"y.score\":[5]}\n");
  EXPECT_THAT(
      Runnel(score + File("t.jsonl", R"({"id": 123456789012345678901, "x": [0, 5, 1]})"), 1),
      HasSubstr("put it in quotes"));
  EXPECT_THAT(Runnel(score + table + "--fetch " + ScratchPath("y.npy").string(), 1),
              HasSubstr("--keep"));
  EXPECT_THAT(Runnel(score + File("t.csv", "u,v,w\n1,2,3\n"), 1),
              HasSubstr("no column is headed \"id\""));
}

TEST(Results, AreRankedWhenPrinted) {
  const std::string run = "run" + Echo(DType::kFloat32, {-1, 3}) + "--feed 1,3,2 ";
  EXPECT_EQ(Runnel(run + "--top 2"), "y:\n           3  1\n           2  2\n");
  EXPECT_THAT(Runnel(run + "--labels" + File("labels.txt", "a\nb\n"), 1),
              HasSubstr("3 classes, but there are 2 labels"));
}

TEST(BenchCommand, SaysWhichShapesItMadeUp) {
  const std::string bench = "bench examples/digits/model --seconds 0 ";
  EXPECT_THAT(Runnel(bench), HasSubstr("made up pixels: float32[1,64]"));
  EXPECT_THAT(Runnel(bench + "--shape 8,64 --json"), HasSubstr(R"("made_up": {"pixels": [8,64]})"));
  EXPECT_THAT(Runnel(bench + "--shape pixels=8,-1", 1), HasSubstr("not a shape"));
}

}  // namespace
}  // namespace runnel::testing

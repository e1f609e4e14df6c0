#include "tensor_io/tensor_file.h"

#include <cmath>

#include "runnel/testing.h"
#include "tensor_io/files.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;
using namespace std::string_literals;

const std::string kArrays = "tests/fixtures/arrays/";

TensorInfo Input(DType dtype = DType::kFloat32, std::optional<Sizes> shape = Sizes{-1, -1}) {
  return {.name = "b", .dtype = dtype, .shape = std::move(shape)};
}

Outcome Word(const std::string& word, const TensorInfo& input = Input()) {
  Tensor tensor;
  const Outcome outcome = Try([&] { tensor = io::TensorsFromWord(word, {input})[0]; });
  return outcome.error ? outcome : Outcome{{tensor}};
}

Outcome File(const std::string& name, const std::string& bytes, const TensorInfo& input = Input()) {
  return Word(ScratchFile(name, bytes), input);
}

TEST(Npy, ReadsAnyOrderAndConvertsToTheInputsType) {
  EXPECT_THAT(Word(kArrays + "fortran.npy"), Is(Iota({2, 3, 4})));
  EXPECT_THAT(Word(kArrays + "big_endian.npy", Input(DType::kUint8)),
              Is(Iota({2, 3}, DType::kUint8)));
  EXPECT_THAT(Word(kArrays + "unicode.npy", Input(DType::kString)),
              Is(Strings({"naïve", "", "😀"})));
}

TEST(Npy, RefusesPicklesAndEveryTruncation) {
  EXPECT_THAT(Word(kArrays + "objects.npy"), FailsWith(HasSubstr("pickle")));
  const std::string whole = Contents(kArrays + "fortran.npy");
  for (size_t size = 6; size < whole.size(); ++size) {
    EXPECT_THAT(File("x.npy", whole.substr(0, size)), FailsWith(HasSubstr("truncated"))) << size;
  }
}

TEST(Npz, PicksTheArrayWithTheInputsName) {
  for (const char* name : {"stored.npz", "compressed.npz"}) {
    EXPECT_THAT(Word(kArrays + name), Is(Floats({2, 3}, {0, -1, -2, -3, -4, -5})));
    EXPECT_THAT(Word(kArrays + name, {.name = "c"}), FailsWith(HasSubstr("there are a, b")));
  }
}

TEST(Npz, TakesTheLastOfTwoArraysWithOneName) {
  std::string bytes = Contents(kArrays + "stored.npz");
  for (size_t at = bytes.find("a.npy"); at != std::string::npos; at = bytes.find("a.npy", at))
    bytes[at] = 'b';
  EXPECT_THAT(File("x.npz", bytes), Is(Floats({2, 3}, {0, -1, -2, -3, -4, -5})));
}

TEST(Npz, GivesTheRightAnswerOrNoneForAnyChangedByte) {
  const std::string whole = Contents(kArrays + "compressed.npz");
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] = static_cast<char>(~changed[i]);
    const Outcome outcome = File("x.npz", changed);
    if (!outcome.error) {
      EXPECT_THAT(outcome, Is(Floats({2, 3}, {0, -1, -2, -3, -4, -5}))) << i;
    }
  }
}

TEST(Files, AreToldByTheirContentUnlessTheyMayBeSentences) {
  EXPECT_THAT(File("x", "BMI,age\n0,1\n"), Is(Iota({1, 2})));
  EXPECT_THAT(File("x.txt", "[[0, 1]]"), Is(Iota({1, 2})));
  EXPECT_THAT(File("x.txt", "[one]\n", Input(DType::kString, Sizes{-1})), Is(Strings({"[one]"})));
}

TEST(Json, ReadsArraysWhereverScriptsPutThem) {
  for (const char* text : {"[[1, NaN]]", R"({"a": 0, "b": [[1, "nan"]]})",
                           R"({"instances": [{"a": 0, "b": [true, NaN]}]})"}) {
    EXPECT_THAT(File("x.json", text), Is(Floats({1, 2}, {1, NAN}))) << text;
  }
  EXPECT_THAT(File("x.json", "[[1], [2, 3]]"), FailsWith(HasSubstr("ragged")));
  EXPECT_THAT(File("x.json", "[1, null]"), FailsWith(HasSubstr("null at [1]")));
  EXPECT_THAT(File("x.json", "[1,\n2"), FailsWith(HasSubstr("line 2")));
  EXPECT_THAT(File("x.json", std::string(100'000, '[') + std::string(100'000, ']')),
              FailsWith(HasSubstr("rank")));
}

TEST(Words, AreValuesOrRawFiles) {
  EXPECT_THAT(Word("0.5", Input(DType::kFloat32, std::nullopt)), Is(Scalar(0.5F)));
  EXPECT_THAT(Word("1,9007199254740993", Input(DType::kInt64, Sizes{-1})),
              Is(Longs({1, 9007199254740993})));
  EXPECT_THAT(Word("good film", Input(DType::kString, Sizes{-1})), Is(Strings({"good film"})));
  EXPECT_THAT(Word("@" + ScratchFile("raw", "a\0b"s).string(), Input(DType::kString, Sizes{})),
              Is(Scalar("a\0b"s)));
  EXPECT_THAT(Word("absent.npy", Input(DType::kString)), FailsWith(ErrorCode::kNotFound));
}

TEST(Words, MustFitTheInputsType) {
  EXPECT_THAT(Word("256", Input(DType::kUint8)),
              FailsWith(HasSubstr("256 at [0,0] does not fit uint8")));
  EXPECT_THAT(Word("1.5", Input(DType::kInt32)), FailsWith(HasSubstr("does not fit")));
  EXPECT_THAT(Word("1e39"), FailsWith(HasSubstr("does not fit")));
}

TEST(Outputs, ReadBackAsTheyWere) {
  const Tensor numbers = Floats({2, 2}, {0.1, -INFINITY, NAN, 1e-30});
  for (const char* name : {"x.npy", "x.csv", "x.tsv", "x.json"}) {
    EXPECT_THAT(File(name, io::EncodeTensor(name, numbers)), Is(numbers)) << name;
  }
  const Tensor strings = Strings({"\"NaN\"\n", "\xFF"});
  for (const char* name : {"x.npy", "x.json"}) {
    EXPECT_THAT(File(name, io::EncodeTensor(name, strings), Input(DType::kString)), Is(strings))
        << name;
  }
}

TEST(Outputs, KeepStringsFromBecomingFormulas) {
  EXPECT_EQ(io::EncodeTensor("x.csv", Strings({1, 2}, {"=1+1", "a\"b"})), "\"'=1+1\",\"a\"\"b\"\n");
}

TEST(Outputs, AppearTogetherOrNotAtAll) {
  const auto first = ScratchFile("out/a", "old");
  EXPECT_THAT(
      Try([&] { io::WriteFiles({{first, "new"}, {first.parent_path() / "missing/b", "new"}}); }),
      FailsWith(HasSubstr("missing/b")));
  EXPECT_EQ(Contents(first), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(first.parent_path()), {}), 1);
}

}  // namespace
}  // namespace runnel::testing

#include "tensor_io/table.h"

#include "runnel/testing.h"
#include "tensor_io/csv.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using namespace std::string_literals;
using Inputs = std::vector<TensorInfo>;

TensorInfo Numbers(const std::string& name, Sizes shape = {-1, -1}) {
  return {.name = name, .dtype = DType::kFloat32, .shape = std::move(shape)};
}

TensorInfo Text(const std::string& name) {
  return {.name = name, .dtype = DType::kString, .shape = Sizes{-1}};
}

Outcome Read(const std::string& bytes, const Inputs& inputs = {Numbers("b")},
             std::string_view extension = ".csv") {
  std::vector<Tensor> tensors;
  const Outcome outcome =
      Try([&] { tensors = io::DecodeCsv(io::DecodeText(bytes), extension, inputs); });
  return outcome.error ? outcome : Outcome{tensors};
}

std::vector<std::string> Notes(const std::string& text, const Inputs& inputs) {
  return io::Table(io::InMemory(text), ".csv", inputs).notes();
}

TEST(Table, IsTheSameHoweverItWasSaved) {
  for (const std::string& text :
       {"1.5,-2\n4,0.25"s, "1.5\t-2\r4\t.25\r"s, "1.5,-2\r\r\n4,0.25\r\r\n\x1A"s,
        "# a c\n 1.5e+00  -2\n# later\n 4 2.5E-1\n"s,
        "\xEF\xBB\xBFx,y\r\n1.5,-2\r\n4,0.25\r\n,\r\n"s, "Title\n\nx;y\n1,5;-2\n\n4;0,25\n"s,
        "Title,,\n,,\n,x,y\n,1.5,-2\n,4,0.25\n"s, "Title of mine\n1.5,-2\n4,0.25\n"s,
        "sep=|\n1.5|−2|\n+4|\"0.25\"|\n"s, "\"1,5\",-2\n4,\"0,25\"\n"s,
        "Na,Mg\n1.5, -2\n4, 0.25\n"s, ",x,y\n0,1.5,-2\n1,4,0.25\n"s, ",0,1\n0,1.5,-2\n1,4,0.25\n"s,
        "id, B.1 ,B.0\n#7,-2,1.5\n#8,0.25,4\n"s, "b,b.1\n1.5,-2\n4,0.25\n"s,
        "# b.1,b.0\n-2,1.5\n0.25,4\n"s, "# b.1 b.0\n-2 1.5\n0.25 4\n"s}) {
    EXPECT_THAT(Read(text), Is(Floats({2, 2}, {1.5, -2, 4, 0.25}))) << text;
  }
}

TEST(Table, NotesAnEmptyRowUnderTheHeader) {
  EXPECT_THAT(Notes("x,y\n,\n1,2\n", {Numbers("x", {-1}), Numbers("y", {-1})}),
              ElementsAre(HasSubstr("empty: line 2")));
}

TEST(Table, DoesNotRoundALargeInteger) {
  const Inputs ids = {{.name = "id", .dtype = DType::kInt64, .shape = Sizes{-1}}};
  EXPECT_THAT(Read("9007199254740993.0\n", ids), Is(Longs({9007199254740993})));
  EXPECT_THAT(Read("-9223372036854775809\n", ids), FailsWith(HasSubstr("does not fit int64")));
}

TEST(Table, NamesTheCauseInsteadOfGuessing) {
  const std::pair<std::string, std::string> files[] = {
      {"1,2\n3\n", "line 2: it has 1 cell, but line 1 has 2"},
      {"1,2\r3,4,5\r", "line 2: it has 3 cells"},
      {"1,2\n,4\n", "line 2: a cell is empty"},
      {"1\n\n2\n", "line 2: a cell is empty"},
      {"b\n1\n\"\"\n", "line 3: a cell is empty"},
      {"1,x\n3,4\n", "line 1: \"x\" is not a plain number (column 2)"},
      {"NA,NA\n3,4\n", "line 1: \"NA\""},
      {"x,y\nlow,high\n3,4\n", "line 2: \"low\" is not a plain number (column \"x\")"},
      {"b,city\nunknown,Rome\n41,Oslo\n", "line 2: \"unknown\""},
      {"b,note\n1,\"two\nlines\"\n#DIV/0!,z\n", "line 4: \"#DIV/0!\""},
      {"1,234;5\n", "thousands"},
      {"1,5;1.234\n", "different marks"},
      {"0,1\n0.5,1.5\n", "numbers of the columns"},
      {"b.0,b.2\n1,2\n", "no column is headed \"b.1\""},
      {"b.0,b.1,b.1\n1,2,3\n", "two columns stand for \"b.1\""},
      {"1,\"2\n", "never closed"},
      {"b,t\n1,\"Great\n2,dull\n3,she said \"no\" twice\n4,fine\n", "line 2: it has a quote"},
      {"t,b\n\"Hi\" she said,\"1\"\n", "line 2: it has a quote"},
      {"b.0,b.1\n1,2\n# see,\"draft\n3,4\n", "line 3: a quote in this comment"},
      {"a,c\n", "no row"}};
  for (const auto& [text, cause] : files)
    EXPECT_THAT(Read(text), FailsWith(HasSubstr(cause))) << text;
}

TEST(Table, HoldsToItsFirstRowsToTheEnd) {
  std::string rows;
  for (int i = 0; i < 20'000; ++i) rows += ";1,500;2\r\n";
  EXPECT_THAT(Read(rows), FailsWith(HasSubstr("thousands")));
  EXPECT_THAT(Read(rows + "7;1,5;2"), FailsWith(HasSubstr("thousands")));
  EXPECT_THAT(Read(rows + ";1,5;2\n7;1;2"),
              FailsWith(HasSubstr("line 20002: it has a cell to the left")));
  EXPECT_THAT(Read(rows + ";1,5;2.5"), FailsWith(HasSubstr("\"2.5\" on line 20001")));
  const Tensor all = Read(rows + ";1,5;2")[0];
  EXPECT_THAT(all.shape(), ElementsAre(20'001, 2));
  EXPECT_EQ(std::ranges::count(all.values<float>(), 1.5F), 20'001);
}

TEST(Table, LooksOnlyAtItsStartBeforeTheOnePass) {
  std::string text = "id,b\n";
  for (int i = 0; i < 200'000; ++i) text += "#1,2\n";
  size_t bytes = 0;
  const io::ReadAt counted = [&](int64_t offset, int64_t count) {
    std::string piece = io::InMemory(text)(offset, count);
    bytes += piece.size();
    return piece;
  };
  EXPECT_EQ(io::Table(counted, ".csv", {Numbers("b")}).rows(), 200'000);
  EXPECT_LT(bytes, 2 * text.size());
}

TEST(Table, ReadsARowLongerThanItsBuffer) {
  const std::string sentence(300'000, 'a');
  EXPECT_THAT(Read("s\n\"" + sentence + "\n\"\nb\n", {Text("s")}),
              Is(Strings({sentence + "\n", "b"})));
}

TEST(Table, FitsRowsToTheInputsShape) {
  EXPECT_THAT(Read("0,1,2,3\n", {Numbers("b", {-1, 2, 2})}), Is(Iota({1, 2, 2})));
  EXPECT_THAT(Read("0,1,2,3\n", {Numbers("b", {-1, -1, 2})}), Is(Iota({1, 2, 2})));
  EXPECT_THAT(Read("0,1,2\n", {Numbers("b", {-1})}), Is(Iota({3})));
  EXPECT_THAT(Read("name,b\nAda,0\nBo,1\n", {Numbers("b", {-1})}), Is(Iota({2})));
  EXPECT_THAT(Read("b\n0,5\n1,5\n", {Numbers("b", {-1})}), Is(Floats({0.5, 1.5})));
  EXPECT_THAT(Read("Preis\n0,5\n1,5\n", {Numbers("b", {-1})}),
              FailsWith(HasSubstr(R"(if the commas are decimal marks, head the column "b")")));
  EXPECT_THAT(Read("x,y,z\n0,1,2\n", {Numbers("x", {-1, 3})}), Is(Iota({1, 3})));
  EXPECT_THAT(Read("id,u,v\n7,0,1\n", {Numbers("b", {-1, 2})}),
              FailsWith(HasSubstr(R"(takes 2 values a row, but gets 3 columns ("id", "u", "v"))")));
}

TEST(Table, GivesEachInputItsColumns) {
  const Inputs inputs = {Text("city"), Numbers("x", {-1, 2}), Numbers("X", {-1})};
  const Outcome outcome = Read("u; City ;X;v\n1;Rome;5;2\n3;#1 town;6;4\n", inputs);
  EXPECT_THAT(outcome[0], Is(Strings({"Rome", "#1 town"})));
  EXPECT_THAT(outcome[1], Is(Floats({2, 2}, {1, 2, 3, 4})));
  EXPECT_THAT(outcome[2], Is(Floats({5, 6})));
  EXPECT_THAT(Read("u,town,X,v\n1,Rome,5,2\n", inputs),
              FailsWith(AllOf(HasSubstr("no column is headed \"city\""), HasSubstr("\"town\""))));
}

TEST(Table, SaysWhatItTookAndLeftOut) {
  const Inputs pair = {Numbers("b", {-1, 2})};
  EXPECT_THAT(Notes("b.0,b.1,other\n1,2,3\n,,\n", pair), IsEmpty());
  EXPECT_THAT(Notes("Title\nu,v\n1,2\n,\n3,4\n", pair),
              ElementsAre(HasSubstr(R"("b" takes 2 columns ("u", "v"))"), HasSubstr("lines 1, 4")));
  EXPECT_THAT(Notes("id,b,b\n7,1,2\nTotal,1,2\n", pair), ElementsAre(HasSubstr("\"Total\"")));
  EXPECT_THAT(Notes("0,1\n5,7\n", pair), ElementsAre(HasSubstr("line 1 is taken for data")));
  EXPECT_THAT(Notes("0\n7\n8\n", {Numbers("b")}),
              ElementsAre(HasSubstr("line 1 is taken for data")));
  EXPECT_THAT(Notes("\n1\n2\n", {Numbers("b")}), ElementsAre(HasSubstr("empty: line 1")));
  EXPECT_THAT(io::Table(io::InMemory("Text, he said\nwell, yes\n"), ".txt", {Text("text")}).notes(),
              ElementsAre(HasSubstr("by the header on line 1")));
  EXPECT_THAT(Notes("review\ngood\n", {Text("s")}),
              ElementsAre(HasSubstr("line 1 is taken for data")));
}

TEST(Table, ReadsStringsAsCellsOrLines) {
  const Inputs input = {Text("b")};
  EXPECT_THAT(Read("a,b\n1,\"x, \"\"y\"\"\nz\"\n2,007\n", input),
              Is(Strings({"x, \"y\"\nz", "007"})));
  EXPECT_THAT(Read(",review\n0,good\n1,b\n", input), Is(Strings({"good", "b"})));
  EXPECT_THAT(Read("a, b\n1, Rome\n2, \" Oslo\"\n", input), Is(Strings({"Rome", " Oslo"})));
  EXPECT_THAT(Read("a,b\n1, Rome\n", input), Is(Strings({" Rome"})));
  EXPECT_THAT(Read("a\nb\nc\n", input), Is(Strings({"a", "b", "c"})));
  EXPECT_THAT(Read("a\tb\r\n1\tone, two\r\n", input, ".txt"), Is(Strings({"one, two"})));
  EXPECT_THAT(Read("\n[one], two\r\n\n\"three\n\n", input, ".txt"),
              Is(Strings({"", "[one], two", "", "\"three"})));
  EXPECT_THAT(Read("a, b\nand then c\n", input, ""), Is(Strings({"a, b", "and then c"})));
  EXPECT_THAT(Read("caf\xE9\n", input, ".txt"), FailsWith(HasSubstr("--encoding")));
}

TEST(Text, IsDecodedByItsMarkOrItsStatedEncoding) {
  EXPECT_EQ(io::DecodeText("\xFF\xFE\xE9\0\x3D\xD8\x00\xDE"s, "latin1"), "é😀");
  EXPECT_EQ(io::DecodeText("\xFE\xFF\0\xE9"s), "é");
  EXPECT_EQ(io::DecodeText(std::string(100'000, '\x80'), "windows-1252").size(), 300'000);
  EXPECT_THAT(Try([] { io::DecodeText("\xFF\xFE\xE9\0z"s); }),
              FailsWith(HasSubstr("not UTF-16 at byte 4")));
  EXPECT_THAT(Try([] { io::DecodeText("a", "morse"); }), FailsWith(HasSubstr("\"morse\"")));
}

}  // namespace
}  // namespace runnel::testing

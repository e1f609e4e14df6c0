#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using namespace std::string_literals;

std::string ConstNode(const std::string& tensor) {
  return "node { name: 'c' op: 'Const' attr { key: 'value' value { tensor { " + tensor + " } } } }";
}

Outcome Constant(const std::string& tensor) {
  return TryRun(Session::FromGraphDef(ConstNode(tensor)), {}, {"c"});
}

Outcome Loading(const std::string& bytes) {
  return Try([&] { Session::FromGraphDef(bytes); });
}

std::string Repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(Constants, RepeatTheLastListedElement) {
  EXPECT_THAT(Constant("dtype: DT_INT16 tensor_shape { dim { size: 4 } } int_val: [1, -2]"),
              Is(Of<int16_t>({4}, {1, -2, -2, -2})));
  EXPECT_THAT(Constant("dtype: DT_COMPLEX64 tensor_shape { dim { size: 2 } } scomplex_val: [1, 2]"),
              Is(Of<std::complex<float>>({2}, {{1, 2}, {1, 2}})));
  EXPECT_THAT(Constant("dtype: DT_HALF half_val: 15360"), Is(Ones({}, DType::kFloat16)));
  EXPECT_THAT(Constant("dtype: DT_STRING tensor_shape { dim { size: 2 } }"), Is(Strings({"", ""})));
}

TEST(Constants, ReadPackedStringsAndAnyTrueByte) {
  EXPECT_THAT(
      Constant(
          R"(dtype: DT_STRING tensor_shape { dim { size: 2 } } tensor_content: '\001\002abc')"),
      Is(Strings({"a", "bc"})));
  const Outcome flag = Constant(R"(dtype: DT_BOOL tensor_content: '\377')");
  EXPECT_EQ(*static_cast<const uint8_t*>(flag[0].data()), 1);
}

TEST(Constants, FillALargeTensorOnlyWhenItIsNeeded) {
  EXPECT_THAT(Constant("dtype: DT_FLOAT tensor_shape { dim { size: 100000 } } float_val: 1"),
              Is(Ones({100000})));
  const Session session = Session::FromGraphDef(
      ConstNode("dtype: DT_FLOAT tensor_shape { dim { size: 10000000000 } } float_val: 1"));
  EXPECT_LT(session.Inspect().weight_bytes, 100);
}

TEST(Constants, FailOnlyTheRunsThatNeedABadOne) {
  const Session session = Session::FromGraphDef(
      ConstNode("dtype: DT_FLOAT tensor_shape { dim { size: 2 } } tensor_content: 'abcd'") +
      "node { name: 'other' op: 'NoOp' }");
  EXPECT_THAT(TryRun(session, {}, {}, {"other"}), Succeeds());
  EXPECT_THAT(TryRun(session, {}, {"c"}),
              FailsWith(AllOf(HasSubstr("\"c\""), HasSubstr("needs 8 bytes"))));
}

TEST(Constants, RefuseSizesThatTheFileDoesNotBack) {
  EXPECT_THAT(Constant("dtype: DT_FLOAT tensor_shape { dim { size: -1 } }"),
              FailsWith(HasSubstr("negative")));
  EXPECT_THAT(
      Constant("dtype: DT_FLOAT tensor_shape { dim { size: 1000000000 } } float_val: [1, 2]"),
      FailsWith(HasSubstr("limit")));
  EXPECT_THAT(Constant(R"(dtype: DT_STRING tensor_content: '\177a')"),
              FailsWith(HasSubstr("damaged")));
}

TEST(OldProducers, MeanAnyShapeByAnEmptyOne) {
  const std::string node =
      "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT_REF } } "
      "attr { key: 'shape' value { shape {} } } }";
  const TensorInfo old = Session::FromGraphDef(node + "versions { producer: 21 }").Describe("x");
  EXPECT_EQ(old.dtype, DType::kFloat32);
  EXPECT_EQ(old.shape, std::nullopt);
  EXPECT_EQ(Session::FromGraphDef(node + "versions { producer: 22 }").Describe("x").shape, Sizes());
}

TEST(TextFormat, TakesAByteOrderMarkCommentsAndNewerFields) {
  EXPECT_THAT(Loading("\xEF\xBB\xBF# note\r\nnode { name: 'a' op: 'NoOp' future { x: 1 } }\r\n"),
              Succeeds());
}

TEST(TextFormat, NamesTheLineOfAMistake) {
  EXPECT_THAT(Loading("node {\n  name: 'a'\n  op 'NoOp'\n}"), FailsWith(HasSubstr("line 3")));
}

TEST(Limits, BoundNesting) {
  EXPECT_THAT(Loading("node { " + Repeated("attr { value { func { ", 100'000)),
              FailsWith(HasSubstr("deep")));
  EXPECT_THAT(Loading("node { " + Repeated("unknown { ", 100'000)), FailsWith(HasSubstr("deep")));
}

TEST(Limits, BoundNodes) {
  const std::string node = "\n\x06\n\x01n\x12\x01N"s;
  EXPECT_THAT(Loading(Repeated(node, 1'000'001)),
              FailsWith(ErrorCode::kResourceExhausted, HasSubstr("1000001 nodes")));
}

TEST(Limits, BoundTheMemoryThatParsingTakes) {
  EXPECT_THAT(Loading(Repeated("\n\0"s, 10'000'000)),
              FailsWith(ErrorCode::kResourceExhausted, HasSubstr("memory")));
}

}  // namespace
}  // namespace runnel::testing

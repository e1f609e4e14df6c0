// Tensors as text. The expected strings are TensorFlow 2.22's.

#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

Outcome Formatted(const Tensor& tensor, int summarize = -1) {
  return Op("StringFormat", {{"summarize", summarize}}).Run(tensor);
}

TEST(StringFormat, PrintsAsManyDigitsAsTellANumberApart) {
  EXPECT_THAT(Formatted(Floats({1.0F / 3, 0.1F, 1e10F, 123456789.0F, 1e-5F, 1234567, 1e6F})),
              Is(Scalar("[0.333333343 0.1 1e+10 123456792 1e-05 1234567 1e+06]")));
  EXPECT_THAT(Formatted(Doubles({1.0 / 3, 0.1, 1e10, 0.1 + 0.2, 1e15})),
              Is(Scalar("[0.33333333333333331 0.1 10000000000 0.30000000000000004 1e+15]")));
  EXPECT_THAT(Formatted(As(DType::kFloat16, Floats({0.333251953125F, 2.5F}))),
              Is(Scalar("[0.333251953 2.5]")));
  EXPECT_THAT(Formatted(As(DType::kBFloat16, Floats({0.333984375F, 1236992}))),
              Is(Scalar("[0.333984375 1236992]")));
}

TEST(StringFormat, PrintsSpecialValues) {
  EXPECT_THAT(Formatted(Floats({-0.0F, INFINITY, -INFINITY, NAN, -NAN, 1e-40F})),
              Is(Scalar("[-0 inf -inf nan -nan 0]")));
}

TEST(StringFormat, QuotesAndEscapesStringsOfAnyRank) {
  EXPECT_THAT(Formatted(Scalar("a\"\né")), Is(Scalar(R"("a\"\né")")));
  EXPECT_THAT(Formatted(Strings({"a", "b"})), Is(Scalar(R"(["a" "b"])")));
}

TEST(StringFormat, LeavesOutTheMiddleOrEverything) {
  const Tensor matrix = Iota({3, 4}, DType::kInt32);
  EXPECT_THAT(Formatted(matrix, 1), Is(Scalar("[[0 ... 3]\n ...\n [8 ... 11]]")));
  EXPECT_THAT(Formatted(matrix, 0), Is(Scalar("[\n ...]")));
  EXPECT_THAT(Formatted(Scalar(7), 0), Is(Scalar("...")));
  EXPECT_THAT(Formatted(Ones({2, 0})), Is(Scalar("[\n ...]")));
  EXPECT_THAT(Formatted(Ones({0, 2})), Is(Scalar("[]")));
}

TEST(Assert, PrintsNumbersAsStringFormatDoes) {
  EXPECT_THAT(Op("Assert").Outputs(0).Run(Scalar(false), Floats({1.0F / 3, 0.1F})),
              FailsWith(HasSubstr("[0.333333343 0.1]")));
}

}  // namespace
}  // namespace runnel::testing

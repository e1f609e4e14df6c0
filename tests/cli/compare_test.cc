// `runnel compare`, as a user runs it.

#include <nlohmann/json.hpp>

#include "runnel/testing.h"
#include "tests/cli/shell.h"

namespace runnel::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Json = nlohmann::json;

const std::string kDigits = "compare examples/digits/model --seconds 0 ";

// Under `exact`, "y" is x rounded to a multiple of 8. Otherwise it is x.
Graph RoundsWhenExact() {
  Graph g;
  const auto product =
      g.Op("MatMul", {g.Input("x", DType::kFloat32, Sizes{-1, 2}), Floats({2, 2}, {1, 0, 0, 1})});
  g.Node("y", "Sub", {g.Op("AddV2", {product, Scalar(1e8F)}), Scalar(1e8F)});
  g.Node("top", "ArgMax", {"y", Scalar(1)});
  return g;
}

TEST(CompareCommand, PrintsARowForEachPrecision) {
  EXPECT_THAT(Runnel(kDigits + "--feed examples/digits/pixels.npy"),
              AllOf(HasSubstr("weights MB"), HasSubstr("\nexact "), HasSubstr("\nfloat32 "),
                    HasSubstr("\nbfloat16 "), HasSubstr("\nint8 "), HasSubstr("100.00%  scores")));
}

TEST(CompareCommand, MeasuresErrorsAgainstExactOverAllTheData) {
  // Exact gives 8,8 and 16,0 and 0,16. Only the first row's top class differs.
  const std::string data = ScratchFile("x.csv", "7,9\n16,0\n0,18\n");
  const Json rows = Json::parse(Runnel("compare" + Saved(RoundsWhenExact()) + "--data " + data +
                                       " --batch 2 --fetch y --fetch top --precision float32"
                                       " --seconds 0 --json"));
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0]["precision"], "exact");
  EXPECT_EQ(rows[0]["outputs"][0]["error"], 0);
  const Json& outputs = rows[1]["outputs"];
  EXPECT_NEAR(outputs[0]["error"], std::sqrt(6.0 / 640), 1e-6);
  EXPECT_NEAR(outputs[0]["agreement"], 2.0 / 3, 1e-6);
  EXPECT_TRUE(outputs[1]["error"].is_null());
  EXPECT_NEAR(outputs[1]["agreement"], 2.0 / 3, 1e-6);
}

TEST(CompareCommand, MakesUpInputsIfThereAreNone) {
  EXPECT_EQ(Json::parse(Runnel(kDigits + "--json")).size(), 4);
}

TEST(CompareCommand, RefusesWhatItCannotRun) {
  EXPECT_THAT(Runnel(kDigits + "--fetch socres", 1), HasSubstr("socres"));
  EXPECT_THAT(Runnel(kDigits + "--data absent.npy", 1), HasSubstr("absent.npy"));
  EXPECT_THAT(Runnel(kDigits + "--feed '[[1,2]]'", 1), HasSubstr("64"));
  Runnel(kDigits + "--precision int4", 2);
}

}  // namespace
}  // namespace runnel::testing

// Modules that are damaged or too new. tests/oracle has the results of sound ones.

#include <algorithm>
#include <string>

#include "runnel/testing.h"
#include "tests/oracle/cases.h"

namespace runnel::testing {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

// A recorded call of add, sub, mul, max and min.
class Module : public ::testing::Test {
 protected:
  Module() {
    const std::vector<OracleCase> cases = ReadOracleCases();
    case_ = *std::ranges::find_if(
        cases, [](const OracleCase& c) { return c.description.starts_with("arithmetic "); });
  }

  void Replace(const std::string& text, const std::string& with) {
    case_.graph.replace(case_.graph.find(text), text.size(), with);
  }
  Session Load() const { return Session::FromGraphDef(case_.graph, {.threads = 1}); }
  Outcome Fetch(int output) const { return TryRun(Load(), case_.feeds, {case_.fetches[output]}); }

  OracleCase case_;
};

TEST_F(Module, HasItsOpsCounted) {
  const ModelInfo info = Load().Inspect();
  EXPECT_THAT(info.op_counts, Contains(Pair("stablehlo.multiply", 1)));
  EXPECT_FALSE(info.op_counts.contains("Mul"));
  EXPECT_TRUE(info.unsupported_ops.empty());
}

TEST_F(Module, NamesAnUnknownOpThatARunNeeds) {
  Replace("multiply_v1", "multiplx_v1");
  EXPECT_THAT(Load().Inspect().unsupported_ops, ElementsAre("stablehlo.multiplx"));
  EXPECT_THAT(Fetch(2), FailsWith(HasSubstr("stablehlo.multiplx")));
  EXPECT_THAT(Fetch(0), Succeeds());
}

TEST_F(Module, NamesANewerVersionOfAnOp) {
  Replace("multiply_v1", "multiply_v7");
  EXPECT_THAT(Fetch(2), FailsWith(HasSubstr("stablehlo.multiply of version 7")));
}

TEST_F(Module, NamesANewerVersionOfTheBytecode) {
  case_.graph[case_.graph.find("ML\xEFR") + 4] = 2 * 7 + 1;
  EXPECT_THAT(Fetch(0), FailsWith(HasSubstr("bytecode version 7, from StableHLO_v")));
}

TEST_F(Module, LoadsWhicheverByteIsDamagedAndThenAnswersOrSaysWhy) {
  const std::string sound = case_.graph;
  int refused = 0;
  for (size_t i = sound.find("ML\xEFR"); i < sound.size(); ++i) {
    case_.graph = sound;
    case_.graph[i] = static_cast<char>(~sound[i]);
    const Outcome outcome = Fetch(0);
    refused += outcome.error ? 1 : 0;
    EXPECT_FALSE(outcome.error && outcome.error->code() == ErrorCode::kInternal)
        << outcome.error->what();
  }
  EXPECT_GT(refused, 50);
}

}  // namespace
}  // namespace runnel::testing

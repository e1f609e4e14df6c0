#include "runnel/testing.h"
#include "tests/oracle/cases.h"

namespace runnel::testing {
namespace {

void ExpectTensorFlowsAnswers(const SessionOptions& options) {
  const std::vector<OracleCase> cases = ReadOracleCases();
  ASSERT_FALSE(cases.empty());
  for (const OracleCase& c : cases) {
    Outcome outcome;
    outcome.error = Try([&] {
                      outcome.outputs =
                          Session::FromGraphDef(c.graph, options).Run(c.feeds, c.fetches);
                    }).error;
    EXPECT_THAT(outcome, c.refused ? FailsWith(::testing::HasSubstr(c.op)) : Yields(c.expected))
        << "in " << c.op << " of " << c.description;
  }
}

TEST(Oracle, OpsAgreeWithTensorFlow) {
  ExpectTensorFlowsAnswers({.runtime = Runtime({.threads = 2})});
}

TEST(Oracle, OpsAgreeWithTensorFlowWhenNotOptimized) {
  ExpectTensorFlowsAnswers({.runtime = Runtime({.threads = 1}), .optimize = false});
}

}  // namespace
}  // namespace runnel::testing

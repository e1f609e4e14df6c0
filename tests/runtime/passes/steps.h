#ifndef RUNNEL_TESTS_RUNTIME_PASSES_STEPS_H_
#define RUNNEL_TESTS_RUNTIME_PASSES_STEPS_H_

#include <string>
#include <vector>

#include "runnel/profile.h"
#include "runnel/testing.h"

namespace runnel::testing {

// Checks the optimised graph's results against the plain one's, and returns the ops of its steps.
inline std::vector<std::string> Steps(const Graph& g, const Tensor& x,
                                      const std::vector<std::string>& fetches, int threads = 1) {
  std::vector<TensorMatcher> expected;
  for (const Tensor& plain : g.Load({.threads = 1, .optimize = false}).Run({{"x", x}}, fetches))
    expected.push_back(IsNear(plain, {1e-4, 1e-4}));
  Profile profile;
  EXPECT_THAT(
      Outcome{g.Load({.threads = threads}).Run({{"x", x}}, fetches, {}, {.profile = &profile})},
      Yields(expected));
  std::vector<std::string> ops;
  for (const StepProfile& step : profile.Steps()) ops.push_back(step.op);
  std::erase(ops, "(output)");  // A build with no arena copies each result out.
  return ops;
}

}  // namespace runnel::testing

#endif  // RUNNEL_TESTS_RUNTIME_PASSES_STEPS_H_

// The errors and quirks of kernels/sequence. tests/oracle checks the ordinary results.

#include <cmath>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

// The likeliest alignment is two blanks, at 0.36. The three that spell one label add up to 0.64.
TEST(CTCBeamSearchDecoder, AddsUpTheAlignmentsOfAPath) {
  const Tensor scores =
      Floats({2, 1, 2}, {std::log(0.4F), std::log(0.6F), std::log(0.4F), std::log(0.6F)});
  const Outcome best = Op("CTCBeamSearchDecoder", {{"beam_width", 2}, {"top_paths", 1}})
                           .Outputs(4)
                           .Run(scores, Ints({2}));
  EXPECT_THAT(best[1], Is(Of<int64_t>({1}, {0})));
  EXPECT_THAT(best[3], IsNear(Floats({1, 1}, {std::log(0.64F)})));
}

TEST(CTCGreedyDecoder, RefusesALengthPastTheEnd) {
  EXPECT_THAT(Op("CTCGreedyDecoder").Run(Ones({2, 1, 3}), Ints({3})),
              FailsWith(HasSubstr("there are 2 steps")));
}

}  // namespace
}  // namespace runnel::testing

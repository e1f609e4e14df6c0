// Runs with RUNNEL_MAX_ISA=sse4.2.

#include <oneapi/dnnl/dnnl.h>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

TEST(OneDnn, KeepsToTheCapOnInstructionSets) {
  Graph g;
  g.Node("y", "Conv2D", {g.Input("x"), Ones({2, 2, 8, 1})},
         {{"strides", {1, 1, 1, 1}}, {"padding", "VALID"}});
  EXPECT_THAT(TryRun(g.Load({.threads = 1, .one_dnn = true}), {{"x", Ones({1, 2, 2, 8})}}, {"y"}),
              Is(Floats({1, 1, 1, 1}, {32})));
  EXPECT_EQ(dnnl_get_effective_cpu_isa(), dnnl_cpu_isa_sse41);
}

}  // namespace
}  // namespace runnel::testing

// The attribute bad_indices_policy, on the scatters into a variable or a tensor. The values are
// TensorFlow's.

#include <string>
#include <utility>
#include <vector>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

// Scatters 1, 2, 3 and 7 into a column of three fives, with the second and the third outside it.
Outcome Scattered(const std::string& op, const std::string& policy) {
  const Tensor fives = Floats({3, 1}, {5, 5, 5});
  Graph g;
  const auto scatter = [&](const Graph::Source& target) {
    return g.Op(op, {target, Ints({4, 2}, {1, 0, 0, 1, -1, 0, 2, 0}), Floats({1, 2, 3, 7})},
                {{"bad_indices_policy", policy}});
  };
  if (op.starts_with("Tensor")) return g.Run({}, {scatter(fives)});
  const bool resource = op.starts_with("Resource");
  g.Node("v", resource ? "VarHandleOp" : "VariableV2", {},
         {{"dtype", DType::kFloat32}, {"shape", Attribute::Shape({3, 1})}});
  if (!resource) return g.Run({}, {scatter(g.Op("Assign", {"v", fives}))});
  g.Node("ready", "Identity", {"v", "^" + g.Op("AssignVariableOp", {"v", fives})});
  return g.Run(
      {}, {g.Op("ReadVariableOp", {"v", "^" + scatter("ready")}, {{"dtype", DType::kFloat32}})});
}

TEST(BadIndicesPolicy, DecidesWhetherAScatterSkipsOrFails) {
  const std::vector<std::pair<std::string, Tensor>> results = {
      {"Update", Floats({3, 1}, {5, 1, 7})}, {"Add", Floats({3, 1}, {5, 6, 12})},
      {"Sub", Floats({3, 1}, {5, 4, -2})},   {"Min", Floats({3, 1}, {5, 1, 5})},
      {"Max", Floats({3, 1}, {5, 5, 7})},
  };
  for (const char* family : {"ResourceScatterNd", "ScatterNd", "TensorScatter"}) {
    for (const auto& [how, result] : results) {
      const std::string op = family + how;
      EXPECT_THAT(Scattered(op, "IGNORE"), Is(result)) << op;
      for (const char* policy : {"", "DEFAULT", "ERROR"})
        EXPECT_THAT(Scattered(op, policy), FailsWith(HasSubstr("index "))) << op;
      EXPECT_THAT(Scattered(op, "ignore"), FailsWith(HasSubstr("bad_indices_policy"))) << op;
    }
  }
}

}  // namespace
}  // namespace runnel::testing

// Variables and lookup tables.

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

// A graph with the variable "v", the node "init" that assigns it `initial`, and "read".
Graph WithVariable(const Tensor& initial) {
  Graph g;
  const Sizes shape(initial.shape().begin(), initial.shape().end());
  g.Node("v", "VarHandleOp", {}, {{"dtype", initial.dtype()}, {"shape", Attribute::Shape(shape)}});
  g.Node("init", "AssignVariableOp", {"v", initial});
  g.Node("read", "ReadVariableOp", {"v"}, {{"dtype", initial.dtype()}});
  return g;
}

// The variable after `op` has been applied to it.
Outcome Updated(const Tensor& initial, const std::string& op, std::vector<Graph::Source> inputs) {
  Graph g = WithVariable(initial);
  inputs.insert(inputs.begin(), "v");
  g.Node("update", op, inputs);
  const Session session = g.Load();
  session.Run({}, {}, {"init"});
  const Outcome update = TryRun(session, {}, {}, {"update"});
  return update.error ? update : TryRun(session, {}, {"read"});
}

TEST(Variables, MustBeInitialized) {
  EXPECT_THAT(WithVariable(Scalar(1)).Run({}, {"read"}),
              FailsWith(ErrorCode::kFailedPrecondition, HasSubstr("\"v\"")));
}

TEST(Variables, TakeWholeAndScatteredUpdates) {
  EXPECT_THAT(Updated(Floats({1, 2}), "AssignSubVariableOp", {Floats({3, 1})}),
              Is(Floats({-2, 1})));
  EXPECT_THAT(Updated(Ints({1, 2}), "ResourceScatterAdd", {Ints({1, 1}), Ints({10, 20})}),
              Is(Ints({1, 32})));
  EXPECT_THAT(Updated(Iota({2, 2}), "ResourceScatterMax", {Longs({1}), Scalar(2.5F)}),
              Is(Floats({2, 2}, {0, 1, 2.5, 3})));
  EXPECT_THAT(Updated(Strings({1, 2}, {"a", "b"}), "ResourceScatterNdUpdate",
                      {Ints({1, 2}, {0, 1}), Strings({"c"})}),
              Is(Strings({1, 2}, {"a", "c"})));
}

TEST(Variables, RefuseUpdatesThatDoNotFit) {
  EXPECT_THAT(Updated(Ones({2}), "AssignAddVariableOp", {Ones({3})}), FailsWith(HasSubstr("[3]")));
  EXPECT_THAT(Updated(Ones({2}), "AssignAddVariableOp", {Doubles({1, 1})}),
              FailsWith(HasSubstr("float64")));
  EXPECT_THAT(Updated(Ones({2}), "ResourceScatterUpdate", {Ints({2}), Ones({1})}),
              FailsWith(HasSubstr("index 2")));
  EXPECT_THAT(Updated(Ints({4}), "ResourceScatterDiv", {Ints({0}), Ints({0})}),
              FailsWith(HasSubstr("by zero")));
}

TEST(Variables, OfTheReferenceKindYieldTheirValue) {
  Graph g;
  g.Node("v", "VariableV2", {}, {{"dtype", DType::kInt32}, {"shape", Attribute::Shape({})}});
  const auto sum = g.Op("AssignAdd", {g.Op("Assign", {"v", Scalar(5)}), Scalar(2)});
  EXPECT_THAT(g.Run({}, {sum}), Is(Scalar(7)));
  EXPECT_THAT(g.Run({}, {g.Op("Assign", {"v", Ints({1, 2})})}), FailsWith(HasSubstr("[2]")));
}

TEST(Assert, ReportsItsData) {
  EXPECT_THAT(Op("Assert").Outputs(0).Run(Scalar(true), Scalar("unseen")), Succeeds());
  EXPECT_THAT(Op("Assert").Outputs(0).Run(Scalar(false), Scalar("too big:"), Iota({4})),
              FailsWith(HasSubstr("[too big:] [0 1 2...]")));
}

const Attributes kStringToLong = {{"key_dtype", DType::kString}, {"value_dtype", DType::kInt64}};

TEST(Tables, MustBeInitializedWithOneValueForEachKey) {
  Graph g;
  const auto table = g.Op("HashTableV2", {}, kStringToLong);
  const auto init = g.Op("LookupTableImportV2", {table, Strings({"a", "a"}), Longs({1, 2})});
  EXPECT_THAT(g.Run({}, {}, {init}), FailsWith(HasSubstr("different values")));
  EXPECT_THAT(g.Run({}, {g.Op("LookupTableFindV2", {table, Strings({"a"}), Longs({}, {0})})}),
              FailsWith(HasSubstr("not initialized")));
}

TEST(Tables, InsertAndRemoveRowsOfTensors) {
  Graph g;
  const auto table = g.Op("MutableHashTableOfTensorsV2", {},
                          {{"key_dtype", DType::kInt32},
                           {"value_dtype", DType::kFloat32},
                           {"value_shape", Attribute::Shape({2})}});
  const auto insert = g.Op("LookupTableInsertV2", {table, Ints({7, 8, 9}), Iota({3, 2})});
  const auto removed = "^" + g.Op("LookupTableRemoveV2", {table, Ints({7, 1}), "^" + insert});
  EXPECT_THAT(
      g.Run({}, {g.Op("LookupTableFindV2", {table, Ints({9, 7, 8}), Floats({-1, -2}), removed}),
                 g.Op("LookupTableSizeV2", {table, removed})}),
      Yields({Floats({3, 2}, {4, 5, -1, -2, 2, 3}), Longs({}, {2})}));
  EXPECT_THAT(g.Run({}, {g.Op("LookupTableFindV2", {table, Longs({9}), Floats({-1, -2})})}),
              FailsWith(HasSubstr("int32 keys")));
}

// Looks "b" up in a table made from a file with `text`, whose path the host feeds.
Outcome FromTextFile(const std::string& text, const Attributes& layout) {
  Graph g;
  const auto table = g.Op("HashTableV2", {}, kStringToLong);
  const auto init =
      g.Op("InitializeTableFromTextFileV2", {table, g.Input("path", DType::kString)}, layout);
  const auto found = g.Op("LookupTableFindV2", {table, Scalar("b"), Longs({}, {-1}), "^" + init});
  return g.Run({{"path", Scalar(ScratchFile("table.txt", text).string())}}, {found});
}

TEST(Tables, ReadLinesAndColumnsOfTextFiles) {
  EXPECT_THAT(FromTextFile("a\r\nb\r\n", {{"key_index", -2}, {"value_index", -1}, {"offset", 10}}),
              Is(Longs({}, {11})));
  EXPECT_THAT(FromTextFile("5\ta\n6\tb", {{"key_index", 1}, {"value_index", 0}}),
              Is(Longs({}, {6})));
  EXPECT_THAT(FromTextFile("a\nb\n", {{"key_index", -2}, {"value_index", -1}, {"vocab_size", 1}}),
              Is(Longs({}, {-1})));
  EXPECT_THAT(FromTextFile("a\t1\nb\n", {{"key_index", 0}, {"value_index", 1}}),
              FailsWith(HasSubstr("line 2 has no column 1")));
}

}  // namespace
}  // namespace runnel::testing

// A DenseHashTable's buckets. Those expected here are what TensorFlow 2.22 exports.

#include <cstdint>
#include <optional>
#include <string>

#include "runnel/testing.h"
#include "tests/fixtures/scratch.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

Tensor Long(int64_t value) { return Scalar(value); }

// A table with int64 values, by default in 8 buckets.
class DenseTable {
 public:
  DenseTable(const Tensor& empty, const Tensor& deleted, Attributes attributes = {}) {
    Graph g;
    const DType key = empty.dtype();
    attributes.insert({{"value_dtype", DType::kInt64}, {"initial_num_buckets", 8}});
    g.Node("table", "MutableDenseHashTableV2", {empty, deleted}, attributes);
    g.Input("keys", key);
    g.Input("values", DType::kInt64);
    g.Node("insert", "LookupTableInsertV2", {"table", "keys", "values"});
    g.Node("import", "LookupTableImportV2", {"table", "keys", "values"});
    g.Node("remove", "LookupTableRemoveV2", {"table", "keys"});
    g.Node("find", "LookupTableFindV2", {"table", "keys", "values"});
    g.Node("export", "LookupTableExportV2", {"table"},
           {{"Tkeys", key}, {"Tvalues", DType::kInt64}});
    session_ = g.Load();
  }

  Outcome Write(const std::string& op, const Tensor& keys, const Tensor& values = Long(0)) const {
    return TryRun(*session_, {{"keys", keys}, {"values", values}}, {}, {op});
  }
  Outcome Find(const Tensor& keys) const {
    return TryRun(*session_, {{"keys", keys}, {"values", Long(-1)}}, {"find"});
  }
  Outcome Export() const { return TryRun(*session_, {}, {"export:0", "export:1"}); }

  Outcome BucketsWith(const Tensor& keys, const Tensor& values) const {
    const Outcome insertion = Write("insert", keys, values);
    return insertion.error ? insertion : Export();
  }

 private:
  std::optional<Session> session_;
};

TEST(DenseTable, ExportsIntegersInTensorFlowsBuckets) {
  constexpr int64_t kLarge = (int64_t{1} << 40) + 3;
  EXPECT_THAT(DenseTable(Long(-1), Long(-2))
                  .BucketsWith(Longs({11, 19, 27, -5, kLarge}), Longs({1, 2, 3, 4, 5})),
              Yields({Longs({8, 1}, {-1, -5, -1, 11, 19, kLarge, 27, -1}),
                      Longs({8, 1}, {0, 4, 0, 1, 2, 5, 3, 0})}));
  EXPECT_THAT(DenseTable(Scalar(-1), Scalar(-2))
                  .BucketsWith(Ints({11, 19, 27, -5, 6}), Longs({1, 2, 3, 4, 5})),
              Yields({Ints({8, 1}, {-1, -5, -1, 11, 19, -1, 27, 6}),
                      Longs({8, 1}, {0, 4, 0, 1, 2, 0, 3, 5})}));
}

TEST(DenseTable, ExportsStringsInTensorFlowsBuckets) {
  EXPECT_THAT(
      DenseTable(Scalar(""), Scalar("$"))
          .BucketsWith(Strings({"a", "bb", "a longer key", "d", "e"}), Longs({1, 2, 3, 4, 5})),
      Yields({Strings({8, 1}, {"bb", "", "a longer key", "d", "a", "", "", "e"}),
              Longs({8, 1}, {2, 0, 3, 4, 1, 0, 0, 5})}));
}

TEST(DenseTable, ExportsVectorsInTensorFlowsBuckets) {
  EXPECT_THAT(DenseTable(Longs({0, 0}), Longs({0, 1}), {{"value_shape", Attribute::Shape({2})}})
                  .BucketsWith(Longs({4, 2}, {1, 2, 2, 1, 0, 5, -7, 3}),
                               Longs({4, 2}, {1, 2, 3, 4, 5, 6, 7, 8})),
              Yields({Longs({8, 2}, {0, 0, 0, 0, 0, 0, 1, 2, 2, 1, 0, 5, -7, 3, 0, 0}),
                      Longs({8, 2}, {0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0})}));
  EXPECT_THAT(DenseTable(Ints({0, 0}), Ints({0, 1}))
                  .BucketsWith(Ints({4, 2}, {-1, 2, 2, -1, 0, 5, -7, 3}), Longs({1, 2, 3, 4})),
              Yields({Ints({8, 2}, {0, 5, 0, 0, 0, 0, -7, 3, 0, 0, 2, -1, -1, 2, 0, 0}),
                      Longs({8, 1}, {3, 0, 0, 4, 0, 2, 1, 0})}));
  EXPECT_THAT(DenseTable(Strings({"", ""}), Strings({"", "$"}))
                  .BucketsWith(Strings({3, 2}, {"a", "b", "ab", "", "", "ab"}), Longs({1, 2, 3})),
              Yields({Strings({8, 2}, {"", "ab", "", "", "", "", "", "", "", "", "a", "b", "ab", "",
                                       "", ""}),
                      Longs({8, 1}, {3, 0, 0, 0, 0, 1, 2, 0})}));
}

TEST(DenseTable, GrowsToKeepItsLoadFactor) {
  const DenseTable table(Long(-1), Long(-2),
                         {{"initial_num_buckets", 4}, {"max_load_factor", 0.5}});
  EXPECT_THAT(table.Export(),
              Yields({Longs({4, 1}, {-1, -1, -1, -1}), Longs({4, 1}, {0, 0, 0, 0})}));
  EXPECT_EQ(table.BucketsWith(Longs({1, 2, 3, 4, 5}), Longs({1, 2, 3, 4, 5}))[0].size(), 16);
}

TEST(DenseTable, FindsAndRemovesVectors) {
  const DenseTable table(Longs({0, 0}), Longs({0, 1}));
  const Tensor keys = Longs({3, 2}, {1, 2, 2, 1, 0, 5});
  ASSERT_THAT(table.Write("insert", keys, Longs({1, 2, 3})), Succeeds());
  ASSERT_THAT(table.Write("remove", Longs({1, 2}, {1, 2})), Succeeds());
  EXPECT_THAT(table.Find(keys), Is(Longs({-1, 2, 3})));
  EXPECT_THAT(table.Find(Longs({2, 3}, {1, 2, 2, 1, 0, 5})), FailsWith(HasSubstr("[2,3]")));
}

TEST(DenseTable, RefusesItsMarkersAsKeys) {
  const DenseTable table(Long(-1), Long(-2));
  EXPECT_THAT(table.Write("insert", Longs({-1}), Longs({1})), FailsWith(HasSubstr("empty_key")));
  EXPECT_THAT(table.Write("remove", Longs({-2})), FailsWith(HasSubstr("deleted_key")));
  EXPECT_THAT(table.Find(Longs({3, -1})), FailsWith(HasSubstr("key 1")));
}

TEST(DenseTable, RefusesALayoutThatTensorFlowDoes) {
  EXPECT_THAT(DenseTable(Long(1), Long(1)).Export(), FailsWith(HasSubstr("must differ")));
  EXPECT_THAT(DenseTable(Long(1), Longs({2, 3})).Export(), FailsWith(HasSubstr("[2]")));
  EXPECT_THAT(DenseTable(Long(1), Long(2), {{"initial_num_buckets", 6}}).Export(),
              FailsWith(HasSubstr("power of two")));
  EXPECT_THAT(DenseTable(Long(1), Long(2), {{"max_load_factor", 1.0}}).Export(),
              FailsWith(HasSubstr("max_load_factor")));
}

// TensorFlow's buckets after inserting 3, 11 and 5, removing 3 and 5, and setting 11 from 2 to 9.
TEST(DenseTable, ImportsTheEntryThatTensorFlowWouldFind) {
  const DenseTable table(Long(-1), Long(-2));
  ASSERT_THAT(table.Write("import", Longs({8, 1}, {-1, -1, -1, 11, 11, -2, -1, -1}),
                          Longs({8, 1}, {0, 0, 0, 9, 2, 3, 0, 0})),
              Succeeds());
  EXPECT_THAT(table.Find(Longs({11, 5, 3})), Is(Longs({9, -1, -1})));
}

// The model of saved_v2 with pear at 7 and plum at 8 in the dense table, saved by Runnel 0.1.0 at
// a2dd8fa, which wrote a list of entries in place of buckets.
TEST(DenseTable, RestoresAListOfEntriesAndSavesItAgain) {
  const Session::Feeds names = {{"names", Strings({"plum", "apple", "pear"})}};
  const Session session = Session::Load("tests/fixtures/saved_v2");
  EXPECT_THAT(TryRun(session, names, {"dense"}), Is(Longs({-1, 5, -1})));
  session.Restore("tests/fixtures/listed_table/variables");
  EXPECT_THAT(TryRun(session, names, {"dense"}), Is(Longs({8, -1, 7})));
  session.Save(ScratchPath("again"));
  EXPECT_THAT(TryRun(Session::Load(ScratchPath("again")), names, {"dense"}), Is(Longs({8, -1, 7})));
}

}  // namespace
}  // namespace runnel::testing

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

using ::testing::HasSubstr;

// Indices are fed, so that the ops run as kernels and are not folded away.
class Lists : public ::testing::Test {
 protected:
  std::string Index(int value) {
    const std::string name = g_.Input("index_" + std::to_string(feeds_.size()), DType::kInt32);
    feeds_.emplace_back(name, Scalar(value));
    return name;
  }
  std::string Reserve(int length, const Tensor& element = Scalar(-1)) {
    return g_.Op("TensorListReserve", {element, Index(length)}, floats_);
  }
  std::string From(const Tensor& rows) { return g_.Op("TensorListFromTensor", {rows, unknown_}); }
  std::string Set(const std::string& list, int i, const Tensor& item) {
    return g_.Op("TensorListSetItem", {list, Index(i), item});
  }
  std::string Get(const std::string& list, int i) {
    return g_.Op("TensorListGetItem", {list, Index(i), unknown_}, floats_);
  }
  std::string Stack(const std::string& list) {
    return g_.Op("TensorListStack", {list, unknown_}, floats_);
  }
  Outcome Fetch(const std::vector<std::string>& fetches) { return g_.Run(feeds_, fetches); }

  Graph g_;
  Session::Feeds feeds_;
  const Tensor unknown_ = Scalar(-1);
  const Attributes floats_ = {{"element_dtype", DType::kFloat32}};
};

TEST_F(Lists, ReadUnwrittenElementsAsZeros) {
  const auto list = Set(Reserve(3), 1, Floats({4, 5}));
  EXPECT_THAT(Fetch({Stack(list), Get(list, 2)}),
              Yields({Floats({3, 2}, {0, 0, 4, 5, 0, 0}), Floats({0, 0})}));
  EXPECT_THAT(Fetch({Get(Reserve(1), 0)}), FailsWith(HasSubstr("not fully known")));
}

TEST_F(Lists, AreValues) {
  const auto first = Set(From(Floats({1, 2})), 0, Scalar(7.0F));
  const auto second = Set(first, 1, Scalar(8.0F));
  const auto third = Set(first, 1, Scalar(9.0F));
  EXPECT_THAT(Fetch({Stack(first), Stack(second), Stack(third)}),
              Yields({Floats({7, 2}), Floats({7, 8}), Floats({7, 9})}));
}

TEST_F(Lists, LeaveAConstantListAsItWasForTheNextRun) {
  const auto stacked = Stack(Set(From(Floats({1, 2})), 0, Scalar(7.0F)));
  const Session session = g_.Load();
  EXPECT_THAT(TryRun(session, feeds_, {stacked}), Is(Floats({7, 2})));
  EXPECT_THAT(TryRun(session, {{feeds_[0].first, Scalar(1)}}, {stacked}), Is(Floats({1, 7})));
}

TEST_F(Lists, HoldElementsOfDifferentShapes) {
  const auto list = Set(Set(Reserve(2), 0, Floats({1})), 1, Floats({2, 3}));
  const auto joined = g_.Op("TensorListConcat", {list}, floats_);
  EXPECT_THAT(Fetch({Get(list, 1), joined, joined + ":1"}),
              Yields({Floats({2, 3}), Floats({1, 2, 3}), Longs({1, 2})}));
  EXPECT_THAT(Fetch({Stack(list)}), FailsWith(HasSubstr("[1] and [2]")));
  EXPECT_THAT(Fetch({Stack(Set(list, 1, Floats({5})))}), Is(Floats({2, 1}, {1, 5})));
}

TEST_F(Lists, RefuseBadIndicesShapesAndTypes) {
  EXPECT_THAT(Fetch({Get(Reserve(2), 2)}), FailsWith(HasSubstr("index 2")));
  EXPECT_THAT(Fetch({Stack(Set(Reserve(2), -1, Floats({1})))}), FailsWith(HasSubstr("index -1")));
  EXPECT_THAT(Fetch({Stack(Set(Reserve(2, Ints({3})), 0, Floats({1})))}),
              FailsWith(HasSubstr("[3]")));
  EXPECT_THAT(Fetch({Stack(Set(Reserve(2), 0, Ints({1})))}), FailsWith(HasSubstr("int32")));
  EXPECT_THAT(Fetch({Stack(Reserve(INT32_MAX))}), FailsWith(ErrorCode::kResourceExhausted));
}

TEST_F(Lists, PushPopAndResize) {
  auto list = g_.Op("EmptyTensorList", {Ints({}), Index(3)}, floats_);
  for (const float x : {1, 2, 3}) list = g_.Op("TensorListPushBack", {list, Scalar(x)});
  const auto popped = g_.Op("TensorListPopBack", {list, unknown_}, floats_);
  const auto regrown = g_.Op("TensorListResize", {popped, Index(3)});
  EXPECT_THAT(Fetch({popped + ":1", g_.Op("TensorListLength", {popped}), Stack(regrown)}),
              Yields({Scalar(3.0F), Scalar(2), Floats({1, 2, 0})}));
  EXPECT_THAT(Fetch({Stack(g_.Op("TensorListPushBack", {list, Scalar(4.0F)}))}),
              FailsWith(HasSubstr("limit of 3")));
}

TEST_F(Lists, ScatterGatherAndSplit) {
  const auto scattered =
      g_.Op("TensorListScatterV2", {Floats({5, 6}), Ints({2, 0}), unknown_, Index(-1)});
  const auto extended =
      g_.Op("TensorListScatterIntoExistingList", {scattered, Floats({7}), Ints({3})});
  const auto gathered = g_.Op("TensorListGather", {extended, Ints({3, 1, 2}), unknown_}, floats_);
  const auto split = g_.Op("TensorListSplit", {Iota({3}), unknown_, Longs({1, 2})});
  EXPECT_THAT(Fetch({gathered, Get(split, 1)}), Yields({Floats({7, 0, 5}), Floats({1, 2})}));
}

TEST_F(Lists, JoinAndExtendInBatches) {
  const auto joined =
      g_.Op("TensorListConcatLists", {From(Floats({1})), From(Floats({2}))}, floats_);
  const auto pushed =
      g_.Op("TensorListPushBackBatch", {g_.Op("Reshape", {joined, Ints({1})}), Floats({3})});
  EXPECT_THAT(Fetch({Stack(g_.Op("Reshape", {pushed, Ints({})}))}), Is(Floats({1, 2, 3})));
}

TEST_F(Lists, BoundTheirNesting) {
  auto list = Reserve(0);
  for (int depth = 0; depth < 70; ++depth) {
    const auto outer =
        g_.Op("EmptyTensorList", {unknown_, unknown_}, {{"element_dtype", DType::kVariant}});
    list = g_.Op("TensorListPushBack", {outer, list});
  }
  EXPECT_THAT(Fetch({g_.Op("TensorListElementShape", {list}, {{"shape_type", DType::kInt32}})}),
              FailsWith(HasSubstr("nested")));
}

TEST_F(Lists, BackTensorArraysThatGrow) {
  const Attributes dtype = {{"dtype", DType::kFloat32}};
  const auto array =
      g_.Op("TensorArrayV3", {Scalar(1)}, {{"dtype", DType::kFloat32}, {"dynamic_size", true}});
  auto flow = g_.Op("TensorArrayScatterV3", {array, Ints({0, 1}), Floats({1, 2}), array + ":1"});
  flow = g_.Op("TensorArrayWriteV3", {array, Index(2), Scalar(3.0F), flow});
  EXPECT_THAT(Fetch({g_.Op("TensorArraySizeV3", {array, flow}),
                     g_.Op("TensorArrayReadV3", {array, Index(1), flow}, dtype),
                     g_.Op("TensorArrayGatherV3", {array, Ints({2, 0}), flow}, dtype)}),
              Yields({Scalar(3), Scalar(2.0F), Floats({3, 1})}));
}

TEST_F(Lists, BackOptionals) {
  const auto some = g_.Op("OptionalFromValue", {Index(4), Strings({"a"})});
  const auto none = g_.Op("OptionalNone", {});
  const Attributes types = {{"output_types", {DType::kInt32, DType::kString}}};
  const auto value = g_.Op("OptionalGetValue", {some}, types);
  EXPECT_THAT(Fetch({value, value + ":1", g_.Op("OptionalHasValue", {none})}),
              Yields({Scalar(4), Strings({"a"}), Scalar(false)}));
  EXPECT_THAT(Fetch({g_.Op("OptionalGetValue", {none}, types)}), FailsWith(HasSubstr("no value")));
}

}  // namespace
}  // namespace runnel::testing

// Feeds that lie in the outputs of the Run before.

#include <span>
#include <string>
#include <vector>

#include "runnel/testing.h"

namespace runnel::testing {
namespace {

// From x, "y" is x reversed and then x, so that it is written before x has been read to its end.
Callable Mirror(const std::vector<std::string>& fetches = {"y"}) {
  Graph g;
  g.Node("back", "ReverseV2", {g.Input("x"), Ints({0})});
  g.Node("y", "ConcatV2", {"back", "x", Scalar(0)});
  return g.Load().Prepare({.feeds = {"x"}, .fetches = fetches});
}

TEST(AFeed, MayBorrowAnyPartOfAnOutput) {
  const Callable mirror = Mirror();
  for (int first = 0; first <= 3; ++first) {
    std::vector<Tensor> outputs = {Iota({6})};
    const Tensor x = Tensor::Borrow<float>({3}, outputs[0].values<float>().subspan(first, 3));
    mirror.Run({&x, 1}, outputs);
    const auto a = static_cast<float>(first);
    EXPECT_THAT(outputs[0], Is(Floats({a + 2, a + 1, a, a, a + 1, a + 2}))) << first;
  }
}

TEST(AFeed, MayBorrowFromAnOutputThatChangesItsShape) {
  const Callable mirror = Mirror({"back", "y"});
  const Tensor start = Iota({64});
  std::vector<Tensor> outputs;
  mirror.Run({&start, 1}, outputs);
  const Tensor x = Tensor::Borrow<float>({2}, outputs[0].values<float>().subspan(1, 2));
  mirror.Run({&x, 1}, outputs);
  EXPECT_THAT(Outcome{outputs}, Yields({Floats({61, 62}), Floats({61, 62, 62, 61})}));
}

TEST(AFeed, MayBorrowTheCharactersOfAStringOutput) {
  Graph g;
  g.Node("y", "AsString", {g.Op("Max", {g.Input("x", DType::kUint8), Scalar(0)})});
  const Callable call = g.Load().Prepare({.feeds = {"x"}, .fetches = {"y"}});
  // Too long for malloc to keep once it is freed.
  std::vector<Tensor> outputs = {Scalar(std::string(40 << 20, 'a'))};
  const Tensor x =
      Tensor::Borrow(DType::kUint8, {8}, outputs[0].values<std::string>()[0].data(), 8);
  call.Run({&x, 1}, outputs);
  EXPECT_THAT(outputs[0], Is(Scalar("97")));
}

TEST(TheFeeds, MayBeTheOutputsThemselves) {
  const Callable mirror = Mirror({"back", "y"});
  std::vector<Tensor> tensors = {Floats({1, 2})};
  mirror.Run(tensors, tensors);
  EXPECT_THAT(Outcome{tensors}, Yields({Floats({2, 1}), Floats({2, 1, 1, 2})}));
  mirror.Run(std::span(tensors).first(1), tensors);
  EXPECT_THAT(Outcome{tensors}, Yields({Floats({1, 2}), Floats({1, 2, 2, 1})}));
  mirror.Run(std::span(tensors).last(1), tensors);
  EXPECT_THAT(Outcome{tensors}, Yields({Floats({1, 2, 2, 1}), Floats({1, 2, 2, 1, 1, 2, 2, 1})}));
}

TEST(AnOutput, ThatNoFeedTouchesIsWrittenInPlace) {
  std::vector<Tensor> outputs = {Iota({4})};
  const void* const before = outputs[0].data();
  const Tensor x = Floats({1, 2});
  Mirror().Run({&x, 1}, outputs);
  EXPECT_EQ(outputs[0].data(), before);
}

}  // namespace
}  // namespace runnel::testing

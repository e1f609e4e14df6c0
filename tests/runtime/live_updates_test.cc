// Tables and embeddings that are written while others read them.

#include <atomic>
#include <latch>
#include <thread>

#include "runtime/boundary.h"
#include "runtime/session_state.h"
#include "tests/fixtures/busy_graph.h"
#include "tests/fixtures/recommender.h"

namespace runnel::testing {
namespace {

constexpr int kUpdates = 100;

// Makes the updates while 8 others read the same rows without a pause.
void UpdateBesideReaders(const Session& session, const std::string& read, const std::string& write,
                         const std::function<float(int)>& value) {
  const Tensor ids = Iota({32}, DType::kInt64);
  std::vector<std::jthread> readers(8);
  std::latch reading(std::ssize(readers));
  for (std::jthread& reader : readers) {
    reader = std::jthread([&](const std::stop_token& stop) {
      const Callable call = session.Prepare({{"ids"}, {read}});
      std::vector<Tensor> outputs;
      for (reading.count_down(); !stop.stop_requested();) {
        call.Run({&ids, 1}, outputs);
        ASSERT_TRUE(IsUniform(outputs[0]));
      }
    });
  }
  reading.wait();
  for (int i = 1; i <= kUpdates; ++i)
    session.Run({{"ids", ids}, {"rows", Full({32, kRowWidth}, value(i))}}, {}, {write});
  EXPECT_THAT(TryRun(session, {{"ids", ids}}, {read}), Is(Full({32, kRowWidth}, kUpdates)));
}

TEST(Table, TakesWholeUpdatesBesideItsReaders) {
  UpdateBesideReaders(Recommender(1).Load(), "get", "put", [](int i) { return i; });
}

class CopyCounter final : public internal::Allocator {
 public:
  absl::StatusOr<void*> Allocate(size_t bytes) override {
    if (bytes > 1 << 20) ++large;
    return ::operator new(bytes, std::align_val_t{internal::kAlignment});
  }
  void Free(void* block, size_t /*bytes*/) override {
    ::operator delete(block, std::align_val_t{internal::kAlignment});
  }

  std::atomic<int> large = 0;
};

TEST(Embedding, TakesWholeUpdatesInPlaceBesideItsReaders) {
  const auto allocator = std::make_shared<CopyCounter>();
  const Session session = Recommender(400'000).Load();
  internal::SessionAccess::Get(session)->environment().allocator = allocator.get();
  session.Run({}, {}, {"init"});
  UpdateBesideReaders(session, "gather", "add", [](int) { return 1; });
  // An update copies only if a reader stalls, for as long as the copy takes.
  EXPECT_LT(allocator->large, kUpdates / 4);
}

TEST(Embedding, IsCopiedOnlyOnceByUpdatesBetweenReads) {
  const auto allocator = std::make_shared<CopyCounter>();
  Graph g = Recommender(10'000);
  const auto whole = g.Op("ReadVariableOp", {"embedding"}, {{"dtype", DType::kFloat32}});
  g.Node("take", "GatherV2", {whole, "ids", Scalar(0)});  // As Keras spells it, which is folded.
  const Session session = g.Load();
  internal::SessionAccess::Get(session)->environment().allocator = allocator.get();
  session.Run({}, {}, {"init"});
  allocator->large = 0;
  for (int i = 0; i < 5; ++i) {
    EXPECT_THAT(TryRun(session, {{"ids", Longs({7})}}, {"take"}), Is(Full({1, kRowWidth}, i)));
    session.Run({{"ids", Longs({7})}, {"rows", Ones({1, kRowWidth})}}, {}, {"add"});
  }
  EXPECT_EQ(allocator->large, 1);
}

TEST(Embedding, LeavesAnEarlierReadOfTheSameRunAlone) {
  Graph g = Recommender(2);
  g.Node("before", "ReadVariableOp", {"embedding"}, {{"dtype", DType::kFloat32}});
  g.Node("change", "ResourceScatterAdd", {"embedding", Longs({1}), Scalar(1.0F), "^before"});
  g.Node("after", "ReadVariableOp", {"embedding", "^change"}, {{"dtype", DType::kFloat32}});
  g.Node("changed", "Sum", {g.Op("Sub", {"after", "before"}), Scalar(1)});
  const Session session = g.Load();
  session.Run({}, {}, {"init"});
  EXPECT_THAT(TryRun(session, {}, {"changed"}), Is(Floats({0, kRowWidth})));
}

}  // namespace
}  // namespace runnel::testing

#include "kernels/random/source.h"

#include <atomic>
#include <random>

#include "kernels/environment.h"

namespace runnel::internal {
namespace {

// A stateful node's place in its sequence, which lasts as long as the Session.
struct Stream final : Object {
  uint64_t key = 0;
  uint64_t counter_high = 0;
  std::atomic<uint64_t> position = 0;
};

Source StatefulSource(OpBuilder& op) {
  const Handle handle =
      op.environment().resources.FindOrMake(absl::StrCat("random:", op.node_name()), [&] {
        auto stream = std::make_shared<Stream>();
        stream->key = op.Int("seed");
        stream->counter_high = op.Int("seed2");
        if (stream->key == 0 && stream->counter_high == 0) {
          std::random_device device;
          stream->key = std::uniform_int_distribution<uint64_t>()(device);
        }
        return stream;
      });
  return [stream = std::static_pointer_cast<Stream>(handle)](const Call&, uint64_t blocks) {
    return Philox(stream->key, stream->position.fetch_add(blocks), stream->counter_high);
  };
}

}  // namespace

std::pair<uint64_t, uint64_t> KeyAndCounter(Indices seed) {
  constexpr uint64_t kScramblingKey = 0x02461E293EC8F720;
  Philox scrambler(kScramblingKey, seed[0], seed[1]);
  const uint64_t key = scrambler.Next64();
  return {key, scrambler.Next64()};
}

absl::Status ExpectSeed(const OpBuilder& op, int input) {
  if (op.shape(input) == Shape{2}) return absl::OkStatus();
  return Invalid("seed must be [2] but is ", op.shape(input));
}

absl::Status CheckAlgorithm(int32_t algorithm) {
  if (algorithm == kPhiloxAlgorithm || algorithm == kAutomaticAlgorithm) return absl::OkStatus();
  return Unsupported("random algorithm ", algorithm, " is not supported; use Philox");
}

absl::StatusOr<Source> SourceOf(OpBuilder& op, Seeding seeding, int first) {
  if (seeding == Seeding::kStateful) return StatefulSource(op);
  if (seeding == Seeding::kSeed) {
    RETURN_IF_ERROR(ExpectSeed(op, first));
    return [first](const Call& call, uint64_t) {
      const auto [key, counter] = KeyAndCounter(call.indices(first));
      return Philox(key, 0, counter);
    };
  }
  if (op.shape(first).size() != 1 || op.shape(first + 1).size() < 2) {
    return Invalid("key and counter must be [1] and [2] but are ", op.shape(first), " and ",
                   op.shape(first + 1));
  }
  RETURN_IF_ERROR(op.ExpectRank(first + 2, "alg", 0));
  return [first](const Call& call, uint64_t) -> absl::StatusOr<Philox> {
    RETURN_IF_ERROR(CheckAlgorithm(*call.in<int32_t>(first + 2)));
    const uint64_t* counter = call.in<uint64_t>(first + 1);
    return Philox(*call.in<uint64_t>(first), counter[0], counter[1]);
  };
}

}  // namespace runnel::internal

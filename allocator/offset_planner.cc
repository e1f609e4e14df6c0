#include "allocator/offset_planner.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include "core/allocator.h"
#include "core/shape.h"

namespace runnel::internal {
namespace {

// Packing takes quadratic time, so only this many buffers get it. They hold nearly all the bytes.
constexpr size_t kMaxPacked = 1024;

int64_t Padded(const Lifetime& buffer) { return RoundUp(buffer.bytes, kAlignment); }

// Puts each buffer, in the order given, into the lowest gap that fits.
int64_t Pack(std::span<Lifetime*> buffers) {
  int64_t size = 0;
  std::vector<const Lifetime*> placed;  // By offset.
  for (Lifetime* buffer : buffers) {
    buffer->offset = 0;
    for (const Lifetime* other : placed) {
      if (other->last < buffer->first || buffer->last < other->first) continue;
      if (buffer->offset + Padded(*buffer) <= other->offset) break;
      buffer->offset = std::max(buffer->offset, other->offset + Padded(*other));
    }
    placed.insert(std::ranges::upper_bound(placed, buffer->offset, {}, &Lifetime::offset), buffer);
    size = std::max(size, buffer->offset + Padded(*buffer));
  }
  return size;
}

// Walks through time above `size`, reusing the place of a dead buffer of the same size.
int64_t Sweep(std::span<Lifetime*> buffers, int64_t size) {
  std::ranges::stable_sort(buffers, {}, &Lifetime::first);
  using Place = std::pair<int, int64_t>;  // When it comes free, and its offset.
  std::map<int64_t, std::priority_queue<Place, std::vector<Place>, std::greater<>>> places;
  for (Lifetime* buffer : buffers) {
    auto& same_size = places[Padded(*buffer)];
    if (!same_size.empty() && same_size.top().first < buffer->first) {
      buffer->offset = same_size.top().second;
      same_size.pop();
    } else {
      buffer->offset = std::exchange(size, size + Padded(*buffer));
    }
    same_size.emplace(buffer->last, buffer->offset);
  }
  return size;
}

}  // namespace

int64_t PlanOffsets(std::span<Lifetime> buffers) {
  std::vector<Lifetime*> by_size;
  by_size.reserve(buffers.size());
  for (Lifetime& buffer : buffers) by_size.push_back(&buffer);
  std::ranges::stable_sort(by_size, std::greater(), &Lifetime::bytes);
  const size_t packed = std::min(by_size.size(), kMaxPacked);
  return Sweep(std::span(by_size).subspan(packed), Pack(std::span(by_size).first(packed)));
}

}  // namespace runnel::internal

#include "allocator/block_pool.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <new>
#include <utility>

#include "core/shape.h"

namespace runnel::internal {
namespace {

// Smaller blocks come from malloc, which packs them better than whole pages would. From here up,
// every class is a whole number of pages.
constexpr size_t kMinMappedBytes = size_t{32} << 10;
constexpr int64_t kHugePageBytes = int64_t{2} << 20;

// Keeps every class a multiple of kAlignment.
constexpr size_t kMinBlockBytes = 4 * kAlignment;

int ClassOf(size_t bytes) {
  const size_t last = std::max(bytes, kMinBlockBytes) - 1;
  const int shift = static_cast<int>(std::bit_width(last)) - 3;
  return 4 * shift + static_cast<int>(last >> shift & 3);
}

size_t SizeOfClass(int size_class) { return size_t{5U + size_class % 4} << (size_class / 4); }

// Null if the system has no memory. `used` bytes of the block are about to be touched.
void* SystemAllocate(size_t size, size_t used) {
  if (size < kMinMappedBytes)
    return ::operator new(size, std::align_val_t{kAlignment}, std::nothrow);
  const size_t slack = used >= kHugePageBytes ? kHugePageBytes : 0;
  void* mapping =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  if (slack == 0) return mapping;

  // Huge pages make the first touch several times cheaper, and spare the TLB afterwards.
  const auto address = static_cast<int64_t>(reinterpret_cast<intptr_t>(mapping));
  const size_t head = RoundUp(address, kHugePageBytes) - address;
  std::byte* block = static_cast<std::byte*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  munmap(block + size, slack - head);
  madvise(block, used / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  return block;
}

// Lets AddressSanitizer see any access past the first `used` bytes.
void* Fence(void* block, [[maybe_unused]] size_t used, [[maybe_unused]] size_t size) {
#ifdef RUNNEL_ASAN
  __asan_poison_memory_region(block, size);
  __asan_unpoison_memory_region(block, used);
#endif
  return block;
}

void SystemFree(void* block, size_t size) {
  Fence(block, size, size);
  if (size < kMinMappedBytes) {
    ::operator delete(block, std::align_val_t{kAlignment});
  } else {
    munmap(block, size);
  }
}

}  // namespace

struct BlockPool::FreeBlock {
  FreeBlock* newer;
  FreeBlock* older;
  Clock::time_point since;
};

absl::StatusOr<void*> BlockPool::Allocate(size_t bytes) {
  const int size_class = ClassOf(bytes);
  const size_t size = SizeOfClass(size_class);
  {
    const std::lock_guard lock(mutex_);
    if (FreeBlock* block = lists_[size_class].newest) {
      Unlink(size_class, block);
      stats_.in_use += size;
      return Fence(block, bytes, size);
    }
  }
  // Other threads trim too, so what this one's Trim() finds says nothing about the room there is.
  for (Room room = Reserve(size); room != Room::kReserved; room = Reserve(size)) {
    if (room == Room::kNone) {
      return PastLimit("the memory limit of ", limit_, " bytes leaves no room for ", bytes,
                       " more");
    }
    Trim();
  }
  void* block = SystemAllocate(size, bytes);
  if (block == nullptr) {
    Trim();
    block = SystemAllocate(size, bytes);
  }
  if (block != nullptr) return Fence(block, bytes, size);
  const std::lock_guard lock(mutex_);
  stats_.in_use -= size;
  return PastLimit("out of memory: the system refused ", bytes, " bytes");
}

BlockPool::Room BlockPool::Reserve(size_t size) {
  const std::lock_guard lock(mutex_);
  const size_t total = stats_.in_use + stats_.cached + size;
  if (limit_ != 0 && total > limit_) return stats_.cached > 0 ? Room::kCached : Room::kNone;
  stats_.in_use += size;
  stats_.peak = std::max(stats_.peak, total);
  return Room::kReserved;
}

void BlockPool::Free(void* block, size_t bytes) {
  const int size_class = ClassOf(bytes);
  const size_t size = SizeOfClass(size_class);
  const Clock::time_point now = Clock::now();
  std::unique_lock lock(mutex_);
  stats_.in_use -= size;
  if (closed_) {
    lock.unlock();
    SystemFree(block, size);
    return;
  }
  FreeList& list = lists_[size_class];
  auto* freed = new (Fence(block, sizeof(FreeBlock), size)) FreeBlock{nullptr, list.newest, now};
  (list.newest != nullptr ? list.newest->newer : list.oldest) = freed;
  list.newest = freed;
  stats_.cached += size;
  if (now < oldest()) oldest_.store(now, std::memory_order_relaxed);
  if (alarm_) std::exchange(alarm_, nullptr)();
}

void BlockPool::Unlink(int size_class, FreeBlock* block) {
  FreeList& list = lists_[size_class];
  (block->newer != nullptr ? block->newer->older : list.newest) = block->older;
  (block->older != nullptr ? block->older->newer : list.oldest) = block->newer;
  stats_.cached -= SizeOfClass(size_class);
}

// The largest first, since they matter most. Refreshes `oldest_` once there is none.
BlockPool::FreeBlock* BlockPool::TakeOldest(Clock::time_point cutoff, size_t& size) {
  const std::lock_guard lock(mutex_);
  Clock::time_point oldest = Clock::time_point::max();
  for (int size_class = kClasses - 1; size_class >= 0; --size_class) {
    FreeBlock* block = lists_[size_class].oldest;
    if (block == nullptr) continue;
    if (block->since <= cutoff) {
      Unlink(size_class, block);
      size = SizeOfClass(size_class);
      stats_.returned += size;
      return block;
    }
    oldest = std::min(oldest, block->since);
  }
  oldest_.store(oldest, std::memory_order_relaxed);
  return nullptr;
}

size_t BlockPool::Trim(Clock::time_point cutoff, Clock::duration budget) {
  const Clock::time_point start = Clock::now();
  size_t total = 0;
  size_t size = 0;
  while (FreeBlock* block = TakeOldest(cutoff, size)) {
    SystemFree(block, size);
    total += size;
    if (Clock::now() - start >= budget) break;
  }
  return total;
}

void BlockPool::ArmAlarm(std::function<void()> alarm) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  alarm_ = std::move(alarm);
  if (stats_.cached > 0) std::exchange(alarm_, nullptr)();
}

void BlockPool::Close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    alarm_ = nullptr;
  }
  Trim();
}

BlockPool::Stats BlockPool::stats() const {
  const std::lock_guard lock(mutex_);
  return stats_;
}

}  // namespace runnel::internal

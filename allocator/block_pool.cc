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
  int size_class;
  Clock::time_point since;
  FreeBlock* newer = nullptr;
  FreeBlock* older = nullptr;
};

absl::StatusOr<void*> BlockPool::Allocate(size_t bytes) {
  const int size_class = ClassOf(bytes);
  const size_t size = SizeOfClass(size_class);
  void* block = TakeSpare(size_class);
  if (block == nullptr) block = TakeFiled(size_class);
  if (block != nullptr) return Fence(block, bytes, size);

  RETURN_IF_ERROR(MakeRoom(size, bytes));
  block = SystemAllocate(size, bytes);
  if (block == nullptr) {
    Trim();
    block = SystemAllocate(size, bytes);
  }
  if (block != nullptr) return Fence(block, bytes, size);
  const std::lock_guard lock(mutex_);
  stats_.in_use -= size;
  return PastLimit("out of memory: the system refused ", bytes, " bytes");
}

void BlockPool::Free(void* block, size_t bytes) {
  const int size_class = ClassOf(bytes);
  auto* const freed = new (Fence(block, sizeof(FreeBlock), SizeOfClass(size_class)))
      FreeBlock{size_class, Clock::now()};
  const bool spare = PutSpare(freed);
  // If anything was cached already, a Trim() is to come, and that finds the spares too.
  if (spare && oldest_.load() != Clock::time_point::max()) return;
  std::unique_lock lock(mutex_);
  File(spares_[PlaceOfThisThread()]);
  if (!spare) File(freed);
  if (!closed_) return;
  lock.unlock();
  Trim();
}

absl::Status BlockPool::Charge(ptrdiff_t bytes) {
  if (bytes > 0) return MakeRoom(bytes, bytes);
  const std::lock_guard lock(mutex_);
  stats_.in_use += bytes;
  return absl::OkStatus();
}

bool BlockPool::PutSpare(FreeBlock* block) {
  Spares& own = spares_[PlaceOfThisThread()];
  const auto size_class = static_cast<uint8_t>(block->size_class);
  for (int i = 0; i < Spares::kCount; ++i) {
    if (FreeBlock* none = own.blocks[i].load(std::memory_order_relaxed);
        none != nullptr || !own.blocks[i].compare_exchange_strong(none, block))
      continue;
    own.classes[i].store(size_class, std::memory_order_relaxed);
    return true;
  }
  return false;
}

BlockPool::FreeBlock* BlockPool::TakeSpare(int size_class) {
  Spares& own = spares_[PlaceOfThisThread()];
  for (int i = 0; i < Spares::kCount; ++i) {
    if (own.classes[i].load(std::memory_order_relaxed) != size_class) continue;
    FreeBlock* const block = own.blocks[i].exchange(nullptr);
    if (block == nullptr) continue;
    if (block->size_class == size_class) return block;
    const std::lock_guard lock(mutex_);  // Another thread has the same place.
    File(block);
  }
  return nullptr;
}

BlockPool::FreeBlock* BlockPool::TakeFiled(int size_class) {
  const std::lock_guard lock(mutex_);
  if (lists_[size_class].newest == nullptr) FileAllSpares();
  FreeBlock* const block = lists_[size_class].newest;
  if (block == nullptr) return nullptr;
  Unlink(block);
  stats_.in_use += SizeOfClass(size_class);
  return block;
}

absl::Status BlockPool::MakeRoom(size_t size, size_t asked) {
  // Each round drops what only the last one's kept alive, such as the Plan of a loop's body. Other
  // callers refill the caches meanwhile, so the rounds have a bound.
  constexpr int kMaxRounds = 8;
  int rounds = size > limit_ ? 0 : kMaxRounds;
  // Other threads trim too, so what this one's Trim() finds says nothing about the room there is.
  for (Room room = Reserve(size); room != Room::kReserved; room = Reserve(size)) {
    if (room == Room::kCached) {
      Trim();
    } else if (rounds > 0) {
      rounds = caches_.DropUnused() ? rounds - 1 : 0;
    } else {
      return PastLimit("the memory limit of ", limit_, " bytes leaves no room for ", asked,
                       " more");
    }
  }
  return absl::OkStatus();
}

BlockPool::Room BlockPool::Reserve(size_t size) {
  const std::lock_guard lock(mutex_);
  const size_t total = stats_.in_use + stats_.cached + size;
  if (limit_ != 0 && total > limit_) {
    FileAllSpares();
    return stats_.cached > 0 ? Room::kCached : Room::kNone;
  }
  stats_.in_use += size;
  stats_.peak = std::max(stats_.peak, total);
  return Room::kReserved;
}

// Each list stays in the order in which its blocks were freed.
void BlockPool::File(FreeBlock* block) {
  FreeList& list = lists_[block->size_class];
  block->older = list.newest;
  while (block->older != nullptr && block->older->since > block->since)
    block->newer = std::exchange(block->older, block->older->older);
  (block->newer != nullptr ? block->newer->older : list.newest) = block;
  (block->older != nullptr ? block->older->newer : list.oldest) = block;
  stats_.in_use -= SizeOfClass(block->size_class);
  stats_.cached += SizeOfClass(block->size_class);
  if (block->since < oldest()) oldest_ = block->since;
  if (alarm_) std::exchange(alarm_, nullptr)();
}

void BlockPool::File(Spares& spares) {
  for (std::atomic<FreeBlock*>& spare : spares.blocks) {
    if (spare.load() == nullptr) continue;
    if (FreeBlock* const block = spare.exchange(nullptr)) File(block);
  }
}

void BlockPool::FileAllSpares() {
  for (Spares& spares : spares_) File(spares);
}

void BlockPool::Unlink(FreeBlock* block) {
  FreeList& list = lists_[block->size_class];
  (block->newer != nullptr ? block->newer->older : list.newest) = block->older;
  (block->older != nullptr ? block->older->newer : list.oldest) = block->newer;
  stats_.cached -= SizeOfClass(block->size_class);
}

// The largest first, since they matter most. Refreshes `oldest_` once there is none.
BlockPool::FreeBlock* BlockPool::TakeOldest(Clock::time_point cutoff) {
  const std::lock_guard lock(mutex_);
  const auto idle = [&]() -> FreeBlock* {
    for (auto list = lists_.rbegin(); list != lists_.rend(); ++list) {
      if (list->oldest != nullptr && list->oldest->since <= cutoff) return list->oldest;
    }
    return nullptr;
  };
  FreeBlock* block = idle();
  if (block == nullptr) {
    oldest_ = Clock::time_point::max();  // So a spare is either found here, or filed by its Free().
    FileAllSpares();
    for (const FreeList& list : lists_) {
      if (list.oldest != nullptr && list.oldest->since < oldest()) oldest_ = list.oldest->since;
    }
    block = idle();
  }
  if (block == nullptr) return nullptr;
  Unlink(block);
  stats_.returned += SizeOfClass(block->size_class);
  return block;
}

size_t BlockPool::Trim(Clock::time_point cutoff, Clock::duration budget) {
  const Clock::time_point start = Clock::now();
  size_t total = 0;
  while (FreeBlock* block = TakeOldest(cutoff)) {
    const size_t size = SizeOfClass(block->size_class);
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
  if (oldest() != Clock::time_point::max()) std::exchange(alarm_, nullptr)();
}

void BlockPool::Close() {
  {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    alarm_ = nullptr;
  }
  Trim();
}

MemoryStats BlockPool::stats() {
  const std::lock_guard lock(mutex_);
  FileAllSpares();
  return stats_;
}

}  // namespace runnel::internal

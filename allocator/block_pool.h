#ifndef RUNNEL_ALLOCATOR_BLOCK_POOL_H_
#define RUNNEL_ALLOCATOR_BLOCK_POOL_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>

#include "allocator/caches.h"
#include "core/allocator.h"
#include "core/shelf.h"
#include "core/thread_pool.h"
#include "runnel/runtime.h"

namespace runnel::internal {

// Blocks in size classes, four to each doubling. A freed block is reusable at once, and stays
// cached until Trim(). Large blocks are mappings of their own, so that each can go back to the
// operating system whatever is still held around it. A thread gets the last few blocks that it
// freed back with no lock. Thread-safe.
class BlockPool final : public Allocator {
 public:
  // in_use + cached never exceeds `limit`, unless that is 0. At the limit, the pool is trimmed and
  // caches() drop what they can, before anything is refused.
  explicit BlockPool(size_t limit = 0) : limit_(limit) {}
  ~BlockPool() override { Trim(); }

  absl::StatusOr<void*> Allocate(size_t bytes) override;
  void Free(void* block, size_t bytes) override;
  absl::Status Charge(ptrdiff_t bytes) override;

  Caches& caches() { return caches_; }

  // Gives blocks idle since `cutoff` back to the OS, and returns their size. Stops after `budget`,
  // so that it never holds up other work for long. Allocation does not wait for it.
  size_t Trim(Clock::time_point cutoff = Clock::time_point::max(),
              Clock::duration budget = Clock::duration::max());

  // No cached block has been idle since before this. The maximum if none is cached.
  Clock::time_point oldest() const { return oldest_.load(std::memory_order_relaxed); }

  // Arranges one call of `alarm`, with the pool locked, when a block is cached: at once if one has
  // been since the last Trim() to leave none. Arming again replaces it.
  void ArmAlarm(std::function<void()> alarm);

  // Drops the alarm and the cache for good. Blocks freed from now on go straight back to the OS.
  void Close();

  MemoryStats stats();

  // Held across a fork(), so that the child finds the pool whole.
  std::mutex& mutex() { return mutex_; }

 private:
  struct FreeBlock;
  struct FreeList {
    FreeBlock* newest = nullptr;
    FreeBlock* oldest = nullptr;
  };

  // Free blocks that one thread has put by, outside the lists. Any thread may take them, and until
  // one files them they count as in use.
  struct alignas(kCacheLine) Spares {
    static constexpr int kCount = 14;  // As many as two cache lines hold.

    std::array<std::atomic<FreeBlock*>, kCount> blocks = {};
    std::array<std::atomic<uint8_t>, kCount> classes = {};  // Hints; each block says its own.
  };

  enum class Room { kReserved, kCached, kNone };  // kCached: there may be some after a Trim().

  static constexpr int kClasses = 4 * 64;

  bool PutSpare(FreeBlock* block);
  FreeBlock* TakeSpare(int size_class);
  FreeBlock* TakeFiled(int size_class);
  FreeBlock* TakeOldest(Clock::time_point cutoff);
  Room Reserve(size_t size);
  absl::Status MakeRoom(size_t size, size_t asked);

  // These need the lock.
  void File(FreeBlock* block);
  void File(Spares& spares);
  void FileAllSpares();
  void Unlink(FreeBlock* block);

  const size_t limit_;
  Caches caches_;
  std::array<Spares, kPlaces> spares_;
  std::atomic<Clock::time_point> oldest_ = Clock::time_point::max();  // Written under mutex_.

  alignas(kCacheLine) std::mutex mutex_;  // Guards the rest.
  std::array<FreeList, kClasses> lists_;
  MemoryStats stats_;
  std::function<void()> alarm_;
  bool closed_ = false;
};

}  // namespace runnel::internal

#endif  // RUNNEL_ALLOCATOR_BLOCK_POOL_H_

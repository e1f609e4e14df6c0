#ifndef RUNNEL_ALLOCATOR_CACHES_H_
#define RUNNEL_ALLOCATOR_CACHES_H_

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

namespace runnel::internal {

// All that holds an allocator's memory only to save time, and gives it up at the limit.
// Thread-safe.
class Caches {
 public:
  using Dropped = std::vector<std::shared_ptr<const void>>;

  // Moves what no Run is using to the end of its argument. Any thread may call it from within any
  // allocation, so it takes no lock under which one is made. Nor does it wait long for any, whose
  // holder a fork may have left behind.
  using Shed = std::function<void(Dropped&)>;

  // While it lives, `shed` is one of `caches`, unless that is null.
  class Member {
   public:
    Member(Caches* caches, Shed shed);
    ~Member();
    Member(const Member&) = delete;
    Member& operator=(const Member&) = delete;

   private:
    Caches* const caches_;
    std::list<Shed>::iterator entry_;
  };

  // Returns whether anything was dropped. If so, more may be unused now. If not, it has given other
  // threads time to free what they dropped.
  bool DropUnused();

  // Held across a fork(), so that the child finds the list whole.
  std::mutex& mutex() { return mutex_; }

 private:
  std::atomic<int> dropping_ = 0;  // Threads in DropUnused().
  std::mutex mutex_;
  std::list<Shed> members_;  // Guarded by mutex_.
};

}  // namespace runnel::internal

#endif  // RUNNEL_ALLOCATOR_CACHES_H_

#ifndef RUNNEL_ALLOCATOR_CACHES_H_
#define RUNNEL_ALLOCATOR_CACHES_H_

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
  // allocation, so it takes no lock under which one is made.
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

  // Returns whether anything was dropped. If so, more may be unused now.
  bool DropUnused();

  // Held across a fork(), so that the child finds each cache whole.
  std::mutex& mutex() { return mutex_; }

 private:
  std::mutex mutex_;
  std::list<Shed> members_;  // Guarded by mutex_.
};

}  // namespace runnel::internal

#endif  // RUNNEL_ALLOCATOR_CACHES_H_

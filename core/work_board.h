#ifndef RUNNEL_CORE_WORK_BOARD_H_
#define RUNNEL_CORE_WORK_BOARD_H_

#include <array>
#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "core/bell.h"
#include "core/shelf.h"
#include "core/thread_pool.h"

namespace runnel::internal {

// Where Work that wants help meets threads with nothing to do. Thread-safe, with no lock.
class WorkBoard {
 public:
  // Wakes only as many workers as are wanted beyond those that are awake and idle. Work of one kind
  // beyond kPlaces pieces gets no help, which no thread would be free to give.
  void Post(Work& work, int helpers, Clock::time_point due = {});

  // Takes `work` off the board, and waits for its helpers to leave.
  void Withdraw(Work& work);

  // Helps with one piece of Work of kind `lowest` or a more urgent one. False if there was none.
  bool HelpOnce(Work::Kind lowest) { return HelpOnce(lowest, /*as_worker=*/false); }

  // A worker's life: helps, spins briefly when there is nothing to do, and then sleeps, until
  // Close(). One of them takes on maintenance, so that only it has to wake by the clock.
  void Serve(bool maintains);
  void Close();

  // The same for the owner of `work`, with chunks alone, until `done()`.
  void HelpUntil(const Work& work, absl::FunctionRef<bool()> done);

  // Makes the owner of `work` look at its `done()` again.
  void Wake(const Work& work);

 private:
  // A piece of Work, from its first Post() until Withdraw().
  struct alignas(kCacheLine) Notice {
    std::atomic<Work*> work = nullptr;
    // The helpers asked for that have not come, and above them the threads inside Help().
    std::atomic<uint64_t> counts = 0;
    std::atomic<Clock::time_point> due;
  };

  bool Pin(Work& work);
  void Unflag(Work::Kind kind, int place);
  bool Wanted(Work::Kind lowest) const;
  bool HelpOnce(Work::Kind lowest, bool as_worker);
  Clock::time_point NextMaintenance() const;

  // By kind, a bit for each notice that wants helpers. Spinning threads read no other cache line.
  alignas(kCacheLine) std::array<std::atomic<uint64_t>, Work::kKinds> flags_ = {};
  std::atomic<bool> closed_ = false;

  alignas(kCacheLine) std::atomic<int> free_workers_ = 0;  // Those not in Help(), awake or asleep.
  alignas(kCacheLine) Bell workers_;
  Bell owners_;
  std::array<std::array<Notice, kPlaces>, Work::kKinds> notices_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_WORK_BOARD_H_

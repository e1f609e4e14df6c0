#ifndef RUNNEL_CORE_WORK_BOARD_H_
#define RUNNEL_CORE_WORK_BOARD_H_

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "core/thread_pool.h"

namespace runnel::internal {

// Where Work that wants help meets threads with nothing to do. Thread-safe.
class WorkBoard {
 public:
  void Post(Work& work, int helpers, Clock::time_point due = {});

  // Takes `work` off the board, and waits for its helpers to leave.
  void Withdraw(Work& work);

  // Helps with one piece of Work of kind `lowest` or a more urgent one. False if there was none.
  bool HelpOnce(Work::Kind lowest);

  // Helps, spins briefly when there is nothing to do, and then sleeps, until `done()`.
  void HelpUntil(Work::Kind lowest, absl::FunctionRef<bool()> done);

  // Makes sleeping threads look at their `done()` again.
  void Wake();

 private:
  std::unique_lock<std::mutex> Lock();
  void Unlink(Work& work);
  Work* Ready(Work::Kind lowest) const;
  void Sleep(Work::Kind lowest, absl::FunctionRef<bool()> done);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Work*, 3> lists_ = {};  // By kind, oldest first.
  std::atomic<int> sleepers_ = 0;

  // A bit for each kind whose list is not empty. Spinning threads read nothing else.
  alignas(64) std::atomic<uint32_t> posted_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_WORK_BOARD_H_

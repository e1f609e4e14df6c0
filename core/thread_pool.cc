#include "core/thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <exception>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "core/cpu.h"
#include "core/observer.h"
#include "core/work_board.h"

namespace runnel::internal {
namespace {

thread_local bool in_chunk = false;

// Whether this thread is inside HostPool::Schedule(), or a task that was given to it. A host may
// run any of its tasks there, though the thread has work of its own under way and may hold any
// lock.
thread_local bool in_host = false;

// One ForEachChunk() call. The owner takes chunks from the front and helpers from the back, so
// that from one step to the next each thread tends to get the rows that are in its own cache.
class Chunks final : public Work {
 public:
  Chunks(int64_t count, absl::FunctionRef<void(int64_t, int)> body)
      : Work(kChunks), body_(body), unclaimed_(count), back_(count) {}

  void Help() noexcept override {
    const FlushDenormals flush;
    const Clock::time_point start = observer_ != nullptr ? Clock::now() : Clock::time_point();
    Drain(++lanes_);
    if (observer_ != nullptr) observer_->Note("help", start, Clock::now());
  }

  void Drain(int lane) noexcept {
    in_chunk = true;
    try {
      for (int64_t front = 0; unclaimed_.fetch_sub(1, std::memory_order_relaxed) > 0;) {
        body_(lane == 0 ? front++ : back_.fetch_sub(1, std::memory_order_relaxed) - 1, lane);
      }
    } catch (...) {
      if (!failed_.exchange(true)) exception_ = std::current_exception();
    }
    in_chunk = false;
  }

  void RethrowAny() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  const absl::FunctionRef<void(int64_t, int)> body_;
  Observer* const observer_ = Observer::OfThisThread();
  std::atomic<int64_t> unclaimed_;
  std::atomic<int64_t> back_;
  std::atomic<int> lanes_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr exception_;
};

// While it lives, new threads start with all signals blocked: signals are the host's business.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

// The requests that no worker has begun, each of which is one helper wanted.
class ThreadPool::Requests final : private Work {
 public:
  Requests() : Work(kRequests) {}

  void Push(WorkBoard& board, std::function<void()> request) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(request));
    board.Post(*this, 1);
  }

 private:
  void Help() noexcept override {
    std::unique_lock lock(mutex_);
    const std::function<void()> request = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    request();
  }

  std::mutex mutex_;
  std::deque<std::function<void()>> queue_;  // Guarded by mutex_.
};

class ThreadPool::Workers {
 public:
  // The threads keep both alive, since one of them may be what destroys the pool.
  Workers(const std::shared_ptr<WorkBoard>& board, const std::shared_ptr<Requests>& requests,
          int count, const std::vector<int>& cpus)
      : board_(board) {
    std::vector<cpu_set_t> pinned(kMaxCpus / CPU_SETSIZE);
    const size_t bytes = pinned.size() * sizeof(cpu_set_t);
    for (const int cpu : cpus) CPU_SET_S(cpu, bytes, pinned.data());
    const SignalsBlocked blocked;
    threads_.reserve(count);
    for (int i = 0; i < count; ++i) {
      try {
        threads_.emplace_back([board, requests, i] { board->Serve(/*maintains=*/i == 0); });
      } catch (const std::system_error&) {
        break;  // The system allows no more threads; callers do the work themselves.
      }
      const pthread_t handle = threads_.back().native_handle();
      pthread_setname_np(handle, ("runnel/" + std::to_string(i + 1)).c_str());
      if (!cpus.empty()) pthread_setaffinity_np(handle, bytes, pinned.data());
    }
  }

  ~Workers() {
    board_->Close();
    for (std::thread& thread : threads_) {
      if (thread.get_id() == std::this_thread::get_id()) {
        thread.detach();
      } else {
        thread.join();
      }
    }
  }

  bool empty() const { return threads_.empty(); }

 private:
  const std::shared_ptr<WorkBoard> board_;
  std::vector<std::thread> threads_;
};

ThreadPool::ThreadPool(const Options& options)
    : threads_(options.threads),
      cpus_(options.cpus),
      board_(std::make_shared<WorkBoard>()),
      requests_(std::make_shared<Requests>()),
      host_(options.host) {
  Start();
  has_workers_ = !workers_->empty();
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::AfterFork() {
  // Joining threads that do not exist, or destroying a board that they wait on, would hang.
  std::ignore = workers_.release();
  std::ignore = new std::shared_ptr(std::exchange(board_, std::make_shared<WorkBoard>()));
  std::ignore = new std::shared_ptr(std::exchange(requests_, std::make_shared<Requests>()));
  stopped_ = true;
}

void ThreadPool::Start() {
  if (!stopped_.exchange(false)) return;
  workers_ = std::make_unique<Workers>(board_, requests_, host_ ? 0 : threads_ - 1, cpus_);
}

bool ThreadPool::InChunk() { return in_chunk; }

void ThreadPool::ForEachChunk(int64_t chunks, absl::FunctionRef<void(int64_t, int)> body) {
  if (chunks <= 1 || threads_ == 1 || in_chunk) {
    for (int64_t chunk = 0; chunk < chunks; ++chunk) body(chunk, 0);
    return;
  }
  Chunks work(chunks, body);
  Offer(work, static_cast<int>(std::min<int64_t>(chunks, threads_) - 1));
  Observer* const observer = Observer::OfThisThread();
  const Clock::time_point start = observer != nullptr ? Clock::now() : Clock::time_point();
  work.Drain(0);
  Withdraw(work);
  if (observer != nullptr) observer->NoteChunks(chunks, Clock::now() - start);
  work.RethrowAny();
}

void ThreadPool::Offer(Work& work, int helpers) {
  if (helpers <= 0 || threads_ == 1) return;
  board_->Post(work, helpers);
  if (host_ == nullptr) return;
  // Chunks are offered under locks that graph tasks take, such as a variable's, so their helper
  // takes on nothing but chunks.
  const auto help = [board = board_, lowest = work.kind_] {
    if (in_chunk || std::exchange(in_host, true)) return;
    while (board->HelpOnce(lowest)) continue;
    in_host = false;
  };
  const bool was_in_host = std::exchange(in_host, true);
  try {
    for (int i = 0; i < std::min(helpers, threads_ - 1); ++i) host_->Schedule(help);
  } catch (...) {  // NOLINT(bugprone-empty-catch): help is optional, and the owner goes on alone.
  }
  in_host = was_in_host;
}

void ThreadPool::OfferAt(Work& work, Clock::time_point due) { board_->Post(work, 1, due); }

void ThreadPool::Withdraw(Work& work) { board_->Withdraw(work); }

void ThreadPool::HelpUntil(const Work& work, absl::FunctionRef<bool()> done) {
  board_->HelpUntil(work, done);
}

void ThreadPool::Wake(const Work& work) { board_->Wake(work); }

void ThreadPool::Submit(std::function<void()> request) {
  if (host_ == nullptr) return requests_->Push(*board_, std::move(request));
  host_->Schedule([request = std::move(request)]() mutable {
    const std::function<void()> once = std::exchange(request, nullptr);
    if (!in_chunk && !in_host) once();
  });
}

}  // namespace runnel::internal

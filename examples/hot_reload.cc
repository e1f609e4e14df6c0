// Replaces a model while callers go on, with no slow request:
//
//   ./bazelw run //examples:hot_reload

#include <runnel/batcher.h>
#include <runnel/runnel.h>

#include <atomic>
#include <cstdint>
#include <iostream>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int64_t kMaxRows = 4;

class Service {
 public:
  explicit Service(const std::string& path) { Reload(path); }

  // If it throws, the old model goes on serving.
  void Reload(const std::string& path) {
    // With its own copy of the weights, the model does not mind what happens to the files.
    const auto session = runnel::Session::Load(path, {.runtime = runtime_, .copy_weights = true});
    const runnel::Callable predict = session.Prepare({.feeds = {"pixels"}, .fetches = {"scores"}});
    for (int64_t rows = 1; rows <= kMaxRows; ++rows) predict.WarmUp({{rows, 64}});

    auto model = std::make_shared<const runnel::Batcher>(
        predict, runnel::BatcherOptions{.max_rows = kMaxRows});
    {
      const std::lock_guard lock(mutex_);
      model_.swap(model);
    }
    // Freeing the old model takes a while, so that should not fall to its last caller.
    while (model.use_count() > 1) std::this_thread::yield();
  }

  // From any thread.
  void Predict(const runnel::Tensor& pixels, std::vector<runnel::Tensor>& scores) {
    std::unique_lock lock(mutex_);
    const auto model = model_;
    lock.unlock();
    model->Run({&pixels, 1}, scores);
  }

 private:
  const runnel::Runtime runtime_;  // Old and new share one pool of threads, and their memory.
  std::mutex mutex_;
  std::shared_ptr<const runnel::Batcher> model_;  // Guarded by mutex_.
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "examples/digits/model";
  Service service(path);

  std::atomic<int64_t> served = 0;
  std::vector<std::jthread> callers(kMaxRows);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&](const std::stop_token& stop) {
      const runnel::Tensor pixels(runnel::DType::kFloat32, {1, 64});
      for (std::vector<runnel::Tensor> scores; !stop.stop_requested(); ++served)
        service.Predict(pixels, scores);
    });
  }
  for (int i = 0; i < 10; ++i) service.Reload(path);
  std::cout << served << " requests were served through 10 reloads\n";
} catch (const runnel::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

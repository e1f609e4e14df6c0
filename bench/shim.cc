// Lets guest.py drive Runnel from Python as it drives the peers. A failure ends the process.

#include <runnel/runnel.h>

#include <vector>

namespace {

struct Model {
  runnel::Callable call;
};

using Outputs = std::vector<runnel::Tensor>;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* Load(const char* path, int threads, int reclaim) {
  const runnel::Runtime runtime(
      {.threads = threads, .reclaim = static_cast<runnel::Reclaim>(reclaim)});
  const auto session = runnel::Session::Load(path, {.runtime = runtime});
  return new Model{session.Prepare({.feeds = {session.signature().inputs[0].name}})};
}

void Unload(void* model) { delete static_cast<Model*>(model); }

void* Run(void* model, const float* images, int64_t count, int64_t height, int64_t width) {
  const auto x = runnel::Tensor::Borrow<float>(
      {count, height, width, 3}, {images, static_cast<size_t>(count * height * width * 3)});
  auto* outputs = new Outputs;
  static_cast<Model*>(model)->call.Run({&x, 1}, *outputs);
  return outputs;
}

void Release(void* outputs) { delete static_cast<Outputs*>(outputs); }
}
#pragma GCC visibility pop

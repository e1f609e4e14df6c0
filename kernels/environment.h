// What the ops of one Session share.

#ifndef RUNNEL_KERNELS_ENVIRONMENT_H_
#define RUNNEL_KERNELS_ENVIRONMENT_H_

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/allocator.h"
#include "core/file_access.h"
#include "core/thread_pool.h"
#include "core/value.h"
#include "runnel/precision.h"

namespace runnel::internal {

class Caches;

// Variables and tables by name. Thread-safe.
class Resources {
 public:
  // The object called `name`, made by `make` if there is none yet.
  Handle FindOrMake(const std::string& name, absl::FunctionRef<Handle()> make);

  std::map<std::string, Handle> All() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Handle> objects_;  // Guarded by mutex_.
};

// Weights in the layouts that kernels want. An entry lives as long as some Plan uses it, so Plans
// for other shapes and other fetches share one copy. Thread-safe.
class WeightCache {
 public:
  // What `pack` makes of the constants `sources`, where `layout` names every other thing that the
  // result depends on. Sources are compared by address, and any may be null.
  absl::StatusOr<Value> FindOrPack(std::initializer_list<const Value*> sources, std::string layout,
                                   absl::FunctionRef<absl::StatusOr<Value>()> pack);

 private:
  struct Entry {
    std::vector<Value> sources;  // Held so that their addresses are not reused.
    Value packed;
  };

  std::mutex mutex_;  // Guards the rest.
  std::map<std::string, std::weak_ptr<const Entry>> entries_;
  size_t sweep_at_ = 0;
};

struct Environment {
  ThreadPool* pool = nullptr;
  Allocator* allocator = nullptr;
  Caches* caches = nullptr;  // What the allocator turns to at its limit, if anything.
  bool optimize = true;
  std::optional<bool> one_dnn;  // As in SessionOptions.
  Precision precision = Precision::kFloat32;
  Resources resources;
  WeightCache weights;
  FileAccess files;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_ENVIRONMENT_H_

#include "kernels/registry.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"

namespace runnel::internal {
namespace {

class Registry {
 public:
  Registry() {
    for (const auto family :
         {ArrayFamily, CodecFamily, DenseFamily, ExecutorFamily, ImageFamily, LinalgFamily,
          ListFamily, MathFamily, MediaFamily, NnFamily, RandomFamily, SequenceFamily, SparseFamily,
          StateFamily, StatisticsFamily, TextFamily, TrainFamily}) {
      if (family == nullptr) continue;
      for (const OpTable table : family()) {
        for (const OpDef& def : table) by_name_[def.name] = &entries_.emplace_back(&def);
      }
    }
  }

  const Op* Find(std::string_view name) const {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return nullptr;
    Entry& entry = *found->second;
    std::call_once(entry.parsed, [&] { entry.op.emplace(*entry.def); });
    return &*entry.op;
  }

  std::vector<std::string_view> Names() const {
    std::vector<std::string_view> names;
    names.reserve(entries_.size());
    for (const Entry& entry : entries_) names.push_back(entry.def->name);
    std::ranges::sort(names);
    return names;
  }

 private:
  struct Entry {
    explicit Entry(const OpDef* row) : def(row) {}

    const OpDef* def;
    std::once_flag parsed;
    std::optional<Op> op;
  };

  std::deque<Entry> entries_;
  absl::flat_hash_map<std::string_view, Entry*> by_name_;
};

// Never destroyed, since a Session may still be running while the process exits.
const Registry& TheRegistry() {
  static const auto* const registry = new Registry;
  return *registry;
}

}  // namespace

const Op* FindOp(std::string_view name) { return TheRegistry().Find(name); }

std::vector<std::string_view> OpNames() { return TheRegistry().Names(); }

}  // namespace runnel::internal

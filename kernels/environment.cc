#include "kernels/environment.h"

namespace runnel::internal {

Handle Resources::FindOrMake(const std::string& name, absl::FunctionRef<Handle()> make) {
  const std::lock_guard lock(mutex_);
  Handle& object = objects_[name];
  if (object == nullptr) object = make();
  return object;
}

std::map<std::string, Handle> Resources::All() const {
  const std::lock_guard lock(mutex_);
  return objects_;
}

absl::StatusOr<Value> WeightCache::FindOrPack(std::initializer_list<const Value*> sources,
                                              std::string layout,
                                              absl::FunctionRef<absl::StatusOr<Value>()> pack) {
  auto made = std::make_shared<Entry>();
  for (const Value* source : sources) {
    absl::StrAppend(&layout, "/", absl::Hex(source != nullptr ? source->data() : nullptr));
    if (source != nullptr) made->sources.push_back(*source);
  }
  const auto share = [](const std::shared_ptr<const Entry>& entry) {
    return Value::Adopt(entry->packed.dtype(), entry->packed.shape(), entry->packed.data(), entry);
  };
  {
    const std::lock_guard lock(mutex_);
    if (const auto entry = entries_[layout].lock()) return share(entry);
  }
  ASSIGN_OR_RETURN(made->packed, pack());  // Unlocked, since packing uses the pool.
  for (const Value& source : made->sources) source.Evict();
  const std::lock_guard lock(mutex_);
  if (const auto entry = entries_[layout].lock()) return share(entry);
  entries_[layout] = made;
  if (entries_.size() > sweep_at_) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * entries_.size();
  }
  return share(made);
}

}  // namespace runnel::internal

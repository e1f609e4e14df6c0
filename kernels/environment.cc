#include "kernels/environment.h"

#include <algorithm>
#include <system_error>

namespace runnel::internal {
namespace {

// Absolute, with "." and ".." resolved. Symbolic links stay, since model caches and build systems
// lay a model's folder out as links to files elsewhere.
std::string Normalized(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::absolute(path, ignored).lexically_normal().string();
}

}  // namespace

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

void FileAccess::Allow(const std::filesystem::path& prefix) {
  std::string normalized = Normalized(prefix);
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(prefixes_, normalized) == 0) prefixes_.push_back(std::move(normalized));
}

absl::Status FileAccess::CheckReadable(const std::string& path) const {
  const std::string normalized = Normalized(path);
  const std::lock_guard lock(mutex_);
  for (const std::string& prefix : prefixes_) {
    if (normalized.starts_with(prefix) && path.find('\0') == std::string::npos) {
      return absl::OkStatus();
    }
  }
  return Failure(absl::StatusCode::kPermissionDenied, "the model may not read \"", path,
                 "\", which is outside its folder; feed the path to allow it");
}

}  // namespace runnel::internal

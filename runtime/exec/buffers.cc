#include "runtime/exec/buffers.h"

#include <algorithm>

#include "allocator/offset_planner.h"

namespace runnel::internal {

int LastUser(const Buffer& buffer, const Schedule& schedule) {
  if (buffer.users.empty()) return -1;
  const int last = buffer.users.back();
  const auto before_last = [&](int user) { return schedule.Ordered(user, last); };
  return std::ranges::all_of(buffer.users, before_last) ? last : -1;
}

void JoinBuffers(std::span<Buffer> buffers) {
  std::vector<bool> joined(buffers.size());
  for (size_t i = buffers.size(); i-- > 0;) {  // A whole comes after its parts.
    Buffer& part = buffers[i];
    if (part.whole < 0) continue;
    if (const Buffer& outer = buffers[part.whole]; outer.kind == Buffer::kPart) {
      part.offset += outer.offset;
      part.whole = outer.whole;
    }
    Buffer& whole = buffers[part.whole];
    if (part.kind != Buffer::kArena || whole.kind == Buffer::kPooled) {
      part.offset = 0;
      continue;
    }
    part.kind = Buffer::kPart;
    joined[part.whole] = true;
    const auto own = whole.users.insert(whole.users.end(), part.users.begin(), part.users.end());
    std::inplace_merge(whole.users.begin(), own, whole.users.end());
  }
  // A step that wrote over a whole might be reading a part of it too.
  for (Buffer& buffer : buffers)
    std::erase_if(buffer.may_overwrite, [&](int other) { return joined[other]; });
}

int64_t PlaceBuffers(std::span<Buffer> buffers, const Schedule& schedule) {
  // A buffer that overwrites another joins its tenancy: one place, for the lifetimes of both.
  struct Tenancy {
    Lifetime lifetime;
    int lane;         // That of all its users, or `shared`.
    int horizon = 0;  // The last job that might run beside a user.
  };
  const int shared = schedule.lanes();
  std::vector<Tenancy> tenancies;
  std::vector<int> tenancy_of(buffers.size(), -1);
  std::vector<bool> overwritten(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (buffer.kind != Buffer::kArena || buffer.users.empty()) continue;
    const int producer = buffer.users.front();
    const auto victim = std::ranges::find_if(buffer.may_overwrite, [&](int other) {
      return tenancy_of[other] >= 0 && !overwritten[other] &&
             LastUser(buffers[other], schedule) == producer;
    });
    if (victim != buffer.may_overwrite.end()) {
      overwritten[*victim] = true;
      tenancy_of[i] = tenancy_of[*victim];
    } else {
      tenancy_of[i] = static_cast<int>(tenancies.size());
      tenancies.push_back({{.bytes = buffer.bytes, .first = producer}, schedule.lane(producer)});
    }
    Tenancy& tenancy = tenancies[tenancy_of[i]];
    tenancy.lifetime.last = buffer.users.back();
    for (const int user : buffer.users) {
      if (schedule.lane(user) != tenancy.lane) tenancy.lane = shared;
      tenancy.horizon = std::max(tenancy.horizon, schedule.Horizon(user));
    }
  }

  // Each lane has a region, within which job numbers are a true timeline. In the shared region, a
  // buffer lives on until every lane is past it.
  int64_t size = 0;
  for (int region = 0; region <= shared; ++region) {
    std::vector<Lifetime> lifetimes;
    for (const Tenancy& tenancy : tenancies) {
      if (tenancy.lane != region) continue;
      lifetimes.push_back(tenancy.lifetime);
      if (region == shared) lifetimes.back().last = tenancy.horizon;
    }
    const int64_t base = std::exchange(size, size + PlanOffsets(lifetimes));
    auto placed = lifetimes.begin();
    for (Tenancy& tenancy : tenancies) {
      if (tenancy.lane == region) tenancy.lifetime.offset = base + (placed++)->offset;
    }
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (tenancy_of[i] >= 0) buffers[i].offset = tenancies[tenancy_of[i]].lifetime.offset;
  }
  return size;
}

}  // namespace runnel::internal

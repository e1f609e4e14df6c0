#ifndef RUNNEL_RUNTIME_SUGGEST_H_
#define RUNNEL_RUNTIME_SUGGEST_H_

#include <span>
#include <string>
#include <string_view>

namespace runnel::internal {

// Among `candidates`, the nearest to `name`, as "; did you mean ...?", or else nothing.
std::string SuggestAmong(std::string_view name, std::span<const std::string_view> candidates);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_SUGGEST_H_

#ifndef RUNNEL_RUNTIME_LOWER_ADD_ONS_H_
#define RUNNEL_RUNTIME_LOWER_ADD_ONS_H_

#include <set>
#include <string>
#include <string_view>

namespace runnel::internal {

// Which of `ops` come from libraries other than TensorFlow and what to do then, as "; ...". Or
// else nothing.
std::string AdviceOnAddOns(const std::set<std::string_view>& ops);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_LOWER_ADD_ONS_H_

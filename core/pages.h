#ifndef RUNNEL_CORE_PAGES_H_
#define RUNNEL_CORE_PAGES_H_

#include <string_view>

namespace runnel::internal {

// Takes the pages that lie wholly within `bytes` out of the process's resident memory. Those of a
// mapped file are read again when needed, and any others then hold zeros.
void DropPages(std::string_view bytes);

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_PAGES_H_

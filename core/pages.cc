#include "core/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <memory>

namespace runnel::internal {

void DropPages(std::string_view bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* first = const_cast<char*>(bytes.data());
  size_t size = bytes.size();
  if (std::align(page, page, first, size) != nullptr)
    madvise(first, size / page * page, MADV_DONTNEED);
}

}  // namespace runnel::internal

#include "core/status.h"

#include <exception>
#include <new>
#include <stdexcept>

namespace runnel::internal {

absl::Status CurrentException() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return PastLimit("out of memory");
  } catch (const std::length_error&) {
    return PastLimit("out of memory");
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

}  // namespace runnel::internal

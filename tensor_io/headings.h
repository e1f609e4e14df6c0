// Which columns a header gives to which name.

#ifndef RUNNEL_TENSOR_IO_HEADINGS_H_
#define RUNNEL_TENSOR_IO_HEADINGS_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace runnel::io {

// Whether `heading` is `name`, or "name.0", "name.1" and so on, in any case and with any spaces
// around it.
bool Heads(std::string_view heading, std::string_view name);

// The columns that each of `names` heads, in the order of their numbers. A column goes to one name
// at most, and a name that has columns in its own case takes none in another. Throws if a name's
// numbers skip one or repeat one.
std::vector<std::vector<size_t>> ColumnsByName(std::span<const std::string> headings,
                                               std::span<const std::string> names);

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_HEADINGS_H_

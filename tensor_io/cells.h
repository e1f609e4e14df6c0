// What the text in a table's cell stands for.

#ifndef RUNNEL_TENSOR_IO_CELLS_H_
#define RUNNEL_TENSOR_IO_CELLS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tensor_io/elements.h"

namespace runnel::io {

// Without the spaces around it, which may be no-break ones.
std::string_view Trim(std::string_view cell);

// As ParseNumber(), and also with spaces around it, a decimal comma or a typesetter's minus sign.
std::optional<Number> NumberIn(std::string_view cell);

// Whether `cell` is a word, and not a number that is mistyped or marked as missing.
bool IsWord(std::string_view cell);

// Its start, in quotes, for a message.
std::string Quoted(std::string_view cell);

// Sets element `i` to `cell`, as text or as a number by the tensor's type.
void StoreCell(const std::string& cell, Tensor& tensor, size_t i);

// Makes sure that the commas in a table's numbers can only be decimal marks.
class DecimalMarks {
 public:
  void See(std::string_view cell, int64_t line);

  // Throws if a mark among those seen may separate thousands.
  void Check() const;

 private:
  std::string comma_;  // The first number with each mark, and where it is.
  std::string point_;
  bool comma_is_decimal_ = false;
};

}  // namespace runnel::io

#endif  // RUNNEL_TENSOR_IO_CELLS_H_

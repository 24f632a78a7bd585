#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Cells and numbers, as spreadsheets write them.
namespace alula::flight::log_reading {

/// Splits a row into trimmed cells without their quotes. Spaces as the `separator` may repeat.
/// Returns false if the last cell's quote is still open.
bool split_cells(std::string_view row, char separator, std::vector<std::string_view>& cells);

struct Heading {
  std::string name;  // in lower case, with underscores between its words
  std::string unit;  // what follows the name in brackets, if anything
};

Heading read_heading(std::string_view cell);

/// In any usual spelling: "m/s^2" is "m/sec²".
bool is_same_unit(std::string_view one, std::string_view other);

/// With a decimal point or comma. NaN for a cell that is blank or says so; nothing for other text.
std::optional<double> cell_number(std::string_view cell);

}  // namespace alula::flight::log_reading

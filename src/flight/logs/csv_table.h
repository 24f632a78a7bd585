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

/// In lower case, with underscores between its words.
std::string column_name(std::string_view cell);

/// With a decimal point or comma. NaN for a cell that is blank or says so; nothing for other text.
std::optional<double> cell_number(std::string_view cell);

}  // namespace alula::flight::log_reading

#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "alula/detail/commands.h"

namespace alula::cli {

/// To stdout. Throws WriteError, for instance if the disk is full.
void print_line(std::string_view text);

/// Rows of cells, in columns as wide as their widest cell.
using Table = std::vector<std::vector<std::string>>;
void print_table(const Table& rows);

/// A line on stderr. Nothing is worth failing for there.
void note(std::string_view text);

/// Notes the warning, unless it is empty.
void warn(const std::string& warning);

/// `text` as one word of a shell command that the user may copy.
std::string shell_word(const std::string& text);

/// Names, each with a value that is JSON already.
using JsonFields = std::vector<std::pair<std::string, std::string>>;

using detail::to_json;
std::string json_number(double number);  // null unless finite
std::string json_strings(std::vector<std::string> texts);
std::string json_array(const std::vector<std::string>& elements);
std::string json_object(const JsonFields& fields);

/// From pairs of a name and a Parameter.
JsonFields json_fields(const auto& parameters) {
  JsonFields fields;
  for (const auto& [name, value] : parameters) fields.emplace_back(name, to_json(value));
  return fields;
}

}  // namespace alula::cli

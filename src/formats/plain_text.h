#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace alula {

constexpr std::size_t kMaxTomlBytes = std::size_t{256} * 1024;
constexpr int kMaxTomlNesting = 16;

/// The bytes of a TOML file. Throws FileError if it is unreadable or too large.
std::string read_toml_file(const std::string& path);

/// UTF-8 with LF line ends, from text as editors save it: with a byte-order mark, as UTF-16, with
/// CRLF. Throws ConfigError, naming `source` and the line, for nesting that would overflow the
/// parser's stack and for word processors' characters outside strings and comments.
std::string to_plain_text(std::string_view bytes, const std::string& source);

/// Lines count from 1.
std::string_view line_of(std::string_view text, std::size_t number);

/// The likely cause of a syntax error on this line, or nothing.
std::string syntax_hint(std::string_view line);

}  // namespace alula

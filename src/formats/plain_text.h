#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "os/file.h"

namespace alula {

constexpr std::size_t kMaxTomlBytes = std::size_t{256} * 1024;
constexpr int kMaxTomlNesting = 16;

/// The bytes of a TOML file. Throws FileError if it is unreadable or too large.
std::string read_toml_file(const std::string& path);

/// UTF-8 with LF line ends, from text as editors save it: with a byte-order mark, as UTF-16, with
/// CRLF. Throws ConfigError, naming `source` and the line, for nesting that would overflow the
/// parser's stack and for word processors' characters outside strings and comments.
std::string to_plain_text(std::string_view bytes, const std::string& source);

/// The lines of a text of any size, decoded as by `to_plain_text`. Throws FileError.
class TextLines {
 public:
  static constexpr std::size_t kLongestLine = 1 << 20;  // the rest of a longer one is skipped

  explicit TextLines(const ByteSource& source) : source_(source) {}

  /// False at the end of the text.
  bool next(std::string& line);

  /// Of the latest line, from 1.
  std::size_t number() const { return number_; }
  bool has_line_end() const { return has_line_end_; }

 private:
  bool decode_more();

  const ByteSource& source_;
  std::uint64_t offset_ = 0;
  const char* encoding_ = nullptr;
  std::string undecoded_;  // the start of a character that the next piece completes
  std::string text_;
  std::size_t taken_ = 0;
  std::size_t number_ = 0;
  bool after_return_ = false;
  bool has_line_end_ = false;
};

/// Lines count from 1.
std::string_view line_of(std::string_view text, std::size_t number);

/// The likely cause of a syntax error on this line, or nothing.
std::string syntax_hint(std::string_view line);

}  // namespace alula

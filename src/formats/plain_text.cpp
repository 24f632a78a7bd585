#include "formats/plain_text.h"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <system_error>

#include "alula/errors.h"
#include "formats/value.h"

namespace alula {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\ufeff";
constexpr const char* kNotUtf16 = ": unreadable as UTF-16; save the file as UTF-8";

/// The name of the kind of UTF-16 that a text starts in, or null.
const char* utf16_encoding(std::string_view start) {
  if (start.size() < 2) return nullptr;
  // Without a byte-order mark, the zero half of the first ASCII character gives UTF-16 away.
  if (start.starts_with("\xff\xfe") || start[1] == 0) return "UTF-16LE";
  if (start.starts_with("\xfe\xff") || start[0] == 0) return "UTF-16BE";
  return nullptr;
}

/// Leaves in `bytes` what it cannot convert.
std::string take_utf16(std::string& bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    ::iconv(converter, &in, &unread, &out, &room);
    ::iconv_close(converter);
  }
  bytes.erase(0, bytes.size() - unread);
  return text.substr(0, text.size() - room);
}

std::string to_utf8(std::string bytes, const std::string& source) {
  const char* encoding = utf16_encoding(bytes);
  if (encoding == nullptr || bytes.size() % 2 != 0) return bytes;
  std::string text = take_utf16(bytes, encoding);
  if (!bytes.empty()) throw ConfigError(source + kNotUtf16);
  return text;
}

std::string with_line_feeds(std::string_view text) {
  std::string result;
  for (std::size_t at = text.find('\r'); at != kNowhere; at = text.find('\r')) {
    result += text.substr(0, at);
    text.remove_prefix(at + 1);
    if (!text.starts_with('\n')) result += '\n';
  }
  return result.append(text);
}

/// The position of the last character of the string that opens at `start`.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const bool is_multiline = text.substr(start).starts_with(std::string(3, quote));
  const std::string delimiter(is_multiline ? 3 : 1, quote);
  for (std::size_t at = start + delimiter.size(); at < text.size(); ++at) {
    if (text[at] == '\n' && !is_multiline) return at - 1;
    if (text[at] == '\\' && quote == '"') {
      ++at;
    } else if (text.substr(at).starts_with(delimiter)) {
      // A multi-line string's own quotes may touch its delimiter.
      return is_multiline ? std::min(text.find_first_not_of(quote, at), text.size()) - 1 : at;
    }
  }
  return text.size();
}

std::string describe_foreign_character(std::string_view rest) {
  for (const char* quote : {"“", "”", "‘", "’", "„", "«", "»"}) {
    if (rest.starts_with(quote)) return "curly quotes; use straight ones (\")";
  }
  for (const char* space : {"\u00a0", "\u202f", "\u2009", "\u200b", "\ufeff"}) {
    if (rest.starts_with(space)) return "a no-break or invisible space; delete it";
  }
  for (const char* dash : {"\u2212", "\u2013", "\u2014"}) {
    if (rest.starts_with(dash)) return "a typographic dash; use a plain minus (-)";
  }
  return "a character other than ASCII, outside quotes and comments";
}

std::ptrdiff_t line_number_at(std::string_view text, std::size_t position) {
  return std::ranges::count(text.substr(0, position), '\n') + 1;
}

void check_structure(std::string_view text, const std::string& source) {
  int depth = 0;
  int dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto fail = [&](const std::string& cause) {
      throw ConfigError(fmt::format("{}:{}: {}", source, line_number_at(text, at), cause));
    };
    const char letter = text[at];
    if (static_cast<unsigned char>(letter) >= 0x80)
      fail(describe_foreign_character(text.substr(at)));
    if (letter == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (letter == '"' || letter == '\'') at = end_of_string(text, at);
    if (letter == '[' || letter == '{') ++depth;
    if (letter == ']' || letter == '}') depth = std::max(depth - 1, 0);
    if (letter == '.') ++dots;
    if (letter == '\n' || letter == ',' || letter == '=') dots = 0;
    if (std::max(depth, dots) > kMaxTomlNesting) {
      fail(fmt::format("nested more than {} levels deep", kMaxTomlNesting));
    }
  }
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool has_between_digits(std::string_view text, std::string_view separators) {
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    const bool is_separator = separators.find(text[at]) != kNowhere;
    if (is_separator && is_digit(text[at - 1]) && is_digit(text[at + 1])) return true;
  }
  return false;
}

/// As in [0,08, 0]: only a number with a leading zero tells it from the commas between numbers.
bool has_decimal_comma_in_a_list(std::string_view text) {
  if (text.find('[') == kNowhere) return false;
  for (std::size_t at = text.find(",0", 1); at != kNowhere; at = text.find(",0", at + 1)) {
    if (is_digit(text[at - 1]) && at + 2 < text.size() && is_digit(text[at + 2])) return true;
  }
  return false;
}

}  // namespace

std::string read_toml_file(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  std::string bytes(kMaxTomlBytes + 1, '\0');
  if (file) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw FileError(
        fmt::format("cannot read {}: {}", path, std::generic_category().message(errno)));
  }
  if (bytes.size() > kMaxTomlBytes) {
    throw FileError(fmt::format("{}: larger than {} kB, so not a TOML file of settings", path,
                                kMaxTomlBytes / 1024));
  }
  return bytes;
}

std::string to_plain_text(std::string_view bytes, const std::string& source) {
  if (bytes.size() > kMaxTomlBytes) {
    throw ConfigError(fmt::format("{}: larger than {} kB", source, kMaxTomlBytes / 1024));
  }
  std::string text = with_line_feeds(to_utf8(std::string(bytes), source));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (const std::size_t zero = text.find('\0'); zero != kNowhere) {
    // Windows PowerShell's >> appends UTF-16 to a file of any encoding.
    throw ConfigError(
        fmt::format("{}:{}: binary data, or text in another encoding; use UTF-8 throughout", source,
                    line_number_at(text, zero)));
  }
  check_structure(text, source);
  return text;
}

bool TextLines::decode_more() {
  constexpr std::uint64_t kPieceBytes = 1 << 16;
  if (offset_ == source_.size()) return false;
  std::string piece(std::min(kPieceBytes, source_.size() - offset_), '\0');
  source_.read(offset_, piece);
  const bool is_first = offset_ == 0;
  offset_ += piece.size();
  if (is_first) encoding_ = utf16_encoding(piece);
  if (encoding_ != nullptr) {
    piece = take_utf16(undecoded_ += piece, encoding_);
    if (undecoded_.size() > 3) throw FileError(source_.name() + kNotUtf16);
  }
  if (is_first && piece.starts_with(kByteOrderMark)) piece.erase(0, kByteOrderMark.size());
  const bool splits_line_end = after_return_ && piece.starts_with('\n');
  after_return_ = piece.ends_with('\r');
  text_ = with_line_feeds(piece);
  taken_ = splits_line_end ? 1 : 0;
  return true;
}

bool TextLines::next(std::string& line) {
  line.clear();
  ++number_;
  do {
    const std::size_t end = std::min(text_.find('\n', taken_), text_.size());
    line.append(text_, taken_, std::min(end - taken_, kLongestLine - line.size()));
    has_line_end_ = end < text_.size();
    taken_ = end + (has_line_end_ ? 1 : 0);
  } while (!has_line_end_ && decode_more());
  return has_line_end_ || !line.empty();
}

std::string_view line_of(std::string_view text, std::size_t number) {
  for (; number > 1 && text.find('\n') != std::string_view::npos; --number) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return text.substr(0, text.find('\n'));
}

std::string syntax_hint(std::string_view line) {
  line = trimmed(line.substr(0, line.find('#')));
  if (line.starts_with("```")) return "delete this line, which is Markdown";
  const std::size_t equals = line.find('=');
  if (equals == kNowhere) {
    return line.empty() || line.starts_with('[') ? "" : "write each setting as key = value";
  }
  const std::string_view value = trimmed(line.substr(equals + 1));
  if (value.empty()) return "the value is missing";
  const std::string lower = lower_case(value);
  if (lower != value && (lower == "true" || lower == "false")) return "write it in lower case";
  if (value.starts_with('"') && value.find('\\') != kNowhere) {
    return "put text with backslashes in single quotes";
  }
  if (has_decimal_comma_in_a_list(value)) return "write a decimal point, not a comma";
  if (value.find_first_of("[{\"") != kNowhere) return "";
  if (has_between_digits(value, ", '")) {
    return "write numbers with a decimal point, not a comma, and without thousands separators; "
           "lists go in [brackets]";
  }
  if (value.starts_with('.') || value.starts_with("-.") || value.ends_with('.')) {
    return "write a digit on both sides of a decimal point";
  }
  if (value.starts_with('(')) return "lists go in [brackets]";
  return lower[0] >= 'a' && lower[0] <= 'z' ? "text goes in \"quotes\"" : "";
}

}  // namespace alula

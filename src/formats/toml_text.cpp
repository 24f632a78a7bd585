#include "formats/toml_text.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <set>

#include "alula/errors.h"
#include "formats/plain_text.h"

namespace alula {
namespace {

constexpr std::size_t kLongestKey = 200;

std::optional<Value> to_scalar(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return flag->get();
  if (const auto* whole = node.as_integer()) return whole->get();
  if (const auto* number = node.as_floating_point()) return number->get();
  if (const auto* text = node.as_string()) return text->get();
  return std::nullopt;
}

std::optional<Value> to_numbers(const toml::array& array) {
  std::vector<double> numbers;
  std::vector<std::int64_t> integers;
  for (const toml::node& element : array) {
    const auto* text = element.as_string();
    const std::optional<Value> value = text ? parse_number(text->get()) : to_scalar(element);
    if (!value || std::holds_alternative<bool>(*value)) return std::nullopt;
    numbers.push_back(as_number(*value));
    if (const auto* whole = std::get_if<std::int64_t>(&*value)) integers.push_back(*whole);
  }
  if (!integers.empty() && integers.size() == numbers.size()) return integers;
  return numbers;
}

class Flattener {
 public:
  explicit Flattener(const std::string& source) : source_(source) {}

  void add(const std::string& key, const toml::node& node) {
    const int line = static_cast<int>(node.source().begin.line);
    if (key.size() > kLongestKey) fail(line, key, "is too long for a key");
    const toml::array* array = node.as_array();
    if (std::optional<Value> value = array ? to_numbers(*array) : to_scalar(node)) {
      if (!keys_.insert(key).second) fail(line, key, "is set twice");
      entries_.push_back({key, std::move(*value), line});
    } else if (array) {
      for (std::size_t i = 0; i < array->size(); ++i)
        add(fmt::format("{}.{}", key, i), (*array)[i]);
    } else if (const toml::table* table = node.as_table()) {
      for (const auto& [name, child] : *table) add(fmt::format("{}.{}", key, name.str()), child);
    } else {
      fail(line, key, "is a date or time; put it in quotes if it is text");
    }
  }

  std::vector<TomlEntry> take_entries() {
    std::ranges::stable_sort(entries_, {}, &TomlEntry::line);
    return std::move(entries_);
  }

 private:
  [[noreturn]] void fail(int line, const std::string& key, std::string_view problem) const {
    throw ConfigError(fmt::format("{}:{}: {} {}", source_, line, in_quotes(key), problem));
  }

  const std::string& source_;
  std::set<std::string> keys_;
  std::vector<TomlEntry> entries_;
};

std::string describe_syntax_error(std::string_view description, std::string_view line) {
  const auto says = [&](const char* words) { return description.find(words) != std::string::npos; };
  if (says("utf-8")) return "this is not UTF-8 text; save the file as UTF-8";
  if (says("redefine")) return fmt::format("{} sets a key twice", in_quotes(trimmed(line)));
  const std::string hint = syntax_hint(line);
  return fmt::format("cannot read {}: {}", in_quotes(trimmed(line)),
                     hint.empty() ? description : hint);
}

}  // namespace

std::vector<TomlEntry> parse_toml(std::string_view bytes, const std::string& source) {
  const std::string text = to_plain_text(bytes, source);
  try {
    const toml::table document = toml::parse(text);
    Flattener flattener(source);
    for (const auto& [name, node] : document) flattener.add(std::string(name.str()), node);
    return flattener.take_entries();
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    throw ConfigError(fmt::format("{}:{}: {}", source, line,
                                  describe_syntax_error(error.description(), line_of(text, line))));
  }
}

Value parse_value(std::string_view text) {
  text = trimmed(text);
  if (std::optional<Value> number = parse_number(text)) return *number;
  if (const std::string word = lower_case(text); word == "true" || word == "false") {
    return word == "true";
  }
  try {
    const std::vector<TomlEntry> entries = parse_toml("value = " + std::string(text), "");
    if (entries.size() == 1 && entries[0].key == "value") return entries[0].value;
  } catch (const ConfigError&) {
    return std::string(text);  // The shell has usually taken a string's quotes away.
  }
  return std::string(text);
}

Parameters load_parameters(const std::string& path) {
  Parameters parameters;
  for (const TomlEntry& entry : parse_toml(read_toml_file(path), path)) {
    parameters[entry.key] = as_floats(entry.value);
  }
  return with_numbers_unquoted(std::move(parameters));
}

}  // namespace alula

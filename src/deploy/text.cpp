#include "deploy/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cstddef>

namespace alula {
namespace {

constexpr std::size_t kLongestComment = 200;
constexpr std::size_t kFloatsPerLine = 6;

void append_filled(std::string& out, std::string_view line, const TemplateFields& fields) {
  for (std::size_t open = line.find('@'); open != std::string_view::npos; open = line.find('@')) {
    const std::size_t close = line.find('@', open + 1);
    assert(close != std::string_view::npos);
    out.append(line.substr(0, open));
    out.append(fields.values.at(std::string(line.substr(open + 1, close - open - 1))));
    line.remove_prefix(close + 1);
  }
  out.append(line).push_back('\n');
}

/// Whether `letter` could close or open a comment, form a trigraph or splice lines.
bool is_unsafe(char previous, char letter) {
  return letter < ' ' || letter > '~' || letter == '\\' || (previous == '*' && letter == '/') ||
         (previous == '/' && letter == '*') || (previous == '?' && letter == '?');
}

std::string layer_list(const PolicyData& data) {
  std::string list = std::to_string(data.observation_size());
  if (data.previous_action) list += " and the previous action";
  for (const Layer& layer : data.layers) {
    list += fmt::format(", {}{}", layer.has_memory ? "GRU " : "", layer.outputs);
  }
  if (!data.uses_activation()) return list;
  return fmt::format("{}; {}", list, name_of(data.activation));
}

void describe_origin(const PolicyData& data, std::vector<std::string>& lines) {
  if (!data.task.empty()) lines.push_back(fmt::format("Task: {}", comment_text(data.task)));
  lines.push_back(data.algorithm.empty()
                      ? "Training: outside Alula"
                      : fmt::format("Training: {}, seed {}, {} steps", comment_text(data.algorithm),
                                    data.seed, data.steps));
  for (const auto& [key, value] : data.metadata) {
    lines.push_back(fmt::format("{}: {}", comment_text(key), comment_text(value)));
  }
  lines.push_back("Layers: " + layer_list(data));
  lines.push_back(data.control_rate_hz > 0
                      ? fmt::format("Control rate: {:g} Hz", data.control_rate_hz)
                      : "Control rate: not recorded; step as often as the environment did");
}

}  // namespace

std::string TemplateFields::fill(std::string_view text) const {
  constexpr std::string_view kIf = "@if ";
  std::string out;
  std::vector<bool> open_sections;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.starts_with(kIf)) {
      const std::string_view key = line.substr(kIf.size(), line.size() - kIf.size() - 1);
      open_sections.push_back(conditions.at(std::string(key)));
    } else if (line == "@end@") {
      open_sections.pop_back();
    } else if (std::find(open_sections.begin(), open_sections.end(), false) ==
               open_sections.end()) {
      append_filled(out, line, *this);
    }
  }
  return out;
}

std::string comment_text(std::string_view text) {
  std::string out;
  char previous = ' ';
  for (const char letter : text.substr(0, kLongestComment)) {
    if (is_unsafe(previous, letter)) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
    } else {
      out.push_back(letter);
    }
    previous = letter;
  }
  if (text.size() > kLongestComment) out += "...";
  return out;
}

std::string float_literal(float value) {
  // Nine digits, since the shortest form can change in a compiler that reads it as a double first.
  std::string text = fmt::format("{:.9g}", static_cast<double>(value));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text + 'f';
}

std::string float_lines(std::span<const float> values) {
  std::string out;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (i % kFloatsPerLine == 0) out += i == 0 ? " " : "\n ";
    out += fmt::format(" {},", float_literal(values[i]));
  }
  return out;
}

std::vector<std::string> describe_policy(const PolicyData& data) {
  std::vector<std::string> lines;
  describe_origin(data, lines);

  lines.emplace_back();
  lines.push_back(fmt::format("Observation: {} raw values{}", data.observation_size(),
                              data.sees_privileged ? ", the task's privileged observation" : ""));
  for (std::size_t i = 0; i < data.observation_names.size(); ++i) {
    lines.push_back(fmt::format("{:4}  {}", i, comment_text(data.observation_names[i])));
  }

  lines.emplace_back();
  lines.emplace_back("Action:");
  for (std::size_t i = 0; i < data.action_low.size(); ++i) {
    const std::string name = data.action_names.empty() ? "" : comment_text(data.action_names[i]);
    lines.push_back(fmt::format("{:4}  {}{}{}from {} to {}", i, name, name.empty() ? "" : ", ",
                                data.is_discrete() ? "a whole number " : "", data.action_low[i],
                                data.action_high[i]));
  }
  return lines;
}

}  // namespace alula

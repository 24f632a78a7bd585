#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/policy_data.h"

namespace alula {

/// What fills a template: `@key@` becomes a value, and the lines between `@if key@` and `@end@`
/// stay if that condition holds. Values are never searched for placeholders.
struct TemplateFields {
  std::map<std::string, std::string, std::less<>> values;
  std::map<std::string, bool, std::less<>> conditions;

  std::string fill(std::string_view text) const;
};

/// `text` as one bounded line of ASCII that is inert inside a C comment.
std::string comment_text(std::string_view text);

/// A C constant that reads back as exactly `value`, which is finite.
std::string float_literal(float value);

/// The indented lines of an array initialiser, without the last line break.
std::string float_lines(std::span<const float> values);

/// Where the policy came from, its rate, inputs and outputs: lines that are safe in a comment.
std::vector<std::string> describe_policy(const PolicyData& data);

}  // namespace alula

#include "deploy/c_export.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <locale>
#include <optional>
#include <string>
#include <string_view>

#include "alula/errors.h"
#include "alula/export.h"
#include "alula/version.h"
#include "core/embedded.h"
#include "deploy/c_parts.h"
#include "deploy/text.h"
#include "os/file.h"
#include "policy/policy_data.h"
#include "tasks/registry.h"

namespace alula {
namespace {

constexpr std::size_t kLongestName = 40;  // C99 tells identifiers apart by 63 characters

/// A header of one of these names would hide the system's once its folder is on the include path.
constexpr const char* kSystemHeaders =
    " alloca assert complex ctype endian errno features fenv float inttypes iso646 limits locale"
    " math memory setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib"
    " stdnoreturn string strings tgmath threads time uchar unistd wchar wctype ";

// Upper bounds for a Cortex-M4F at -O2 and -Os, which the firmware tests hold them to.
constexpr std::int64_t kCodeBytes = 2048;
constexpr std::int64_t kCodeBytesPerLayer = 96;
constexpr std::int64_t kGruCodeBytes = 1024;
constexpr std::int64_t kCallFrameBytes = 320;
constexpr std::int64_t kFloatBytes = 4;

std::string upper_case(std::string text) {
  for (char& letter : text) letter = std::toupper(letter, std::locale::classic());
  return text;
}

void check_name(const std::string& name) {
  const auto is_allowed = [](char c) {
    return std::isalnum(c, std::locale::classic()) || c == '_';
  };
  // C and C++ reserve identifiers that start with an underscore or have two in a row.
  if (name.size() > kLongestName || !std::isalpha(name[0], std::locale::classic()) ||
      !std::ranges::all_of(name, is_allowed) || (name + '_').find("__") != std::string::npos) {
    throw ConfigError(fmt::format(
        "the name '{}' cannot start C identifiers; use up to {} letters and digits, a letter "
        "first, with single underscores between them, as in 'hover_v2'",
        comment_text(name), kLongestName));
  }
  // Some file systems ignore case.
  if (upper_case(kSystemHeaders).find(upper_case(' ' + name + ' ')) != std::string::npos) {
    throw ConfigError(fmt::format(
        "the name '{0}' would hide the system's header {0}.h; use another, such as '{0}_policy'",
        name));
  }
}

std::string fill_template(std::string_view file, const TemplateFields& fields) {
  return fields.fill(embedded_file(fmt::format("src/deploy/templates/{}", file)).value());
}

void add_controller(const Controller& controller, TemplateFields& fields) {
  fields.values.insert(controller.values.begin(), controller.values.end());
  fields.conditions.insert(controller.conditions.begin(), controller.conditions.end());
  const auto fill = [&](const std::vector<std::string>& files) {
    std::string text;
    for (const std::string& file : files) text += fields.fill(embedded_file(file).value());
    text.pop_back();  // its placeholder's line brings the last line break
    return text;
  };
  fields.values.insert({{"controller_header", fill({controller.header})},
                        {"controller_source", fill(controller.sources)}});
}

void add_identity(const PolicyData& data, const std::string& name, TemplateFields& fields) {
  std::string description;
  for (const std::string& line : describe_policy(data)) {
    description +=
        fmt::format("{} *{}{}", description.empty() ? "" : "\n", line.empty() ? "" : " ", line);
  }
  const auto rate = static_cast<float>(std::clamp(data.control_rate_hz, 0.0, 1e30));
  fields.values.insert({{"name", name},
                        {"NAME", upper_case(name)},
                        {"version", std::string(version())},
                        {"description", description},
                        {"rate_hz", rate > 0 ? float_literal(rate) : ""}});
  fields.conditions["has_rate"] = rate > 0;
}

/// Leaves out the functions that this policy does not call, since compilers warn of them.
void choose_arithmetic(const PolicyData& data, TemplateFields& fields) {
  auto& has = fields.conditions;
  has["activates"] = data.uses_activation();
  for (const std::string_view activation : kActivationNames) {
    has[std::string(activation)] = has["activates"] && activation == name_of(data.activation);
  }
  has["recurrent"] = data.memory_size() > 0;
  has["feed_forward"] = data.memory_size() == 0;
  has["normalizes"] = !data.observation_mean.empty();
  has["squash_tanh"] = data.distribution.squash == Distribution::Squash::kTanh;
  has["squash_clip"] = data.distribution.squash == Distribution::Squash::kClip;
  has["discrete"] = data.is_discrete();
  has["continuous"] = !data.is_discrete();
  has["needs_tanh"] = has["recurrent"] || has["squash_tanh"] || has["tanh"];
  has["exponential"] = has["needs_tanh"] || has["elu"] || has["gelu"];
  has["clamps"] = has["continuous"] || has["normalizes"] || has["exponential"] || has["fast_tanh"];
}

void add_network(const PolicyData& data, const CNetwork& network, float limit,
                 TemplateFields& fields) {
  fields.values.insert(
      {{"observation_size", std::to_string(data.observation_size())},
       {"action_size", std::to_string(data.action_size())},
       {"memory_size", std::to_string(data.memory_size())},
       {"observation_clip", float_literal(data.observation_clip)},
       {"observation_limit", fmt::format("{:g}", limit)},
       {"observation_limit_bits", fmt::format("{:#010x}u", std::bit_cast<std::uint32_t>(limit))},
       {"constant_count", std::to_string(network.constants.size())},
       {"constants", network.constants_text},
       {"checksum", fmt::format("{:#010x}u", checksum_of(network.constants))},
       {"scratch", network.scratch_text},
       {"layers", network.layers_text}});
  choose_arithmetic(data, fields);
  fields.values["arithmetic"] = fill_template("arithmetic.c.in", fields);
}

void add_recording(const Recording& recording, TemplateFields& fields) {
  fields.values.insert({{"test_steps", std::to_string(recording.steps)},
                        {"test_reset_before", std::to_string(recording.reset_before)},
                        {"test_observations", float_lines(recording.observations)},
                        {"test_actions", float_lines(recording.actions)},
                        {"test_tolerances", float_lines(recording.tolerances)}});
}

ExportReport estimate_needs(const PolicyData& data, const CNetwork& network,
                            const Recording& recording,
                            const std::optional<Controller>& controller) {
  const std::int64_t stored = std::ssize(network.constants) + std::ssize(recording.observations) +
                              std::ssize(recording.actions) + std::ssize(recording.tolerances);
  const std::int64_t layers = std::ssize(data.layers) - 1;
  const std::int64_t state = std::max(1, data.memory_size());
  // The controller has two states, the observation on its stack, and a history smaller than that.
  const std::int64_t held = controller ? 2 * (state + data.observation_size()) : state;

  ExportReport report;
  report.flash_bytes = kFloatBytes * stored + kCodeBytes + kCodeBytesPerLayer * layers +
                       (data.memory_size() == 0 ? 0 : kGruCodeBytes) +
                       (controller ? controller->flash_bytes : 0);
  report.ram_bytes = kFloatBytes * (held + network.scratch_floats + data.action_size()) +
                     kCallFrameBytes + (controller ? controller->ram_bytes : 0);
  report.multiply_adds = data.multiply_adds();
  report.has_controller = controller.has_value();
  return report;
}

}  // namespace

std::optional<Controller> find_controller(const PolicyData& data) {
  const Task* task = data.is_built_in_task ? find_task(data.task) : nullptr;
  if (task == nullptr || !task->controller || data.sees_privileged) return std::nullopt;
  // A policy from a wrapped environment may bear the task's name and still differ from it.
  const EnvSpec spec = make_task(data.task, 1, data.env)->spec();
  if (data.observation_size() != spec.observation_size || data.action_low != spec.action_low ||
      data.action_high != spec.action_high || data.control_rate_hz != spec.control_rate_hz) {
    return std::nullopt;
  }
  return task->controller(data.env);
}

CText translate_to_c(const Policy& policy, const std::string& name, ScratchMemory scratch) {
  check_name(name);
  const PolicyData& data = policy.data();
  const float limit = observation_limit(data);
  const CNetwork network = translate_network(data, scratch);
  const Recording recording = record_steps(policy, limit);

  TemplateFields fields;
  add_identity(data, name, fields);
  add_network(data, network, limit, fields);
  add_recording(recording, fields);
  fields.conditions["scratch_on_stack"] = scratch == ScratchMemory::kStack;
  fields.conditions["static_scratch"] = scratch == ScratchMemory::kStatic;
  const std::optional<Controller> controller = find_controller(data);
  fields.conditions["has_controller"] = controller.has_value();
  if (controller) add_controller(*controller, fields);
  return {fill_template("policy.c.in", fields), fill_template("policy.h.in", fields),
          estimate_needs(data, network, recording, controller)};
}

ExportReport export_c(const Policy& policy, const std::string& folder, const std::string& name) {
  const CText text = translate_to_c(policy, name, ScratchMemory::kStack);
  ExportReport report = text.report;
  const std::string stem = (std::filesystem::path(folder) / name).string();
  report.files = {stem + ".c", stem + ".h"};

  // Both are written before either is replaced, so a full disk leaves the old pair whole.
  AtomicFile source(report.files[0]);
  AtomicFile header(report.files[1]);
  source.write(text.source);
  header.write(text.header);
  source.commit();
  header.commit();
  return report;
}

}  // namespace alula

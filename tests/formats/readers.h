#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "alula/errors.h"
#include "config/config_file.h"
#include "formats/bytes.h"
#include "formats/checksum.h"
#include "policy/policy_data.h"
#include "policy/policy_file.h"
#include "run/checkpoint.h"
#include "run/trainer_impl.h"

// What the mutation tests and the fuzzers do with any bytes. Each `try_` function returns whether
// they were accepted, and lets out only exceptions that show a bug.

namespace alula {

/// Sets a damaged file's checksum right, so that the damage gets past it.
inline std::string with_right_checksum(std::string file) {
  constexpr std::string_view kLabel = R"("checksum":")";
  const std::size_t label = file.find(kLabel, 8);
  if (label == std::string::npos) return file;
  file.replace(label + kLabel.size(), 16, 16, '0');
  Xxh64 hash;
  hash.add(std::string_view(file).substr(8));
  return file.replace(label + kLabel.size(), 16, fmt::format("{:016x}", hash.value()));
}

struct SplitFile {
  std::string header;
  std::string data;

  explicit SplitFile(const std::string& file)
      : header(file.substr(8, load_little_endian<std::uint64_t>(file.data()))),
        data(file.substr(8 + header.size())) {}

  /// With the right length and checksum.
  std::string joined() const {
    std::string file;
    append_little_endian<std::uint64_t>(file, header.size());
    return with_right_checksum(file + header + data);
  }
};

/// A well-formed file whose header has `from` replaced.
inline std::string with_header_edit(const std::string& file, std::string_view from,
                                    std::string_view to) {
  SplitFile split(file);
  split.header.replace(split.header.find(from), from.size(), to);
  return split.joined();
}

inline bool try_policy(std::string_view bytes) {
  try {
    const Policy policy = policy_from_bytes(bytes, "policy");
    const std::vector<float> observation(policy.observation_size(), 0.5F);
    std::vector<float> action(policy.action_size());
    PolicyState state(policy);
    Random random;
    try {
      policy.act(observation, action, state);
      policy.sample(observation, action, state, random);
    } catch (const ConfigError& error) {
      // Finite weights may be so large that any observation overflows.
      if (std::string_view(error.what()).find("overflows") == std::string_view::npos) throw;
    }
    const std::string again = policy_to_bytes(policy);
    if (policy_to_bytes(policy_from_bytes(again, "again")) != again) {
      throw std::logic_error("the policy changed in being saved and loaded");
    }
    return true;
  } catch (const FileError&) {
    return false;
  }
}

inline bool try_checkpoint(std::string_view bytes) {
  try {
    Trainer trainer = load_checkpoint(ByteSource(bytes, "checkpoint"), nullptr, {}).trainer;
    // A bad index shows only in training. Large batches are legal, and would just take long.
    const Settings& settings = trainer.impl().settings();
    const double rows = std::max(settings.batch_size, settings.actor_batch_size);
    if (rows * settings.sequence_length * settings.n_step < 1e4 && settings.n_steps < 1000) {
      int turns = 0;
      trainer.advance(40, [&turns] { return ++turns > 80; });
      trainer.take_metrics();
      trainer.policy();
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

inline bool try_config(std::string_view text) {
  Config resolved;
  try {
    resolved = parse_config(text, "config").resolved();
  } catch (const Error&) {
    return false;
  }
  const std::string toml = resolved.to_toml();
  if (parse_config(toml, "again").resolved().to_toml() != toml) {
    throw std::logic_error("the configuration changed in being written and read");
  }
  return true;
}

}  // namespace alula

#pragma once

#include <map>
#include <memory>
#include <string>

#include "formats/safetensors.h"
#include "run/trainer_impl.h"

// The part of a checkpoint that says how to build the Trainer which the rest is then read into.

namespace alula {

Metadata describe_setup(const Trainer::Impl& trainer);

/// Lists the tensors "setup.*". `teacher_bytes` are the teacher's policy file, if any.
void list_setup(const Trainer::Impl& trainer, std::string_view teacher_bytes, StateList& state);

Config read_config(const SafetensorsReader& file);

std::map<std::string, std::string> read_env_metadata(const SafetensorsReader& file);
std::vector<std::string> read_changed_parameters(const SafetensorsReader& file);

/// Throws ConfigError if `env` or `teacher` is missing or does not fit, and otherwise FileError.
Trainer build_trainer(const SafetensorsReader& file, std::unique_ptr<Env> env, Teacher teacher);

}  // namespace alula

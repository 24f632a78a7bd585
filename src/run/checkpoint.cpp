#include "run/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "alula/detail/bindings.h"
#include "alula/errors.h"
#include "formats/json_text.h"
#include "formats/safetensors.h"
#include "formats/value.h"
#include "policy/policy_file.h"
#include "run/checkpoint_setup.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

using detail::StateArray;

constexpr std::string_view kEnvPrefix = "env.";
constexpr std::string_view kRunPrefix = "run.";
constexpr std::string_view kSetupPrefix = "setup.";
constexpr std::string_view kBestPolicy = "run.best_policy";

bool has_group(const SafetensorsReader& file, std::string_view prefix) {
  const auto first = file.tensors().lower_bound(prefix);
  return first != file.tensors().end() && first->first.starts_with(prefix);
}

bool is_of_env(const StateArray& array) { return array.name.starts_with(kEnvPrefix); }

/// State that nothing takes would be lost without a word.
void require_all_used(const SafetensorsReader& file, const std::vector<StateArray>& arrays,
                      bool restores_env) {
  std::set<std::string> names;
  for (const StateArray& array : arrays) {
    if (!names.insert(valid_utf8(array.name)).second) {
      throw ConfigError("two state arrays are named " + in_quotes(array.name));
    }
  }
  for (const auto& entry : file.tensors()) {
    const std::string& name = entry.first;
    if (name.starts_with(kSetupPrefix) || name.starts_with(kRunPrefix)) continue;
    if (name.starts_with(kEnvPrefix) && !restores_env) continue;
    if (!names.contains(name)) file.fail("this run has no place for its tensor " + in_quotes(name));
  }
}

/// Returns whether the environment's state was among what it restored.
bool restore(const SafetensorsReader& file, Trainer::Impl& trainer) {
  StateList state;
  trainer.list_state(state);
  std::vector<StateArray>& arrays = state.arrays();
  const bool restores_env =
      has_group(file, kEnvPrefix) && std::any_of(arrays.begin(), arrays.end(), is_of_env);
  if (!restores_env) std::erase_if(arrays, is_of_env);
  // A metric that is newer than the file starts empty.
  std::erase_if(arrays, [&](const StateArray& array) {
    return array.name.starts_with("stats.") && !file.has(array.name);
  });
  require_all_used(file, arrays, restores_env);
  for (const StateArray& array : arrays) file.read_into(array);
  trainer.finish_restoring(restores_env);
  return restores_env;
}

std::optional<RunRecord> read_record(const SafetensorsReader& file, std::int64_t steps) {
  if (!has_group(file, kRunPrefix)) return std::nullopt;
  RunRecord record;
  StateList state;
  state.add("run", record);
  for (const StateArray& array : state.arrays()) file.read_into(array);
  if (std::min(record.logged_step, record.evaluated_step) < 0 ||
      std::max(record.logged_step, record.evaluated_step) > steps) {
    file.fail("damaged: it has logged or evaluated a step that it never took");
  }
  record.best_policy = file.read_bytes(kBestPolicy);
  return record;
}

}  // namespace

void RunRecord::list_state(StateList& state) {
  state.add("logged_step", logged_step);
  state.add("evaluated_step", evaluated_step);
  state.add("mean_return", mean_return);
  state.add("best_return", best_return);
  state.add("env_has_changed", env_has_changed);
}

static void write_checkpoint(const Trainer& trainer, const RunRecord* record,
                             const std::function<void(std::string_view)>& write) {
  trainer.impl().gather();
  const std::optional<Policy>& teacher_policy = trainer.impl().collection->teaching().policy();
  const std::string teacher = teacher_policy ? policy_to_bytes(*teacher_policy) : std::string();
  std::optional<RunRecord> listed_record;
  StateList state;
  trainer.impl().list_state(state);
  list_setup(trainer.impl(), teacher, state);
  if (record != nullptr) {
    state.add("run", listed_record.emplace(*record));
    add_constant<char>(state, kBestPolicy, record->best_policy);
  }
  write_safetensors(kCheckpointFormat, describe_setup(trainer.impl()), state.arrays(), write);
}

void save_checkpoint(const Trainer& trainer, const Location& target, const RunRecord* record,
                     Durability durability) {
  AtomicFile file(target);
  write_checkpoint(trainer, record, [&file](std::string_view bytes) { file.write(bytes); });
  file.commit(durability);
}

std::string checkpoint_bytes(const Trainer& trainer) {
  std::string all;
  write_checkpoint(trainer, nullptr, [&all](std::string_view bytes) { all += bytes; });
  return all;
}

Restored load_checkpoint(ByteSource source, std::unique_ptr<Env> env, Teacher teacher) {
  const SafetensorsReader file(std::move(source), kCheckpointFormat);
  Trainer trainer = build_trainer(file, std::move(env), std::move(teacher));
  const bool has_env_state = restore(file, trainer.impl());
  std::optional<RunRecord> record = read_record(file, trainer.steps());
  return {std::move(trainer), std::move(record), has_env_state, read_config(file)};
}

detail::CheckpointSummary detail::read_checkpoint_summary(const std::string& path) {
  return summary_of(ByteSource::open(path));
}

detail::CheckpointSummary summary_of(ByteSource source) {
  const SafetensorsReader file(std::move(source), kCheckpointFormat);
  return {read_config(file), file.flag("built_in_task"), read_env_metadata(file),
          read_changed_parameters(file)};
}

void Trainer::save(const std::string& path) const {
  save_checkpoint(*this, path, nullptr, Durability::kSync);
}

Trainer Trainer::load(const std::string& path, std::unique_ptr<Env> env, Teacher teacher,
                      const std::string& device) {
  Trainer trainer =
      load_checkpoint(ByteSource::open(path), std::move(env), std::move(teacher)).trainer;
  move_to_device(trainer, device);
  return trainer;
}

}  // namespace alula

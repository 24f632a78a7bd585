#include "run/setting_changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "config/keys.h"
#include "config/layers.h"
#include "core/key_error.h"
#include "formats/json_text.h"
#include "run/run_config.h"
#include "run/state_bytes.h"

namespace alula {
namespace {

/// No array of the state depends on these, nor on the keys that follow them.
constexpr std::string_view kSeamlessKeys =
    " steps threads device log_interval eval_interval checkpoint_interval gamma noise_correlation"
    " learning_rate lr_schedule lr_floor weight_decay max_grad_norm max_grad_value recent_steps"
    " policy_delay target_update_interval tau n_step n_step_starts target_entropy"
    " demonstration_fraction exploration_noise target_policy_noise target_noise_clip"
    " gae_lambda clip_range ent_coef bound_coef desired_kl normalize_advantage imitation_weight"
    " imitation_ratio max_action_grad_norm ";

/// These shape the episodes and the round or rollout in progress, which therefore start again.
constexpr std::string_view kRestartingKeys =
    " n_envs buffer_size batch_size n_steps n_epochs train_freq gradient_steps eager_steps "
    "overlap ";

bool is_among(std::string_view list, const Key& key) {
  const std::string_view name = key.fallback.same_as.empty() ? key.name : key.fallback.same_as;
  return list.find(fmt::format(" {} ", name)) != std::string_view::npos;
}

/// Into arrays of the same names, in the same order, with room for them.
void copy_state(StateList& from, StateList& to) {
  for (std::size_t i = 0; i < from.arrays().size(); ++i) {
    const detail::StateArray& source = from.arrays()[i];
    const detail::StateArray& target = to.arrays().at(i);
    assert(source.name == target.name && source.cols == target.cols);
    assert(source.rows <= target.max_rows);
    if (source.data == target.data || source.cols == 0) continue;  // as the environment's own
    for_each_stretch(source, [&](std::size_t row, std::size_t col, std::size_t bytes) {
      std::memcpy(element_of(target, row, col), element_of(source, row, col), bytes);
    });
  }
}

void hand_over(Trainer& trainer, TrainerParts parts, bool restarts) {
  Trainer::Impl& old = trainer.impl();
  auto next = std::make_unique<Trainer::Impl>(std::move(parts));
  StateList from;
  StateList to;
  old.list_state(from, restarts);
  next->list_state(to, restarts);
  copy_state(from, to);
  next->finish_restoring(!restarts);
  next->learner->succeed(*old.learner, restarts);
  next->result_warnings = old.result_warnings;
  next->setup_warnings.merge(old.setup_warnings);
  trainer = Trainer(std::move(next));
}

}  // namespace

void move_to_device(Trainer& trainer, const std::string& device) {
  if (device == trainer.config().device) return;
  TrainerParts parts = trainer.impl().parts_for_successor();
  parts.config.device = device;
  parts.backend.reset();
  parts.env_is_set_up = true;
  hand_over(trainer, std::move(parts), false);
}

Config changed_config(const Config& config, const Config& changes) {
  Config changed = lay_over(config, changes);
  changed.env = config.env;
  if (changed.eval_interval != config.eval_interval && config.eval_episodes == 0) {
    throw KeyError({"eval_interval"}, "'eval_interval' does nothing in a run without evaluation");
  }
  for (const Key& key : all_keys()) {
    if (key.get(changed) == key.get(config) || is_among(kSeamlessKeys, key) ||
        is_among(kRestartingKeys, key) || (key.name == "alpha" && config.tune_alpha == false)) {
      continue;
    }
    throw KeyError({std::string(key.name)},
                   fmt::format("'{}' cannot change within a run; start a new one with this run's "
                               "policy as 'initial_policy'",
                               key.name));
  }
  return resolve_for_own_env(changed);
}

void change_settings(Trainer& trainer, const Config& changes, std::unique_ptr<Env> env) {
  const Config changed = changed_config(trainer.config(), changes);
  move_to_device(trainer, changed.device.value_or("cpu"));  // first: a replay is re-laid within one
  Trainer::Impl& old = trainer.impl();
  TrainerParts parts = old.parts_for_successor();
  parts.config = changed;
  bool restarts = env != nullptr;
  for (const Key& key : all_keys()) {
    const std::optional<Value> from = key.get(old.config);
    const std::optional<Value> to = key.get(parts.config);
    if (from == to || key.name == "steps" || key.name == "threads") continue;
    restarts = restarts || is_among(kRestartingKeys, key);
    parts.changes.push_back(
        {trainer.steps(), std::string(key.name), json_or_null(from), json_or_null(to)});
  }
  const std::int64_t total = parts.config.steps.value_or(0);
  if (total != old.settings().steps) require_total(trainer, total);
  if (parts.changes == old.changes && !env) {
    old.set_total_steps(total);
    if (changes.threads) old.set_threads(*changes.threads);
    return;
  }
  parts.env_is_set_up = !env;
  if (env) parts.env = std::move(env);
  hand_over(trainer, std::move(parts), restarts);
}

std::string json_or_null(const std::optional<Parameter>& value) {
  return value ? json_parameter(*value) : "null";
}

std::string pack_changes(const std::vector<SettingChange>& changes) {
  std::vector<std::string> fields;
  for (const auto& [step, key, from, to] : changes) {
    fields.insert(fields.end(), {std::to_string(step), key, from, to});
  }
  return json_strings(fields);
}

std::optional<std::vector<SettingChange>> parse_changes(std::string_view text) {
  const std::optional<std::vector<std::string>> fields = parse_json_strings(text);
  if (!fields || fields->size() % 4 != 0) return std::nullopt;
  std::vector<SettingChange> changes;
  for (auto field = fields->begin(); field != fields->end(); field += 4) {
    SettingChange& change = changes.emplace_back(SettingChange{0, field[1], field[2], field[3]});
    const char* end = field->data() + field->size();
    if (std::from_chars(field->data(), end, change.step).ptr != end) return std::nullopt;
  }
  return changes;
}

std::string to_lines(const std::vector<SettingChange>& changes) {
  std::string lines;
  for (const auto& [step, key, from, to] : changes) {
    lines += fmt::format(R"({{"step":{},"key":{},"from":{},"to":{}}})", step, json_string(key),
                         from, to);
    lines += '\n';
  }
  return lines;
}

}  // namespace alula

#include "alula/trainer.h"

#include "run/engine.h"

namespace alula {

Trainer::Trainer(const Config& config, std::unique_ptr<Env> env, Teacher teacher)
    : Trainer(std::make_unique<Engine>(
          EngineParts{config, std::move(env), std::move(teacher), false, std::nullopt})) {}

Trainer::Trainer(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
Trainer::Trainer(Trainer&& other) noexcept = default;
Trainer& Trainer::operator=(Trainer&& other) noexcept = default;
Trainer::~Trainer() = default;

bool Trainer::advance(std::int64_t steps, const std::function<bool()>& should_stop) {
  const std::int64_t goal = engine().goal_after(steps);
  if (goal > engine().settings().steps) engine().set_total_steps(goal);
  return engine().advance_to(goal, should_stop);
}

std::int64_t Trainer::steps() const { return engine().steps(); }
Metrics Trainer::take_metrics() { return engine().take_metrics(); }
Policy Trainer::policy() const { return engine().policy(); }
const std::string& Trainer::precision() const { return engine_->precision(); }
const Config& Trainer::config() const { return engine().config(); }

float Trainer::value(std::span<const float> observation, std::span<const float> action) const {
  return engine().value(observation, action);
}

void Trainer::set_env_parameter(const std::string& key, const Parameter& value) {
  engine().set_env_parameter(key, value);
}

void Trainer::restart_episodes() { engine().restart_episodes(); }

}  // namespace alula

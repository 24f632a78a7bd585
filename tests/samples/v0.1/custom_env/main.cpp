// Learns to park a cart whose mass and friction differ in every episode.

#include <alula/batch_env.h>
#include <alula/evaluate.h>
#include <alula/trainer.h>

#include <cmath>
#include <cstdio>

struct Cart {
  float position = 0, velocity = 0, mass = 1, friction = 0;

  static alula::EnvSpec spec() {
    return {.name = "cart",
            .observation_size = 2,
            .action_low = {-5},
            .action_high = {5},
            .observation_names = {"position [m]", "velocity [m/s]"},
            .action_names = {"force [N]"},
            .metrics = {{"miss_m"}}};
  }

  static int time_limit() { return 80; }

  void reset(alula::Random& random) {
    position = random.uniform(-2, 2);
    velocity = random.uniform(-1, 1);
    mass = random.uniform(0.5F, 1.5F);
    friction = random.uniform(0, 0.5F);
  }

  alula::StepResult step(std::span<const float> action, alula::Random& /*random*/) {
    const float dt = 0.05F;
    velocity += dt * (action[0] - friction * velocity) / mass;
    position += dt * velocity;
    const bool has_left_the_track = std::abs(position) > 4;
    return {.reward = 1 - std::abs(position) / 4, .terminated = has_left_the_track};
  }

  void observe(std::span<float> observation) const {
    observation[0] = position;
    observation[1] = velocity;
  }

  void metrics(std::span<float> figures) const { figures[0] = std::abs(position); }
};

int main() {
  const alula::Config config{.algorithm = "ppo", .steps = 100'000, .n_envs = 16, .n_steps = 64};
  alula::Trainer trainer(config, alula::make_env(Cart{}, 16));
  const auto test_carts = alula::make_env(Cart{}, 50);

  double miss = 0;
  for (int round = 1; round <= 5; ++round) {
    trainer.advance(20'000);
    miss = alula::evaluate(trainer.policy(), *test_carts, 200).metrics.at("miss_m");
    std::printf("round %d: parks %.3f m from the mark\n", round, miss);
  }
  trainer.policy().save("cart.safetensors");
  return miss < 0.2 ? 0 : 1;
}

// An oven with the whole command line: `oven train oven`, `oven eval RUN`, `oven --help`.

#include <alula/program.h>

#include <cmath>

/// Its element stores heat, so full power until the target is reached overshoots.
struct Oven {
  float leak = 6;  // W/K, from the air to the room
  float air = 0, element = 0, target = 0;

  static alula::EnvSpec spec() {
    return {.observation_size = 3,
            .action_low = {0},
            .action_high = {3000},
            .observation_names = {"error [K]", "element [C]", "target [C]"},
            .action_names = {"power [W]"},
            .metrics = {{"miss_k"}}};
  }

  static int time_limit() { return 100; }

  void reset(alula::Random& random) {
    air = element = random.uniform(20, 150);
    target = random.uniform(120, 250);
  }

  alula::StepResult step(std::span<const float> power, alula::Random& /*random*/) {
    const float seconds = 5;
    const float flow = 30 * (element - air);
    element += seconds * (power[0] - flow) / 400;
    air += seconds * (flow - leak * (air - 20)) / 1500;
    return {.reward = -std::abs(air - target) / 100};
  }

  void observe(std::span<float> observation) const {
    observation[0] = air - target;
    observation[1] = element;
    observation[2] = target;
  }

  void metrics(std::span<float> figures) const { figures[0] = std::abs(air - target); }

  // For --set env.leak=8
  void set_parameter(const std::string& key, const alula::Parameter& value) {
    if (key != "leak") throw alula::ConfigError("the oven's only parameter is leak");
    leak = static_cast<float>(alula::as_number(value));
    if (!(leak >= 0 && leak <= 100)) throw alula::ConfigError("it must be from 0 to 100");
  }

  // So that a resumed run continues exactly.
  void list_state(alula::StateList& state) {
    state.add("air", air);
    state.add("element", element);
    state.add("target", target);
  }
};

int main(int argc, char** argv) {
  alula::register_task("oven", Oven{}, {.summary = "Heat an oven to its target and hold it there"});
  return alula::main(argc, argv);
}

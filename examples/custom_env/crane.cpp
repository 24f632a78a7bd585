// A crane that learns through its own equations: `crane train crane`, `crane eval RUN`.

#include <alula/program.h>

#include <cmath>

namespace math = alula::math;

/// A trolley takes a hanging load to a mark, and leaves it there without swing.
struct Crane {
  template <class T>
  struct State {
    T position, speed;  // of the trolley, from the mark
    T angle, swing;     // of the cable, from the vertical
    T length, load, friction;
  };

  float gust = 0.2F;  // m/s², on the load

  static alula::EnvSpec spec() {
    return {.observation_size = 5,
            .action_low = {-400},
            .action_high = {400},
            .observation_names = {"position [m]", "speed [m/s]", "angle [rad]", "swing [rad/s]",
                                  "length [m]"},
            .action_names = {"force [N]"},
            .metrics = {{"miss_m"}, {"sway_m"}},
            .control_rate_hz = 1 / kSeconds};
  }

  static int time_limit() { return 160; }

  static void reset(State<float>& s, alula::Random& random) {
    s.position = random.uniform(-4, 4);
    s.angle = random.uniform(-0.2F, 0.2F);
    s.length = random.uniform(1, 4);
    s.load = random.uniform(20, 150);
    s.friction = random.uniform(10, 60);
  }

  template <class T>
  alula::StepOf<T> step(State<T>& s, std::span<const T> force, auto& context) const {
    const T sin = math::sin(s.angle), cos = math::cos(s.angle);
    const T pull = s.load * (kGravity * cos + s.length * s.swing * s.swing);
    const T acceleration =
        (force[0] - s.friction * s.speed + pull * sin) / (kTrolleyMass + s.load * sin * sin);
    s.speed += kSeconds * acceleration;
    s.swing +=
        kSeconds * ((gust * context.normal() - acceleration) * cos - kGravity * sin) / s.length;
    s.position += kSeconds * s.speed;
    s.angle += kSeconds * s.swing;

    const T effort = force[0] / 400;
    return {.reward = -size(s.position + s.length * math::sin(s.angle)) - size(s.length * s.angle) -
                      0.1F * effort * effort};
  }

  template <class T>
  static void observe(const State<T>& s, std::span<T> seen, auto& context) {
    seen[0] = s.position + 0.002F * context.normal();
    seen[1] = s.speed + 0.01F * context.normal();
    seen[2] = s.angle + 0.002F * context.normal();
    seen[3] = s.swing + 0.01F * context.normal();
    seen[4] = s.length;
  }

  // How far the load is from the mark, and how far it would swing if the trolley stood still.
  static void metrics(const State<float>& s, std::span<float> figures) {
    figures[0] = std::abs(s.position + s.length * std::sin(s.angle));
    figures[1] = s.length * std::hypot(s.angle, s.swing * std::sqrt(s.length / kGravity));
  }

  // For --set env.gust=1
  void set_parameter(const std::string& key, const alula::Parameter& value) {
    if (key != "gust") throw alula::ConfigError("the crane's only parameter is gust");
    gust = static_cast<float>(alula::as_number(value));
    if (!(gust >= 0 && gust <= 10)) throw alula::ConfigError("it must be from 0 to 10");
  }

 private:
  static constexpr float kSeconds = 0.05F;
  static constexpr float kGravity = 9.81F;
  static constexpr float kTrolleyMass = 100;

  /// |x|, rounded off within 5 cm, so that its slope does not jump at the mark.
  template <class T>
  static T size(T x) {
    return math::sqrt(x * x + 0.05F * 0.05F);
  }
};

int main(int argc, char** argv) {
  // The gradient's window spans most of the slowest swing.
  const alula::Config apg{.algorithm = "apg", .steps = 400'000, .n_steps = 64};
  alula::register_task(
      "crane", Crane{},
      {.summary = "Take a hanging load to a mark, without swing", .presets = {apg}});
  return alula::main(argc, argv);
}

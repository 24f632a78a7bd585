// Random expressions, which the tracer folds, shares, reorders and gives slots to as it likes.

#include "support/simd_targets.h"
#include "trace/formula.h"

namespace alula {
namespace {

/// Bounded, so that rounding stays small. Comparisons are of the inputs alone, so that it decides
/// nothing.
template <class T>
T random_operation(Random& random, const std::vector<T>& values) {
  const auto pick = [&]() -> T {
    const T value = values[random.below(static_cast<int>(values.size()))];
    const float constant = std::array{0.0F, 1.0F, -1.0F, 0.5F, -0.75F}[random.below(5)];
    const int kind = random.below(8);
    return kind == 0 ? T(constant) : (kind < 3 ? constant * value : value);
  };
  const T a = pick();
  const T b = pick();
  const T c = pick();
  const math::Flag<T> is_left = values[0] < random.uniform(-1, 1);
  const math::Flag<T> is_high = values[1] >= random.uniform(-1, 1);
  switch (random.below(16)) {
    case 0:
      return a * b;
    case 1:
      return (a + b) / 2;
    case 2:
      return 0.5F * a - 0.5F * a * b;
    case 3:
      return (a * b + c * c) * 0.5F;
    case 4:
      return (a + a - b) / 3;
    case 5:
      return a / (1 + b * b);
    case 6:
      return math::select(is_left, a, b);
    case 7:
      return math::select(is_left && !is_high, a, math::select(is_high || is_left, b, c));
    case 8:
      return math::sin(a + b) * math::cos(c);
    case 9:
      return math::tanh(a - b + c);
    case 10:
      return math::exp(-a * a) - 0.5F;
    case 11:
      return math::log(1.5F + a * b);
    case 12:
      return math::sqrt(1 + a * a) - 1;
    case 13:
      return math::atan2(a, 2 + b);
    case 14:
      return math::pow(1.5F + a / 2, b) / 2;
    default:
      return math::max(a * math::abs(values[0]), math::min(values[1], 0.25F) - 0.3F) / 2;
  }
}

/// A third of the values are summed up at the end, and so stay alive; some are never used.
template <class T>
T random_expression(int seed, int operations, T x, T y) {
  Random random(seed);
  std::vector<T> values{x, y};
  while (std::ssize(values) < operations) values.push_back(random_operation(random, values));
  T sum = values.back();
  for (const T& value : values) {
    if (random.below(3) == 0) sum += random.uniform(-1, 1) * value;
  }
  return sum;
}

void expect_as_in_double(int seed, int operations, int count) {
  SCOPED_TRACE(seed);
  const auto expression = [=](auto x, auto y) { return random_expression(seed, operations, x, y); };
  const std::vector<Point> points = random_points(count, -1, 1);
  std::vector<std::array<double, 3>> expected;
  for (const Point at : points) {
    expected.push_back({expression(double{at[0]}, double{at[1]}), slope_of(expression, at, 0),
                        slope_of(expression, at, 1)});
  }
  const double tolerance = 2e-6 * std::sqrt(operations);
  test::on_each_target([&] {
    const std::vector<Outcome> found = outcomes(expression, points);
    for (int i = 0; i < count; ++i) {
      ASSERT_NEAR(found[i].value, expected[i][0], tolerance);
      ASSERT_NEAR(found[i].slopes[0], expected[i][1], tolerance);
      ASSERT_NEAR(found[i].slopes[1], expected[i][2], tolerance);
    }
  });
}

TEST(Expressions, ShortOnesAndTheirSlopesAreAsInDoublePrecision) {
  for (int seed = 0; seed < 300; ++seed) expect_as_in_double(seed, 3 + seed / 10, 9);
}

TEST(Expressions, SoAreLongOnes) {
  for (int seed = 0; seed < 4; ++seed) expect_as_in_double(seed, 1500, 33);
}

TEST(Misuse, ATracedNumberMeansNothingOutsideItsCall) {
  Traced kept;
  outcome([&](Traced x, Traced y) { return kept = math::sin(x * y); }, 0);
  EXPECT_THAT([&] { math::cos(kept); }, is_refused("outside the call"));

  const std::vector<std::function<Traced(Traced, Traced)>> uses = {
      [&](Traced /*x*/, Traced /*y*/) { return kept; },
      [&](Traced /*x*/, Traced /*y*/) { return 2 * kept; },
      [&](Traced /*x*/, Traced /*y*/) { return kept / 2; },
      [&](Traced /*x*/, Traced /*y*/) { return kept + kept; },
      [&](Traced /*x*/, Traced /*y*/) { return math::exp(kept); },
      [&](Traced x, Traced /*y*/) { return x + kept; },
      [&](Traced x, Traced /*y*/) { return kept * x; },
      [&](Traced x, Traced /*y*/) { return x / kept; },
      [&](Traced x, Traced /*y*/) { return math::max(x, kept); },
      [&](Traced x, Traced y) { return math::select(x < y, kept, 0); },
      [&](Traced x, Traced y) { return math::select(math::TracedFlag(kept), x, y); },
  };
  for (const auto& use : uses)
    EXPECT_THAT([&] { outcome(use, 0); }, is_refused("outside the call"));
}

/// Uses the element that far after the last one of each span. A pointer gets past a checking span.
struct Overreaching {
  template <class T>
  struct State {
    T x;
  };

  int action = 0;
  int observation = 0;
  int privileged = 0;

  static EnvSpec spec() {
    return {.observation_size = 2, .privileged_size = 3, .action_low = {-1}, .action_high = {1}};
  }
  static void reset(State<float>& /*state*/, Random& /*random*/) {}
  StepOf<Traced> step(State<Traced>& s, std::span<const Traced> given) const {
    return {s.x += *(&given.back() + action)};
  }
  void observe(const State<Traced>& s, std::span<Traced> seen) const {
    *(&seen.back() + observation) = s.x;
  }
  void observe_privileged(const State<Traced>& /*state*/, std::span<Traced> seen) const {
    *(&seen.back() + privileged) = 0;
  }
};

TEST(Misuse, ASizeThatIsTooSmallIsNamed) {
  const auto start = [](Overreaching task) { return [task] { Rig(make_env(task, 1)); }; };
  EXPECT_NO_THROW(start({})());
  for (const int beyond : {1, 40}) {
    EXPECT_THAT(start({.action = beyond}), is_refused("reads more of its action"));
    EXPECT_THAT(start({.observation = beyond}),
                is_refused("the 2 numbers of its spec().observation_size"));
    EXPECT_THAT(start({.privileged = beyond}),
                is_refused("the 3 numbers of its spec().privileged_size"));
  }
}

TEST(Misuse, AConstantMayBeKept) {
  const Traced half = math::sqrt(Traced(0.25));
  EXPECT_EQ(outcome([&](Traced x, Traced /*y*/) { return half * x; }, 3).value, 1.5);
}

}  // namespace
}  // namespace alula

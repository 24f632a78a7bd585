#include <algorithm>
#include <limits>
#include <numbers>

#include "support/simd_targets.h"
#include "trace/formula.h"

namespace alula {
namespace {

using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kPi = std::numbers::pi_v<float>;

struct Function {
  std::string name;
  std::function<Traced(Traced, Traced)> traced;
  std::function<double(double, double)> plain;
  std::function<double(double, double)> standard;
  double least_error;  // where it is not relative

  friend void PrintTo(const Function& f, std::ostream* out) { *out << f.name; }
};

#define OF_X_AND_Y(expression) \
  [](auto x [[maybe_unused]], auto y [[maybe_unused]]) { return expression; }
#define BESIDE(expression, standard, least_error)                                                  \
  Function {                                                                                       \
#expression, OF_X_AND_Y(expression), OF_X_AND_Y(expression), OF_X_AND_Y(standard), least_error \
  }
#define OPERATOR(expression) BESIDE(expression, expression, 0)
#define FLAG(flag) BESIDE(math::select(flag, 3, 5), (flag) ? 3 : 5, 0)
#define CALL(call, least_error) BESIDE(math::call, std::call, least_error)

const std::vector<Function> kFunctions = {
    OPERATOR(+x),
    OPERATOR(-x),
    OPERATOR(x + y),
    OPERATOR(x - y),
    OPERATOR(x* y),
    OPERATOR(x / y),
    OPERATOR(x += y),
    OPERATOR(x -= y),
    OPERATOR(x *= y),
    OPERATOR(x /= y),
    OPERATOR(x* x),
    OPERATOR(x + x),
    OPERATOR(2 - x),
    OPERATOR(x / 3.0),
    OPERATOR(0.5F / x),
    OPERATOR(2 * x / (-4 * y)),
    FLAG(x < y),
    FLAG(x <= y),
    FLAG(x > y),
    FLAG(x >= y),
    FLAG(x == y),
    FLAG(x != y),
    FLAG(-2 * x < 1),
    FLAG(!(x < y)),
    FLAG(x < 1 && y < 1),
    FLAG(x < 1 || y < 1),
    FLAG(true && x < y),
    FLAG(false || x < y),
    BESIDE(math::select(x < 1, 2 * x, -y), x < 1 ? 2 * x : -y, 0),
    BESIDE(math::select(x < 1, 2 * y, 0), x < 1 ? 2 * y : 0, 0),
    BESIDE(math::select(x < 1, 0, y), x < 1 ? 0 : y, 0),
    BESIDE(math::select(x < y, kInfinity, 0), x < y ? kInfinity : 0, 0),
    BESIDE(math::select(x < y, NAN, 0), x < y ? NAN : 0, 0),
    BESIDE(math::clamp(x, -1, 0.5F), std::clamp(x, -1.0, 0.5), 0),
    CALL(min(x, y), 0),
    CALL(max(x, y), 0),
    CALL(abs(x), 0),
    CALL(sqrt(x), 0),
    CALL(floor(x), 0),
    CALL(exp(x), 2e-38),
    CALL(log(x), 0),
    CALL(sin(x), 2e-7),
    CALL(cos(x), 2e-7),
    CALL(tan(x), 0),
    CALL(atan(x), 0),
    CALL(atan2(x, y), 0),
    CALL(tanh(x), 2e-7),
    CALL(pow(x, 0), 0),
    CALL(pow(x, 1), 0),
    CALL(pow(x, 2), 0),
    CALL(pow(x, 7), 0),
    CALL(pow(x, -3), 0),
    CALL(pow(x, 1.5), 0),
    CALL(pow(x, -0.5), 0),
    CALL(pow(2.5, x), 2e-38),
    BESIDE(math::pow(math::abs(x), y), std::pow(std::abs(x), y), 2e-38),
};

/// Where the manual promises nothing.
bool is_out_of_range(const Function& f, Point at) {
  const auto has = [&](const char* word) { return f.name.find(word) != std::string::npos; };
  const auto [x, y] = at;
  if (has("::sin") || has("::cos") || has("::tan(")) return std::abs(x) > 30'000;
  if (has("atan2")) return std::isinf(x) && std::isinf(y);
  if (has("0.5)") && has("pow") && x == -kInfinity) return true;
  if (!has("exp") && !has("pow")) return false;
  return (std::abs(f.standard(x, y)) > 1e37 && x != 0) ||
         (has("abs(x), y") && !(std::isfinite(x) && std::isfinite(y)));
}

void expect_standard(const Function& f, Point at, float found, double relative_error) {
  const auto expected = static_cast<float>(f.standard(at[0], at[1]));
  const double error = relative_error * std::abs(expected) + std::max(f.least_error, 2e-38);
  const bool agrees = std::isfinite(expected)
                          ? std::abs(found - expected) <= error
                          : found == expected || (std::isnan(found) && std::isnan(expected));
  EXPECT_TRUE(agrees) << "at " << at[0] << ", " << at[1] << ": " << found << ", not " << expected;
}

std::vector<Point> awkward_points() {
  std::vector<float> numbers{0, NAN};
  for (const float size : {1e-30F, 1e-6F, 0.5F, 1.0F, kPi / 2, 2.0F, kPi, 80.0F, 1000.25F,
                           29'999.0F, 3e9F, 1e30F, kInfinity}) {
    numbers.insert(numbers.end(), {size, -size});
  }
  std::vector<Point> points;
  for (const float x : numbers) {
    for (const float y : numbers) points.push_back({x, y});
  }
  return points;
}

class EveryFunction : public testing::TestWithParam<Function> {};
INSTANTIATE_TEST_SUITE_P(Math, EveryFunction, testing::ValuesIn(kFunctions));

TEST_P(EveryFunction, AgreesWithTheStandardLibrary) {
  const std::vector<Point> points = random_points(500, -5, 5);
  test::on_each_target([&] {
    const std::vector<Outcome> found = outcomes(GetParam().traced, points);
    for (std::size_t i = 0; i < points.size() && !HasFailure(); ++i) {
      expect_standard(GetParam(), points[i], found[i].value, 3e-6);
    }
  });
}

TEST_P(EveryFunction, AgreesAtAwkwardArgumentsToo) {
  std::vector<Point> points = awkward_points();
  std::erase_if(points, [](Point at) { return is_out_of_range(GetParam(), at); });
  test::on_each_target([&] {
    const std::vector<Outcome> found = outcomes(GetParam().traced, points);
    for (std::size_t i = 0; i < points.size() && !HasFailure(); ++i) {
      expect_standard(GetParam(), points[i], found[i].value, 2e-5);
    }
  });
}

TEST_P(EveryFunction, TakesConstantsAndPlainNumbers) {
  const Function& f = GetParam();
  for (const Point at : {Point{0.75F, -2}, Point{-1.5F, 3}, Point{2, 2}, Point{0, 0.5F}}) {
    expect_standard(f, at, static_cast<float>(f.plain(at[0], at[1])), 0);
    for (const auto& [x_is_constant, y_is_constant] : {std::pair{1, 0}, {0, 1}, {1, 1}}) {
      const auto folded = [&, fix_x = x_is_constant, fix_y = y_is_constant](Traced x, Traced y) {
        return f.traced(fix_x ? at[0] : x, fix_y ? at[1] : y);
      };
      expect_standard(f, at, outcome(folded, at[0], at[1]).value, 3e-6);
    }
  }
}

TEST_P(EveryFunction, HasTheSlopeOfFiniteDifferences) {
  const Function& f = GetParam();
  std::vector<Point> points = random_points(300, -3, 3);
  std::erase_if(points, [&](Point at) { return !std::isfinite(f.standard(at[0], at[1])); });
  ASSERT_GT(points.size(), 100);
  test::on_each_target([&] {
    const std::vector<Outcome> found = outcomes(f.traced, points);
    for (std::size_t i = 0; i < points.size(); ++i) {
      for (const int axis : {0, 1}) {
        const double slope = slope_of(f.standard, points[i], axis);
        ASSERT_NEAR(found[i].slopes[axis], slope, 1e-6 + 2e-5 * std::abs(slope))
            << "by argument " << axis << " at " << points[i][0] << ", " << points[i][1];
      }
    }
  });
}

TEST(Math, AConstantFactorDoesNotOverflowWhereTheResultFits) {
  const auto repulsion = OF_X_AND_Y(math::pow(3e-10F / x, 12));
  EXPECT_NEAR(outcome(repulsion, 2e-10F).value, std::pow(1.5, 12), 1e-3);
  const auto wall = OF_X_AND_Y(math::pow(x / 1000, 20));
  EXPECT_NEAR(outcome(wall, 1100).value, std::pow(1.1, 20), 1e-4);
  EXPECT_NEAR(outcome(wall, 1100).slopes[0], 0.02 * std::pow(1.1, 19), 1e-5);
  EXPECT_NEAR(outcome(OF_X_AND_Y(1e25F * x / (1e-15F * y)), 1e-20F, 1e10F).value, 1e10, 1e4);
}

TEST(Slope, IsZeroWhereALengthVanishes) {
  EXPECT_THAT(outcome(OF_X_AND_Y(math::sqrt(x * x + y * y)), 0, 0).slopes, ElementsAre(0, 0));
  EXPECT_THAT(outcome(OF_X_AND_Y(math::abs(x) + math::sqrt(y)), 0, 0).slopes, ElementsAre(0, 0));
  EXPECT_THAT(outcome(OF_X_AND_Y(math::pow(x, 1.5) + math::pow(y, 2)), 0, 0).slopes,
              ElementsAre(0, 0));
}

TEST(Slope, OfAnAngleIsFiniteOnTheAxes) {
  const auto angle = OF_X_AND_Y(math::atan2(y, x));
  EXPECT_THAT(outcome(angle, 2, 0).slopes, ElementsAre(0, 0.5));
  EXPECT_THAT(outcome(angle, -2, 0).slopes, ElementsAre(0, -0.5));
  EXPECT_THAT(outcome(angle, 0, 2).slopes, ElementsAre(-0.5, 0));
  EXPECT_THAT(outcome(angle, 0, -2).slopes, ElementsAre(0.5, 0));
  EXPECT_THAT(outcome(angle, 0, 0).slopes, testing::Each(testing::Le(1)));
}

TEST(Slope, GoesToTheFirstOfEqualsAndThroughABound) {
  EXPECT_THAT(outcome(OF_X_AND_Y(math::min(x, y)), 1, 1).slopes, ElementsAre(1, 0));
  EXPECT_THAT(outcome(OF_X_AND_Y(math::max(x, y)), 1, 1).slopes, ElementsAre(1, 0));
  EXPECT_THAT(outcome(OF_X_AND_Y(math::clamp(x, -1, 1) + math::clamp(y, -1, 1)), -1, 1).slopes,
              ElementsAre(1, 1));
}

TEST(Slope, IgnoresASingularSideThatIsNotChosen) {
  const std::vector<Function> sides = {
      OPERATOR(y / x),
      OPERATOR(y * (1 / x)),
      OPERATOR(x * math::log(x)),
      OPERATOR(y * math::sqrt(x - 1)),
      OPERATOR(math::sin(y / x) + math::cos(y / x)),
      OPERATOR(math::exp(y * math::log(x - 1))),
      OPERATOR(math::tanh(x / x) + math::atan(x / x) + math::abs(x / x)),
      OPERATOR(math::pow(x, -2) * y),
      OPERATOR(math::sqrt(y / x * x) * y),
      OPERATOR(y * (1 / math::floor(x))),
  };
  for (const Function& side : sides) {
    SCOPED_TRACE(side.name);
    const auto guarded = [&](Traced x, Traced y) {
      return math::select(x > 1, side.traced(x, y), 3 * y) +
             math::select(x > 1, side.traced(x, y), 0);
    };
    const std::vector<Outcome> found = outcomes(guarded, {{0, 2}, {2.5F, 2}});
    EXPECT_EQ(found[0].value, 6);
    EXPECT_THAT(found[0].slopes, ElementsAre(0, 3));
    for (const int axis : {0, 1}) {
      EXPECT_NEAR(found[1].slopes[axis], 2 * slope_of(side.standard, {2.5F, 2}, axis), 1e-5);
    }
  }
  const Outcome capped = outcome(OF_X_AND_Y(math::min(5, y * (1 / x)) + y), 0, 2);
  EXPECT_EQ(capped.value, 7);
  EXPECT_THAT(capped.slopes, ElementsAre(0, 1));
}

}  // namespace
}  // namespace alula

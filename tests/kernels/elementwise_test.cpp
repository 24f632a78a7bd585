#include "kernels/elementwise.h"

#include <limits>

#include "alula/errors.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"
#include "support/simd_targets.h"

namespace alula::test {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr double kAccuracy = 5e-7;

/// A fine grid, and then from tiny to deep saturation. None is on the kink at 0.
std::vector<float> sweep() {
  std::vector<float> x;
  for (int i = -3000; i < 3000; ++i) x.push_back((static_cast<float>(i) + 0.5F) / 250);
  for (const float size :
       {1e-6F, 1e-4F, 3.0F, 20.0F, 43.4F, 44.0F, 86.9F, 89.0F, 1e3F, 1e10F, 1e20F}) {
    x.insert(x.end(), {size, -size});
  }
  return x;
}

template <class Function>
Vector mapped(ConstMatrix x, const Function& function) {
  Vector values = to_doubles(x);
  for (double& value : values) value = function(value);
  return values;
}

TEST(SimdTargets, EachCanBeChosenAndOthersAreRefused) {
  const std::string original = kernels::simd_target();
  ASSERT_FALSE(kernels::simd_targets().empty());
  for (const std::string& target : kernels::simd_targets()) {
    kernels::use_simd_target(target);
    EXPECT_EQ(kernels::simd_target(), target);
    EXPECT_THROW(kernels::use_simd_target("MMX"), ConfigError);
    EXPECT_EQ(kernels::simd_target(), target);
  }
  kernels::use_simd_target(original);
}

TEST(Activations, AreAccurateIntoSaturation) {
  const std::vector<float> x = sweep();
  for (const Activation f : kActivations) {
    const Vector expected = plain_activation(f, to_doubles(as_row(x)));
    on_each_target([&] {
      const GuardedMatrix y(as_row(x), 0);
      kernels::activate(f, y, y);
      EXPECT_TRUE(is_close(y, expected, kAccuracy)) << name_of(f);
    });
  }
}

TEST(Activations, SlopesMatchFiniteDifferences) {
  const std::vector<float> x = sweep();
  for (const Activation f : kActivations) {
    const Vector expected = mapped(as_row(x), [f](double z) { return -2 * plain_slope(f, z); });
    on_each_target([&] {
      const GuardedMatrix saved(as_row(x), 0);
      if (!slope_needs_input(f)) kernels::activate(f, saved, saved);
      const GuardedMatrix slope(as_row(x), 0);
      fill(slope, -2);
      kernels::scale_by_slope(f, saved, slope);
      EXPECT_TRUE(is_close(slope, expected, 4 * kAccuracy)) << name_of(f);
    });
  }
}

TEST(Activations, PassNanOnSoThatAnOverflowIsNoticed) {
  on_each_target([] {
    for (const Activation f : kActivations) {
      float value = kNan;
      kernels::activate(f, {&value, 1, 1}, {&value, 1, 1});
      EXPECT_TRUE(std::isnan(value)) << name_of(f);
    }
  });
}

TEST(Activations, WorkAtAnySizeAndStride) {
  Random random(1);
  on_each_target([&] {
    for (int cols = 1; cols <= 35; ++cols) {
      for (const int rows : {0, 1, 3}) {
        const GuardedMatrix x(rows, cols, random.below(2), random, 3);
        const GuardedMatrix y(rows, cols, random.below(3));
        kernels::activate(Activation::kGelu, x, y);
        ASSERT_TRUE(is_close(y, plain_activation(Activation::kGelu, to_doubles(x)), kAccuracy));
        fill(y, 1);
        kernels::scale_by_slope(Activation::kGelu, x, y);
        const auto slope = [](double z) { return plain_slope(Activation::kGelu, z); };
        ASSERT_TRUE(is_close(y, mapped(x, slope), 2 * kAccuracy));
      }
    }
  });
}

/// Calls body(x) for the whole sweep, and for every short length.
template <class Body>
void on_each_length(const Body& body) {
  const std::vector<float> all = sweep();
  on_each_target([&] {
    body(GuardedMatrix(as_row(all), 0));
    for (int size = 0; size <= 35; ++size)
      body(GuardedMatrix(as_row(all).col_range(2900, size), 0));
  });
}

TEST(VectorMaths, ExponentialIsAccurateRelativeToItsValue) {
  on_each_length([](const GuardedMatrix& x) {
    const GuardedMatrix y(1, x.view().cols);
    kernels::exponential(x.flat(), y.flat());
    for (int i = 0; i < x.view().cols; ++i) {
      ASSERT_NEAR(y(0, i) / std::exp(std::clamp<double>(x(0, i), -87, 87)), 1, kAccuracy)
          << x(0, i);
    }
  });
}

TEST(VectorMaths, NormalProbabilityMatchesErfc) {
  on_each_length([](const GuardedMatrix& x) {
    const GuardedMatrix y(1, x.view().cols);
    kernels::normal_probability(x.flat(), y.flat());
    EXPECT_TRUE(is_close(y, mapped(x, plain_normal_cdf), kAccuracy));
  });
}

TEST(VectorMaths, SquashStaysFiniteAndWithinBounds) {
  const auto log_slope = [](double x) {
    return std::fabs(x) < 300 ? -2 * std::log(std::cosh(x)) : std::log(4.0) - 2 * std::fabs(x);
  };
  on_each_length([&](const GuardedMatrix& x) {
    const GuardedMatrix y(x.view(), 0);
    const GuardedMatrix slope(1, x.view().cols);
    kernels::squash(y.flat(), y.flat(), slope.flat());
    EXPECT_TRUE(is_close(y, plain_activation(Activation::kTanh, to_doubles(x)), kAccuracy));
    EXPECT_TRUE(is_close(slope, mapped(x, log_slope), kAccuracy));
    for (const float value : y.flat()) ASSERT_LE(std::fabs(value), 1);
  });
}

TEST(VectorMaths, AllFiniteFindsABadValueAnywhere) {
  Random random(2);
  on_each_target([&] {
    for (int size = 0; size <= 35; ++size) {
      const GuardedMatrix values(1, size, 0, random, 1e38F);
      ASSERT_TRUE(kernels::all_finite(values.flat()));
      for (float& value : values.flat()) {
        for (const float bad : {kNan, -kNan, kInfinity, -kInfinity}) {
          const float good = std::exchange(value, bad);
          ASSERT_FALSE(kernels::all_finite(values.flat()));
          value = good;
        }
      }
    }
  });
}

Vector noise(std::uint64_t key, int count) {
  const GuardedMatrix values(1, count);
  kernels::gaussian_noise(key, values.flat());
  return to_doubles(values);
}

/// The sum of a[i] · b[i + lag] in standard errors, for independent normal numbers.
double correlation(const Vector& a, const Vector& b, std::size_t lag) {
  const Vector shifted(b.data() + lag, b.data() + b.size());
  return dot(shifted, a) / std::sqrt(static_cast<double>(shifted.size()));
}

TEST(GaussianNoise, HasTheMomentsAndTailsOfTheNormalDistribution) {
  constexpr int kCount = 1'000'000;
  on_each_target([] {
    double sums[4] = {};
    double beyond[6] = {};  // counts by the whole part of |x|
    for (const double x : noise(0x1234'5678'9abc'def0, kCount)) {
      ASSERT_LT(std::fabs(x), 6);
      double power = 1;
      for (double& sum : sums) sum += power *= x;
      beyond[static_cast<int>(std::fabs(x))] += 1;
    }
    constexpr double kMoments[] = {0, 1, 0, 3};
    constexpr double kVariances[] = {1, 2, 15, 96};
    for (int i = 0; i < 4; ++i) {
      EXPECT_NEAR(sums[i] / kCount, kMoments[i], 4.5 * std::sqrt(kVariances[i] / kCount)) << i;
    }
    for (int i = 0; i < 5; ++i) {
      const double expected = 2 * kCount * (plain_normal_cdf(i + 1) - plain_normal_cdf(i));
      EXPECT_NEAR(beyond[i], expected, 4.5 * std::sqrt(expected)) << i;
    }
  });
}

TEST(GaussianNoise, PassesKolmogorovSmirnovAlongElementsAndAlongKeys) {
  on_each_target([] {
    EXPECT_LT(kolmogorov_statistic(noise(0, 50'000)), kKolmogorovLimit);
    Vector firsts;
    for (std::uint64_t key = 0; key < 10'000; ++key) {
      float first = 0;
      kernels::gaussian_noise(key, {&first, 1});
      firsts.push_back(first);
    }
    EXPECT_LT(kolmogorov_statistic(firsts), kKolmogorovLimit);
  });
}

TEST(GaussianNoise, ElementsAreIndependent) {
  const Vector x = noise(7, 50'000);
  Vector sizes = x;
  for (double& value : sizes) value = (value * value - 1) / std::numbers::sqrt2;
  for (const int lag : {1, 2, 3, 4, 8, 16, 64, 256}) {
    EXPECT_NEAR(correlation(x, x, lag), 0, 4.5) << lag;
    EXPECT_NEAR(correlation(sizes, sizes, lag), 0, 4.5) << lag;
  }
}

TEST(GaussianNoise, NeighbouringKeysAreIndependent) {
  constexpr int kCount = 20'000;
  constexpr std::uint64_t kKey = 40;
  const Vector x = noise(kKey, kCount);
  for (const unsigned bit : {0U, 1U, 31U, 32U, 63U}) {
    const Vector other = noise(kKey + (std::uint64_t{1} << bit), kCount);
    for (const int lag : {0, 1, 2}) {
      EXPECT_NEAR(correlation(x, other, lag), 0, 4.5) << "bit " << bit << ", lag " << lag;
      EXPECT_NEAR(correlation(other, x, lag), 0, 4.5) << "bit " << bit << ", lag " << lag;
    }
  }
}

TEST(GaussianNoise, AnElementDependsOnlyOnKeyAndIndex) {
  const Vector best = noise(9, 5000);
  on_each_target([&] {
    const GuardedMatrix all(1, 5000);
    kernels::gaussian_noise(9, all.flat());
    EXPECT_TRUE(is_close(all, best, 2e-6));
    for (int size = 0; size <= 35; ++size) {
      EXPECT_TRUE(is_close(all.view().col_range(0, size), noise(9, size), 0));
    }
  });
}

}  // namespace
}  // namespace alula::test

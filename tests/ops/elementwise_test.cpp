#include <limits>

#include "alula/errors.h"
#include "ops/cpu/cpu_device.h"
#include "support/devices.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"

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

/// slope = factor · f′, as the input gradient of a layer with one output and weights of 1.
void write_slope(Device& device, Activation f, Matrix saved, float factor, Matrix slope) {
  const GuardedMatrix dy(slope.rows, 1);
  const GuardedMatrix w(slope.cols, 1);
  fill(dy, factor);
  fill(w, 1);
  device.dense_input_gradient(dy, w, {f, saved}, slope, Multiplier::kFp32);
}

TEST(SimdTargets, EachCanBeChosenAndOthersAreRefused) {
  const std::string original = simd_target();
  ASSERT_FALSE(simd_targets().empty());
  for (const std::string& target : simd_targets()) {
    use_simd_target(target);
    EXPECT_EQ(simd_target(), target);
    EXPECT_THROW(use_simd_target("MMX"), ConfigError);
    EXPECT_EQ(simd_target(), target);
  }
  use_simd_target(original);
}

TEST(Activations, AreAccurateIntoSaturation) {
  const std::vector<float> x = sweep();
  for (const Activation f : kActivations) {
    const Vector expected = plain_activation(f, to_doubles(as_row(x)));
    on_each_device([&](Device& device) {
      const GuardedMatrix y(as_row(x), 0);
      device.activate(f, y, y);
      EXPECT_TRUE(is_close(y, expected, kAccuracy)) << name_of(f);
    });
  }
}

TEST(Activations, SlopesMatchFiniteDifferences) {
  const std::vector<float> x = sweep();
  for (const Activation f : kActivations) {
    const Vector expected = mapped(as_row(x), [f](double z) { return -2 * plain_slope(f, z); });
    on_each_device([&](Device& device) {
      const GuardedMatrix saved(as_row(x), 0);
      if (!slope_needs_input(f)) device.activate(f, saved, saved);
      const GuardedMatrix slope(1, saved.view().cols);
      write_slope(device, f, saved, -2, slope);
      EXPECT_TRUE(is_close(slope, expected, 4 * kAccuracy)) << name_of(f);
    });
  }
}

TEST(Activations, PassNanOnSoThatAnOverflowIsNoticed) {
  on_each_device([](Device& device) {
    for (const Activation f : kActivations) {
      float value = kNan;
      device.activate(f, {&value, 1, 1}, {&value, 1, 1});
      EXPECT_TRUE(std::isnan(value)) << name_of(f);
    }
  });
}

TEST(Activations, WorkAtAnySizeAndStride) {
  Random random(1);
  on_each_device([&](Device& device) {
    for (int cols = 1; cols <= 35; ++cols) {
      for (const int rows : {0, 1, 3}) {
        const GuardedMatrix x(rows, cols, random.below(2), random, 3);
        const GuardedMatrix y(rows, cols, random.below(3));
        device.activate(Activation::kGelu, x, y);
        ASSERT_TRUE(is_close(y, plain_activation(Activation::kGelu, to_doubles(x)), kAccuracy));
        write_slope(device, Activation::kGelu, x, 1, y);
        const auto slope = [](double z) { return plain_slope(Activation::kGelu, z); };
        ASSERT_TRUE(is_close(y, mapped(x, slope), 2 * kAccuracy));
      }
    }
  });
}

/// Calls body(device, x) for the whole sweep, and for every short length.
template <class Body>
void on_each_length(const Body& body) {
  const std::vector<float> all = sweep();
  on_each_device([&](Device& device) {
    body(device, GuardedMatrix(as_row(all), 0));
    for (int size = 0; size <= 35; ++size)
      body(device, GuardedMatrix(as_row(all).col_range(2900, size), 0));
  });
}

TEST(VectorMaths, ExponentialIsAccurateRelativeToItsValue) {
  on_each_length([](Device& device, const GuardedMatrix& x) {
    const GuardedMatrix y(1, x.view().cols);
    device.exponential(x.flat(), y.flat());
    for (int i = 0; i < x.view().cols; ++i) {
      ASSERT_NEAR(y(0, i) / std::exp(std::clamp<double>(x(0, i), -87, 87)), 1, kAccuracy)
          << x(0, i);
    }
  });
}

TEST(VectorMaths, NormalProbabilityMatchesErfc) {
  on_each_length([](Device& device, const GuardedMatrix& x) {
    const GuardedMatrix y(1, x.view().cols);
    device.normal_probability(x.flat(), y.flat());
    EXPECT_TRUE(is_close(y, mapped(x, plain_normal_cdf), kAccuracy));
  });
}

TEST(VectorMaths, SquashStaysFiniteAndWithinBounds) {
  const auto log_slope = [](double x) {
    return std::fabs(x) < 300 ? -2 * std::log(std::cosh(x)) : std::log(4.0) - 2 * std::fabs(x);
  };
  on_each_length([&](Device& device, const GuardedMatrix& x) {
    const GuardedMatrix y(x.view(), 0);
    const GuardedMatrix slope(1, x.view().cols);
    device.squash(y.flat(), y.flat(), slope.flat());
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
      ASSERT_TRUE(all_finite(values.flat()));
      for (float& value : values.flat()) {
        for (const float bad : {kNan, -kNan, kInfinity, -kInfinity}) {
          const float good = std::exchange(value, bad);
          ASSERT_FALSE(all_finite(values.flat()));
          value = good;
        }
      }
    }
  });
}

Vector noise(Device& device, std::uint64_t key, int count) {
  const GuardedMatrix values(1, count);
  device.gaussian_noise(key, values.flat());
  return to_doubles(values);
}

/// The sum of a[i] · b[i + lag] in standard errors, for independent normal numbers.
double correlation(const Vector& a, const Vector& b, std::size_t lag) {
  const Vector shifted(b.data() + lag, b.data() + b.size());
  return dot(shifted, a) / std::sqrt(static_cast<double>(shifted.size()));
}

TEST(GaussianNoise, HasTheMomentsAndTailsOfTheNormalDistribution) {
  constexpr int kCount = 1'000'000;
  on_each_device([](Device& device) {
    double sums[4] = {};
    double beyond[6] = {};  // counts by the whole part of |x|
    for (const double x : noise(device, 0x1234'5678'9abc'def0, kCount)) {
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
  on_each_device([](Device& device) {
    EXPECT_LT(kolmogorov_statistic(noise(device, 0, 50'000)), kKolmogorovLimit);
    Vector firsts;
    for (std::uint64_t key = 0; key < 10'000; ++key) {
      float first = 0;
      device.gaussian_noise(key, {&first, 1});
      firsts.push_back(first);
    }
    EXPECT_LT(kolmogorov_statistic(firsts), kKolmogorovLimit);
  });
}

TEST(GaussianNoise, ElementsAreIndependent) {
  on_each_device([](Device& device) {
    const Vector x = noise(device, 7, 50'000);
    Vector sizes = x;
    for (double& value : sizes) value = (value * value - 1) / std::numbers::sqrt2;
    for (const int lag : {1, 2, 3, 4, 8, 16, 64, 256}) {
      EXPECT_NEAR(correlation(x, x, lag), 0, 4.5) << lag;
      EXPECT_NEAR(correlation(sizes, sizes, lag), 0, 4.5) << lag;
    }
  });
}

TEST(GaussianNoise, NeighbouringKeysAreIndependent) {
  on_each_device([](Device& device) {
    constexpr int kCount = 20'000;
    constexpr std::uint64_t kKey = 40;
    const Vector x = noise(device, kKey, kCount);
    for (const unsigned bit : {0U, 1U, 31U, 32U, 63U}) {
      const Vector other = noise(device, kKey + (std::uint64_t{1} << bit), kCount);
      for (const int lag : {0, 1, 2}) {
        EXPECT_NEAR(correlation(x, other, lag), 0, 4.5) << "bit " << bit << ", lag " << lag;
        EXPECT_NEAR(correlation(other, x, lag), 0, 4.5) << "bit " << bit << ", lag " << lag;
      }
    }
  });
}

TEST(GaussianNoise, AnElementDependsOnlyOnKeyAndIndexOnEveryDevice) {
  const Vector best = noise(cpu_device(), 9, 5000);
  on_each_device([&](Device& device) {
    const GuardedMatrix all(1, 5000);
    device.gaussian_noise(9, all.flat());
    EXPECT_TRUE(is_close(all, best, 2e-6));
    for (int size = 0; size <= 35; ++size) {
      EXPECT_TRUE(is_close(all.view().col_range(0, size), noise(device, 9, size), 0));
    }
  });
}

TEST(GaussianNoise, BothBackEndsAgreeIntoTheTails) {
  PortableDevice portable;
  for (const std::uint64_t key : {0ULL, 1ULL << 32U, ~0ULL}) {
    const Vector expected = noise(portable, key, 100'000);
    on_each_target([&] {
      const GuardedMatrix values(1, 100'000);
      cpu_device().gaussian_noise(key, values.flat());
      EXPECT_TRUE(is_close(values, expected, 2e-6)) << key;
    });
  }
}

}  // namespace
}  // namespace alula::test

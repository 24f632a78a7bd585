// The keys precision, blas and profile, whose effect depends on the machine or the build.

#include <gmock/gmock.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "ops/cpu/blas.h"
#include "ops/cpu/target.h"
#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::HasSubstr;

class EmulatedBf16 {
 public:
  EmulatedBf16() { setenv("ALULA_EMULATE_BF16", "1", 1); }
  ~EmulatedBf16() { unsetenv("ALULA_EMULATE_BF16"); }
  EmulatedBf16(const EmulatedBf16&) = delete;
  EmulatedBf16& operator=(const EmulatedBf16&) = delete;
};

class PlainestTarget {
 public:
  PlainestTarget() { use_simd_target(simd_targets().back()); }
  ~PlainestTarget() { use_simd_target(before_); }
  PlainestTarget(const PlainestTarget&) = delete;
  PlainestTarget& operator=(const PlainestTarget&) = delete;

 private:
  std::string before_ = simd_target();
};

/// The distance between two runs' weights, as a share of how far the first has moved.
double relative_gap(const Config& first, const Config& second) {
  const std::vector<double> start = weights_of(trained(first, {}, 0));
  const std::vector<double> a = weights_of(trained(first, {}, 64));
  const std::vector<double> b = weights_of(trained(second, {}, 64));
  double gap = 0;
  double moved = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    gap += (a[i] - b[i]) * (a[i] - b[i]);
    moved += (a[i] - start[i]) * (a[i] - start[i]);
  }
  return std::sqrt(gap / moved);
}

class SpeedKeys : public LearnerTest {
 protected:
  static Config with_widths(const std::string& widths, const std::string& changes = "") {
    const std::string critic = is_apg() ? "" : " critic_hidden=" + widths;
    return config("actor_hidden=" + widths + critic + " " + changes);
  }
  static Config wide(const std::string& changes = "") { return with_widths("32,32", changes); }
};

TEST_P(SpeedKeys, Bf16FollowsFp32Closely) {
  const EmulatedBf16 emulated;
  const Config bf16 = wide("precision=bf16");
  EXPECT_EQ(Trainer(bf16, env_of({})).precision(), "bf16");
  const double gap = relative_gap(wide(), bf16);
  EXPECT_GT(gap, 0);
  EXPECT_LT(gap, 0.3);
}

TEST_P(SpeedKeys, WithoutNativeBf16ItSaysSoAndRunsFp32) {
  const PlainestTarget no_bf16;
  const Trainer trainer = trained(wide("precision=bf16"), {}, 64);
  EXPECT_EQ(trainer.precision(), "fp32");
  EXPECT_EQ(trainer.config().precision, "bf16");
  EXPECT_THAT(trainer.impl().setup_warning(), HasSubstr("runs in fp32"));
  const Trainer plain = trained(wide(), {}, 64);
  EXPECT_EQ(plain.impl().setup_warning(), "");
  EXPECT_TRUE(weights_of(trainer) == weights_of(plain));
}

TEST_P(SpeedKeys, BlasFollowsOurProductsOrIsRefused) {
  const Config blas = wide("blas=true");
  if (has_blas()) {
    // Sums this long are rounded differently, so no gap would mean that the key is ignored.
    const double gap = relative_gap(with_widths("600,32"), with_widths("600,32", "blas=true"));
    EXPECT_GT(gap, 0);
    EXPECT_LT(gap, 0.05);
  } else {
    EXPECT_THAT(error_of<ConfigError>([&] { trained(blas, {}, 0); }), HasSubstr("-DALULA_BLAS=ON"));
  }
  EXPECT_THAT(error_of<ConfigError>([&] { trained(config("blas=true precision=bf16"), {}, 0); }),
              HasSubstr("'precision'"));
}

TEST_P(SpeedKeys, ProfileTimesEveryStageAndChangesNothing) {
  Trainer plain = trained(config(), {}, 64);
  Trainer profiled = trained(config("profile=true"), {}, 64);
  EXPECT_TRUE(weights_of(plain) == weights_of(profiled));
  const Metrics without = plain.take_metrics();
  const Metrics with = profiled.take_metrics();
  for (const std::string stage : kStageNames) {
    EXPECT_FALSE(without.contains("time/" + stage));
    const bool is_unused = is_apg() && (stage == "sampling" || stage == "critics");
    EXPECT_EQ(with.at("time/" + stage) > 0, !is_unused) << stage;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, SpeedKeys, kEveryLearner, learner_name);

TEST(StageTimes, AnInnerStageTakesItsTimeFromTheOuter) {
  StageTimes times;
  const auto seconds = [&](Stage stage) { return times.seconds().at(static_cast<int>(stage)); };
  const auto start = std::chrono::steady_clock::now();
  {
    const StageTimes::Scope scope(times);
    const InStage outer(StageTimes::listen, Stage::kActor);
    const InStage inner(StageTimes::listen, Stage::kCritics);
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  const std::chrono::duration<double> whole = std::chrono::steady_clock::now() - start;
  { const InStage outside_the_scope(StageTimes::listen, Stage::kActing); }
  EXPECT_GE(seconds(Stage::kCritics), 0.002);
  EXPECT_LE(seconds(Stage::kCritics) + seconds(Stage::kActor), whole.count());
  EXPECT_EQ(seconds(Stage::kActing), 0);
}

}  // namespace
}  // namespace alula::probe

#include <sched.h>

#include <limits>
#include <map>
#include <set>
#include <thread>

#include "core/moments.h"
#include "core/suggest.h"
#include "formats/file_support.h"
#include "os/machine.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"

namespace alula::test {
namespace {

TEST(MatrixView, RangesAddressTheSameElements) {
  float values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const Matrix matrix(values, 3, 4);
  const Matrix block = matrix.row_range(1, 2).col_range(1, 2);
  EXPECT_EQ(to_doubles(block), Vector({5, 6, 9, 10}));
  EXPECT_FALSE(block.is_contiguous());
  EXPECT_TRUE(block.top(1).is_contiguous());
  EXPECT_EQ(matrix.reshaped(2)(1, 0), 6);
}

TEST(MatrixView, CopyAndFillRespectStrides) {
  Random random(1);
  for (int cols = 0; cols < 8; ++cols) {
    for (const int gap : {0, 2}) {
      const GuardedMatrix from(3, cols, cols % 2, random);
      const GuardedMatrix to(3, cols, gap);
      copy(from, to);
      EXPECT_TRUE(has_same_bits(from, to));
      fill(to, 4);
      EXPECT_EQ(to_doubles(to), Vector(to.view().size(), 4));
    }
  }
}

TEST(Random, IsSplitMix64) {
  Random random;
  StateList state;
  random.list_state(state);
  std::memset(state.arrays().at(0).data, 0, sizeof(std::uint64_t));
  // The published sequence for a state of 0.
  EXPECT_EQ(random.bits(), 0xe220a8397b1dcdafU);
  EXPECT_EQ(random.bits(), 0x6e789e6aa1b965f4U);
  EXPECT_EQ(random.bits(), 0x06c45d188009454fU);
}

TEST(Random, StreamsRepeatAndNeighboursShareNothing) {
  EXPECT_EQ(Random(3, "env", 2).bits(), Random(3, "env", 2).bits());
  std::set<std::uint64_t> seen;
  for (int seed = 0; seed < 8; ++seed) {
    for (const char* purpose : {"", "env", "nev", "enw"}) {
      for (int index = 0; index < 8; ++index) {
        Random random(seed, purpose, index);
        for (int i = 0; i < 40; ++i) ASSERT_TRUE(seen.insert(random.bits()).second);
      }
    }
  }
}

TEST(Random, IntegersAndUniformNumbersFillTheirRangeEvenly) {
  constexpr int kEach = 10'000;
  Random random(4);
  std::vector<int> integers(7);
  std::vector<int> numbers(7);
  for (int i = 0; i < 7 * kEach; ++i) {
    ++integers.at(random.below(7));
    ++numbers.at(static_cast<int>(std::floor(random.uniform(-3, 4) + 3.0)));
    ASSERT_EQ(random.below(1), 0);
    ASSERT_GE(random.below(std::numeric_limits<int>::max()), 0);
  }
  for (const int count : integers) EXPECT_NEAR(count, kEach, 4.5 * std::sqrt(kEach));
  for (const int count : numbers) EXPECT_NEAR(count, kEach, 4.5 * std::sqrt(kEach));
}

TEST(Random, NormalPassesKolmogorovSmirnov) {
  Random random(5);
  Vector sample(50'000);
  for (double& value : sample) value = random.normal();
  EXPECT_LT(kolmogorov_statistic(sample), kKolmogorovLimit);
}

TEST(Moments, AreExactForSmallSeries) {
  Moments moments;
  EXPECT_EQ(moments.mean(), 0);
  EXPECT_EQ(moments.variance(), 0);
  moments.add(2);
  EXPECT_EQ(moments.mean(), 2);
  EXPECT_EQ(moments.variance(), 0);
  for (const double value : {4, 4, 4, 5, 5, 7, 9}) moments.add(value);
  EXPECT_EQ(moments.count(), 8);
  EXPECT_EQ(moments.mean(), 5);
  EXPECT_EQ(moments.variance(), 4);
}

TEST(Moments, KeepTheirPrecisionUnderAHugeMean) {
  Moments moments;
  for (int i = 0; i < 1000; ++i) moments.add(1e12 + i);
  EXPECT_EQ(moments.mean(), 1e12 + 499.5);
  EXPECT_NEAR(moments.variance(), (1000.0 * 1000 - 1) / 12, 1e-6);
}

TEST(Suggest, OffersOnlyWhatIsClose) {
  const std::vector<std::string> keys = {"gamma", "batch_size", "buffer_size"};
  EXPECT_EQ(nearest("gama", keys), "gamma");
  EXPECT_EQ(nearest("BUFFER-SIZE", keys), "buffer_size");
  EXPECT_EQ(did_you_mean("batchsize", keys), "; did you mean 'batch_size'?");
  EXPECT_EQ(did_you_mean("epochs", keys), "");
}

#ifdef __linux__
TEST(Machine, CoresFollowTheAffinity) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(available_cores(), 1);
  }).join();
}
#endif

double quota_with(const std::map<std::string, std::string>& files) {
  const Scratch root;
  create_folder(root / "proc/self");
  write_file(root / "proc/self/cgroup", "0::/outer/inner\n");
  for (const char* group : {"outer/inner", "cpu"}) create_folder(root / "sys/fs/cgroup/" + group);
  for (const auto& [name, text] : files) write_file(root / "sys/fs/cgroup/" + name, text);
  return cpu_quota(root.path());
}

TEST(Machine, TheQuotaIsTheTightestOfAnyControlGroup) {
  constexpr double kNone = std::numeric_limits<double>::infinity();
  EXPECT_EQ(quota_with({}), kNone);
  EXPECT_EQ(quota_with({{"cpu.max", "max 100000\n"}}), kNone);
  EXPECT_EQ(quota_with({{"cpu.max", "250000 100000\n"}}), 2.5);
  EXPECT_EQ(quota_with({{"outer/cpu.max", "100 50\n"}, {"outer/inner/cpu.max", "300 100\n"}}), 2);
  EXPECT_EQ(quota_with({{"cpu/cpu.cfs_quota_us", "300\n"}, {"cpu/cpu.cfs_period_us", "100\n"}}), 3);
  EXPECT_EQ(quota_with({{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100\n"}}),
            kNone);
}

TEST(Machine, LimitsOfParentGroupsCountInBothVersions) {
  const Scratch root;
  const auto put = [&](const std::string& name, const std::string& text) {
    write_file(root / "sys/fs/cgroup/" + name, text);
  };
  write_file(root / "proc/self/cgroup",
             "7:cpuset:/other\n5:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/a/b\n");
  put("memory/other/memory.limit_in_bytes", "1\n");
  put("memory/job/step/memory.limit_in_bytes", "9223372036854771712\n");
  put("memory/job/memory.limit_in_bytes", "9000\n");
  EXPECT_EQ(memory_limit(root.path()), 9000);
  put("memory/memory.stat", "cache 12\nhierarchical_memory_limit 8000\ntotal_rss 5\n");
  EXPECT_EQ(memory_limit(root.path()), 8000);
  put("a/b/memory.max", "max\n");
  put("a/memory.max", "7000\n");
  EXPECT_EQ(memory_limit(root.path()), 7000);
  put("cpu/job/cpu.cfs_quota_us", "400\n");
  put("cpu/job/cpu.cfs_period_us", "100\n");
  EXPECT_EQ(cpu_quota(root.path()), 4);
}

}  // namespace
}  // namespace alula::test

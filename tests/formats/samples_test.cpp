#include <array>
#include <nlohmann/json.hpp>

#include "alula/detail/bindings.h"
#include "alula/run.h"
#include "config/keys.h"
#include "config/layers.h"
#include "formats/file_support.h"
#include "formats/readers.h"
#include "support/simd_targets.h"
#include "tasks/registry.h"

namespace alula {
namespace {

namespace fs = std::filesystem;

/// Every tests/samples/VERSION/NAME, as "VERSION/NAME".
std::vector<std::string> sample_names() {
  std::vector<std::string> names;
  const fs::path root = ALULA_TESTS_DIR "/samples";
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    if (entry.path().filename() != "checkpoint.safetensors") continue;
    if (!fs::exists(entry.path().parent_path() / "actions.json")) continue;
    names.push_back(entry.path().parent_path().lexically_relative(root).string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

class Sample : public testing::TestWithParam<std::string> {
 protected:
  static std::string path(const std::string& name) {
    return ALULA_TESTS_DIR "/samples/" + GetParam() + "/" + name;
  }
};

INSTANTIATE_TEST_SUITE_P(Stored, Sample, testing::ValuesIn(sample_names()));

TEST_P(Sample, ThePolicyAndTheCheckpointGiveTheActionsThatNumPyComputed) {
  const auto steps = nlohmann::json::parse(read_file(path("actions.json")));
  ASSERT_FALSE(steps.empty());
  for (const Policy& policy : {Policy::load(path("policy.safetensors")),
                               Trainer::load(path("checkpoint.safetensors")).policy()}) {
    PolicyState state(policy);
    std::vector<float> action(policy.action_size());
    for (const nlohmann::json& step : steps) {
      policy.act(step["observation"].get<std::vector<float>>(), action, state);
      EXPECT_THAT(action, testing::Pointwise(testing::FloatNear(1e-5F),
                                             step["action"].get<std::vector<float>>()));
    }
  }
}

TEST_P(Sample, TheRunCanBeExtendedOnEverySimdTarget) {
  test::on_each_target([] {
    const Scratch scratch;
    fs::copy(path(""), scratch.path());
    EXPECT_TRUE(alula::Run::resume(scratch.path(), 200).train());
    EXPECT_EQ(Policy::load(scratch / "policy.safetensors").data().steps, 200);
  });
}

TEST(Samples, CoverEveryTaskAlgorithmAndActivationWithoutAPreset) {
  std::set<std::string> covered;
  for (const std::string& name : sample_names()) {
    const std::string path = ALULA_TESTS_DIR "/samples/" + name + "/checkpoint.safetensors";
    const Settings settings = make_settings(detail::read_checkpoint_summary(path).config);
    EXPECT_FALSE(settings.preset) << name;
    covered.insert(
        {std::string(settings.task), std::string(settings.actor_activation),
         std::string(settings.algorithm) + (settings.is_recurrent() ? " with a GRU" : "")});
  }
  std::vector<std::string> wanted = find_key("activation")->allowed.choices;
  for (const Task& task : all_tasks()) wanted.emplace_back(task.name);
  for (const std::string_view algorithm : algorithm_names()) {
    wanted.emplace_back(algorithm);
    wanted.push_back(std::string(algorithm) + " with a GRU");
  }
  EXPECT_THAT(covered, testing::IsSupersetOf(wanted));
}

constexpr std::array kTextTokens = {"0",          "1",
                                    "-1",         "7",
                                    "65536",      "1048576",
                                    "16777216",   "1e30",
                                    "nan",        "inf",
                                    "\"",         "[",
                                    "]",          "{",
                                    ",",          "=",
                                    "\\",         "\n",
                                    "\xff",       "true",
                                    "4294967296", "9223372036854775807"};
constexpr std::array<std::uint32_t, 8> kWords = {0,          1,          0x10000,    0x7fffffff,
                                                 0x80000000, 0xffffffff, 0x7f800000, 0x7f7fffff};

std::size_t place_in(const std::string& bytes, Random& random) {
  return static_cast<std::size_t>(random.below(static_cast<int>(bytes.size())));
}

std::string mutated_text(std::string text, Random& random) {
  const std::size_t place = place_in(text, random);
  const char* const token = kTextTokens.at(random.below(kTextTokens.size()));
  const std::size_t number = text.find_first_of("0123456789", place);
  const int kind = random.below(6);
  if (kind == 0) return text.erase(place, 1 + random.below(20));
  if (kind == 1) return text.insert(place, text.substr(place_in(text, random), random.below(40)));
  if (kind == 2 || number == std::string::npos) return text.replace(place, 1, token);
  return text.replace(number, text.find_first_not_of("0123456789.", number) - number, token);
}

/// With a right checksum. The counters and indices, being wide, are at the start of the data.
std::string mutated_file(const std::string& file, Random& random) {
  SplitFile split(file);
  const int kind = random.below(4);
  if (kind == 0) {
    split.header = mutated_text(split.header, random);
  } else if (kind == 1) {
    const std::size_t metadata_size = split.header.find("\"},");
    split.header.replace(0, metadata_size,
                         mutated_text(split.header.substr(0, metadata_size), random));
  } else {
    const std::size_t words = std::min<std::size_t>(split.data.size() / 4, kind == 2 ? 100 : ~0U);
    const std::uint32_t word = kWords.at(random.below(kWords.size()));
    std::memcpy(&split.data[4 * (random.bits() % words)], &word, sizeof(word));
  }
  return split.joined();
}

/// The mutants must get far enough for some to be accepted.
void expect_some_accepted(bool (*accepts)(std::string_view), const std::string& original,
                          std::string (*mutate)(const std::string&, Random&), Random random) {
  constexpr int kMutants = 160;
  ASSERT_TRUE(accepts(original));
  int accepted = 0;
  for (int i = 0; i < kMutants; ++i) accepted += accepts(mutate(original, random)) ? 1 : 0;
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, kMutants);
}

TEST_P(Sample, MutantsOfThePolicyWorkOrAreRefused) {
  expect_some_accepted(try_policy, read_file(path("policy.safetensors")), mutated_file,
                       Random(1, GetParam()));
}

TEST_P(Sample, MutantsOfTheCheckpointTrainOrAreRefused) {
  expect_some_accepted(try_checkpoint, read_file(path("checkpoint.safetensors")), mutated_file,
                       Random(2, GetParam()));
}

TEST_P(Sample, MutantsOfTheConfigurationResolveOrAreRefused) {
  const auto mutate = [](const std::string& text, Random& random) {
    return mutated_text(text, random);
  };
  const Config config = detail::read_checkpoint_summary(path("checkpoint.safetensors")).config;
  expect_some_accepted(try_config, config.to_toml(), mutate, Random(3, GetParam()));
}

TEST_P(Sample, WithoutANewChecksumNoMutantIsAccepted) {
  const std::string original = read_file(path("checkpoint.safetensors"));
  Random random(4, GetParam());
  for (int i = 0; i < 100; ++i) {
    const std::string mutant = mutated_text(original, random);
    EXPECT_EQ(try_checkpoint(mutant), mutant == original);
  }
}

}  // namespace
}  // namespace alula

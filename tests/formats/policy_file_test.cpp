#include "policy/policy_file.h"
#include "deploy/random_policy.h"

#include <limits>

#include "formats/file_support.h"
#include "formats/readers.h"
#include "formats/safetensors.h"

namespace alula {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

PolicyData full_policy() {
  // "hidden.10" sorts before "hidden.2".
  PolicyData data = random_policy({.observations = 3,
                                   .actions = 2,
                                   .encoder = {4},
                                   .gru = {2},
                                   .hidden = {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 7},
                                   .normalizes = true,
                                   .previous_action = true});
  put_dense(data, "log_std_output", std::vector(14, 0.5F), {1, 2});
  data.observation_clip = 9.9F;
  data.observation_count = 12.5;
  data.activation = Activation::kGelu;
  data.action_low = {-1, 0};
  data.action_high = {1, 10};
  data.sees_privileged = true;
  data.observation_names = {"θ [rad]", "", "\"quoted\""};
  data.action_names = {"a", "b"};
  data.control_rate_hz = 1.0 / 3;
  data.task = "own\ntask";
  data.env = {{"g", 9.81},
              {"limit", std::numeric_limits<double>::infinity()},
              {"on", true},
              {"name", std::string("1")},
              {"a.0.b", std::vector<double>{1, 2}}};
  data.algorithm = "sac";
  data.seed = std::numeric_limits<std::int64_t>::max();
  data.steps = 5000000000;
  data.metadata = {{"checksum", "0000000000000000"}, {"format", "{"}};
  complete_policy_data(data);
  return data;
}

TEST(PolicyFile, KeepsEveryField) {
  const Scratch scratch;
  PolicyData data = full_policy();
  Policy(data).save(scratch / "p");
  EXPECT_TRUE(Policy::load(scratch / "p").data() == data);

  std::erase_if(data.weights, [](const auto& array) { return array.first.starts_with("log_std"); });
  data.put("log_std", {{-1, 0}});
  data.distribution = kGaussian;
  data.is_built_in_task = true;
  EXPECT_TRUE(policy_from_bytes(policy_to_bytes(Policy(data)), "p").data() == data);
}

TEST(PolicyFile, TensorsHavePyTorchsShapes) {
  const std::string bytes = policy_to_bytes(Policy(full_policy()));
  const SafetensorsReader file(ByteSource(bytes, "p"), kPolicyFormat);
  EXPECT_THAT(file.tensors().at("encoder.0.weight").shape, ElementsAre(4, 5));
  EXPECT_THAT(file.tensors().at("gru.0.weight_ih").shape, ElementsAre(6, 4));
  EXPECT_THAT(file.tensors().at("gru.0.weight_hh").shape, ElementsAre(6, 2));
  EXPECT_THAT(file.tensors().at("output.bias").shape, ElementsAre(2));
}

TEST(PolicyFile, TextThatIsNotUtf8IsReplaced) {
  PolicyData data = full_policy();
  data.task = "caf\xe9";
  data.action_names[0] = "\xff";
  data.metadata = {{"\xfe", "\x80"}, {"\xff", "\x80"}};
  const Policy loaded = policy_from_bytes(policy_to_bytes(Policy(data)), "p");
  EXPECT_EQ(loaded.data().task, "caf\uFFFD");
  EXPECT_EQ(loaded.data().action_names[0], "\uFFFD");
  EXPECT_THAT(loaded.data().metadata, ElementsAre(testing::Pair("\uFFFD", "\uFFFD")));
}

TEST(PolicyFile, AWellFormedFileThatIsNoPolicyIsRefused) {
  const std::string bytes = policy_to_bytes(Policy(full_policy()));
  const auto refusal = [&](std::string_view from, std::string_view to) {
    return error_of<FileError>([&] { policy_from_bytes(with_header_edit(bytes, from, to), "p"); });
  };
  EXPECT_THAT(refusal("gelu", "swish"), HasSubstr("'activation' cannot be 'swish'"));
  EXPECT_THAT(refusal("hidden.4.weight", "hidden.44.weight"), HasSubstr("has no array"));
  EXPECT_THAT(refusal("action_low", "action_min"), HasSubstr("has no array 'action_min'"));
  EXPECT_THAT(refusal("[4,5]", "[5,4]"), HasSubstr("encoder"));

  SplitFile split(bytes);
  split.data.assign(split.data.size(), '\xff');
  EXPECT_THAT(error_of<FileError>([&] { policy_from_bytes(split.joined(), "p"); }),
              HasSubstr("finite"));
}

}  // namespace
}  // namespace alula

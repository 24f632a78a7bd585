// What only the stand-in can arrange or see. `make check-gpu` leaves these out.

#include <dlfcn.h>

#include "train/probe.h"

namespace alula::probe {
namespace {

using testing::HasSubstr;

std::string refusal_with(const char* variable, const char* value) {
  setenv(variable, value, 1);
  std::string words = error_of<ConfigError>(
      [] { Trainer(configure("sac", "task=pendulum buffer_size=10000000")); });
  unsetenv(variable);
  return words;
}

TEST(StandIn, WithoutAGpuOrItsMemoryTheErrorSaysSo) {
  EXPECT_THAT(refusal_with("STAND_IN_GPUS", "0"), HasSubstr("there is no GPU"));
  EXPECT_THAT(refusal_with("STAND_IN_MEGABYTES", "200"), HasSubstr("the GPU has 0.1 GB free"));
  EXPECT_THAT(refusal_with("STAND_IN_MEGABYTES", "50"), HasSubstr("the GPU is out of memory"));
}

TEST(StandIn, ARunOnAnotherGpuLeavesNothingBehind) {
  const auto resources =
      reinterpret_cast<std::size_t (*)()>(dlsym(RTLD_DEFAULT, "stand_in_resources"));
  const auto current = reinterpret_cast<int (*)(int*)>(dlsym(RTLD_DEFAULT, "cudaGetDevice"));
  ASSERT_NE(resources, nullptr);
  {
    Trainer trainer(configure("sac", "task=pendulum device=cuda:1"));
    trainer.advance(30);
    EXPECT_GT(resources(), 0);
  }
  int gpu = -1;
  current(&gpu);
  EXPECT_EQ(gpu, 0);
  EXPECT_EQ(resources(), 0);
}

}  // namespace
}  // namespace alula::probe

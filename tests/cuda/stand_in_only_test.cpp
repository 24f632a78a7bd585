// What only the stand-in can arrange or see. `make check-gpu` leaves these out.

#include <dlfcn.h>

#include <thread>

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

template <class Function>
Function* named(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// The GPU that a new thread is on after it has trained on the second.
int gpu_after_training(bool chooses_the_first) {
  int gpu = -1;
  std::thread([&] {
    if (chooses_the_first) named<int(int)>("cudaSetDevice")(0);
    Trainer(configure("sac", "task=pendulum device=cuda:1")).advance(30);
    named<int(int*)>("cudaGetDevice")(&gpu);
  }).join();
  return gpu;
}

TEST(StandIn, ARunOpensNoOtherGpuAndLeavesNothingBehind) {
  EXPECT_EQ(gpu_after_training(false), 1);
  EXPECT_EQ(gpu_after_training(true), 0);
  EXPECT_EQ(named<std::size_t()>("stand_in_resources")(), 0);
}

}  // namespace
}  // namespace alula::probe

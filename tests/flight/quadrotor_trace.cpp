// For test_quadrotor_scipy.py: flies one quadrotor with the task parameters in a TOML file and the
// actions on standard input. Prints its listed state as a JSON line at the start and after each
// step.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <exception>
#include <iostream>

#include "alula/tasks.h"
#include "formats/toml_text.h"
#include "tasks/env_buffers.h"

namespace {

void print_state(alula::Env& env, const alula::EnvBuffers& buffers) {
  alula::StateList state;
  env.list_state(state);
  fmt::print("{{\"observation\": [{}]", fmt::join(buffers.observation, ", "));
  for (const alula::detail::StateArray& array : state.arrays()) {
    if (array.type != alula::detail::ElementType::kF32) continue;
    std::vector<double> values(array.cols);
    for (std::size_t col = 0; col < array.cols; ++col) {
      values[col] = *reinterpret_cast<const float*>(array.data + col * array.col_stride);
    }
    fmt::print(", \"{}\": [{}]", array.name, fmt::join(values, ", "));
  }
  fmt::print("}}\n");
}

bool read_action(std::vector<float>& action) {
  for (float& element : action) std::cin >> element;
  return !std::cin.fail();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: quadrotor_trace ENV.toml SEED < actions");
  const auto env = alula::make_task("quadrotor", 1, alula::load_parameters(argv[1]));
  alula::EnvBuffers buffers(*env);
  buffers.reset(*env, std::stoull(argv[2]));
  print_state(*env, buffers);
  for (std::vector<float> action = env->spec().rest_action; read_action(action);) {
    buffers.step(*env, action);
    print_state(*env, buffers);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

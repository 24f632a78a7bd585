#pragma once

#include <memory>

#include "alula/env.h"
#include "alula/trainer.h"
#include "bindings.h"

// What is made here refers to Python objects weakly, and the package keeps them alive. An
// environment or teacher that refers to its own agent then makes no cycle that Python cannot see.
// Make them with the GIL; use and destroy them with or without it.

namespace alula::python {

/// An alula._batch.Batch as an Env; null for None.
std::unique_ptr<Env> make_python_env(nb::handle batch);

/// A function of (observation, privileged, episode_start), each as bytes, that returns float32
/// actions; empty for None.
Teacher make_python_teacher(nb::handle function);

}  // namespace alula::python

#pragma once

#include <memory>
#include <string>

#include "alula/detail/process.h"

namespace alula {

/// The processes of an MPI job. Only the module in mpi/ links MPI, and only work on several
/// ranks loads it, because loading those libraries would slow the start of every command.
class Ranks : public detail::Collectives {
 public:
  /// Does not wait. Messages from one rank to another keep their order.
  virtual void send(int to, std::string bytes) = 0;

  /// Takes a message if one has come, and returns its sender; otherwise -1.
  virtual int receive(std::string& bytes) = 0;
};

/// Whether a launcher's variables say that this process is one of several ranks. Throws ConfigError
/// if so and there is no `module`, since each rank would then run the whole sweep.
bool is_one_of_several_ranks(const std::string& module);

/// Loads `module`, whose path counts from the program's folder, and joins the other ranks.
std::unique_ptr<Ranks> load_ranks(const std::string& module);

/// Throws ConfigError if several ranks were launched, but each has joined a job of its own.
void require_company(detail::Collectives& ranks);

}  // namespace alula

/// The module's one entry point. The caller owns the result.
extern "C" alula::Ranks* alula_join_ranks_v3();

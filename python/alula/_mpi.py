"""detail::Collectives, on mpi4py."""

from collections.abc import Sequence
from importlib import import_module


class Job:
    def __init__(self) -> None:
        try:
            # A rank that fails must just exit, which ends the job, and not wait for the others.
            import_module("mpi4py").rc.finalize = False
            self._mpi = import_module("mpi4py.MPI")
        except (ImportError, RuntimeError) as error:
            raise ValueError(
                f"--mpi needs an MPI library and an extra: pip install 'alula[mpi]' ({error})"
            ) from error
        self._world = self._mpi.COMM_WORLD
        self.rank: int = self._world.rank
        self.size: int = self._world.size

    def broadcast(self, data: memoryview) -> None:
        self._world.Bcast(data)

    def all_gather(self, pieces: memoryview, sizes: Sequence[int]) -> None:
        self._world.Allgatherv(self._mpi.IN_PLACE, [pieces, sizes, self._mpi.BYTE])

    def all_to_all(
        self,
        sent: memoryview,
        sent_sizes: Sequence[int],
        received: memoryview,
        received_sizes: Sequence[int],
    ) -> None:
        byte = self._mpi.BYTE
        self._world.Alltoallv([sent, sent_sizes, byte], [received, received_sizes, byte])

    def finish(self) -> None:
        self._mpi.Finalize()

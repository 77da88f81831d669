"""The ways to train the net. A new one is a file with a ``Solver``, and a line here."""

from protoseq.state import State
from protoseq.vqrnn.config import Parameters, Profile
from protoseq.vqrnn.network import RecurrentNetwork
from protoseq.vqrnn.solvers.annealed import AnnealedSolver
from protoseq.vqrnn.solvers.base import Solver
from protoseq.vqrnn.solvers.grouped import GroupedSolver
from protoseq.vqrnn.solvers.straight_through import StraightThroughSolver

# Under "auto", the first that suits the data is taken.
SOLVERS: dict[str, type[Solver]] = {
    solver.name: solver for solver in (GroupedSolver, AnnealedSolver, StraightThroughSolver)
}


def choose_solver(parameters: Parameters, profile: Profile) -> type[Solver]:
    if parameters.solver != "auto":
        return SOLVERS[parameters.solver]
    return next(solver for solver in SOLVERS.values() if solver.suits(parameters, profile))


def network_type(state: State) -> type[RecurrentNetwork]:
    """The module that reads a stored network, whose ``kind`` names its solver."""
    return SOLVERS[state["kind"]].network

"""The kinds of net, and which of them a fit takes."""

from protoseq.vqrnn.config import Parameters
from protoseq.vqrnn.solvers.annealed import AnnealedSolver
from protoseq.vqrnn.solvers.base import Solver
from protoseq.vqrnn.solvers.straight_through import StraightThroughSolver
from protoseq.vqrnn.transduction.fit import TransducerSolver

# Each has a ``tuning`` for ``python -m benchmarks.ablate`` to change.
SOLVERS = {kind.name: kind for kind in (AnnealedSolver, StraightThroughSolver, TransducerSolver)}


def choose_solver(parameters: Parameters, n_classes: int, has_patches: bool) -> type[Solver]:
    """``has_patches`` says that the cases are series with one label each."""
    if parameters.solver == "auto":
        is_plain = not parameters.asks_for_a_cell and not has_patches
        is_annealed = is_plain and AnnealedSolver.has_room(parameters, n_classes)
    else:
        # "grouped" is the annealed solver, which always groups its symbols.
        is_annealed = parameters.solver != StraightThroughSolver.name
        if is_annealed and parameters.asks_for_a_cell:
            raise ValueError(
                f"solver={parameters.solver!r} has one layer of one-hot codes, and no cell. To set "
                "n_layers, cell or codebook_init, use solver='straight-through' or 'auto'."
            )
    return AnnealedSolver if is_annealed and parameters.quantize_patches else StraightThroughSolver

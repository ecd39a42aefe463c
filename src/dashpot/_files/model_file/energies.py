"""The [energies] table."""

from dashpot._files.model_file.table import Table
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem, from_energies


def read_energies(table: Table) -> SymbolicSystem:
    table.allow("coordinates", "T", "U", "R", "Q", "parameters", "equilibrium")
    coordinates = table.texts("coordinates")
    T, U, R = table.get("T"), table.get("U"), table.values.get("R", 0)
    parameters: list[str] | dict[str, float] = {}
    if isinstance(table.values.get("parameters"), list):
        parameters = table.texts("parameters")
    elif "parameters" in table:
        given = table.table("parameters")
        parameters = {name: given.number(name) for name in given.values}
    with table.blame():
        return from_energies(
            T=T,
            U=U,
            R=R,
            Q=table.values.get("Q"),
            coordinates=coordinates,
            parameters=parameters,
            equilibrium=table.values.get("equilibrium"),
        )

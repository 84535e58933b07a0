"""What a run asks its workers before it trains: whether each method works, and how fast."""

from collections.abc import Mapping

from vcebench.errors import refuse
from vcebench.messages import say
from vcebench.planning.cells import Cell
from vcebench.workers.local import LocalWorkers
from vcebench.workers.tasks import Pace, Time, Vet, Work


def vetted(cells: list[Cell], workers: LocalWorkers) -> dict[str, bool]:
    """Refuse what cannot work. For each other method, return whether it reads unlabelled frames."""
    workers.start(len(cells))
    problems, reads_unlabelled = [], {}
    for method, cell in {cell.method: cell for cell in cells}.items():
        outcome = workers.ask(Vet(cell))
        if outcome.status == "refused":
            pair = f"'{cell.strategy.label}' ({cell.strategy.place})"
            problems.append(
                f"{cell.model.place}: '{cell.model.label}' cannot run with {pair}: "
                f"{outcome.message}"
            )
        elif outcome.status == "fatal":
            problems.append(outcome.message)
        elif outcome.status == "ok" and outcome.message:
            say(f"{cell.model.label} / {cell.strategy.label}: {outcome.message}", "yellow")
        if outcome.reads_unlabelled is not None:
            reads_unlabelled[method] = outcome.reads_unlabelled
    refuse(problems)
    return reads_unlabelled


def timed_paces(work: list[Work], workers: LocalWorkers) -> dict[str, Pace]:
    """For each compilation whose steps do not fail."""
    examples = {one.cells[0].compilation: one.cells[0] for one in work}
    outcomes = {key: workers.ask(Time(cell)) for key, cell in examples.items()}
    return {key: outcome.pace for key, outcome in outcomes.items() if outcome.pace}


def expected_seconds(work: list[Work], paces: Mapping[str, Pace], workers: int) -> float:
    """Each piece of work goes to the worker that is free first."""
    busy = [0.0] * workers
    for key, pace in paces.items():
        for one in work:
            if one.cells[0].compilation == key:
                busy[busy.index(min(busy))] += one.seconds(pace)
    return max(busy)

"""The comparisons that a suite names before it runs. Only these are corrected for."""

from collections.abc import Mapping
from typing import Annotated, Protocol

from pydantic import BaseModel, BeforeValidator

from vcebench.plugin.options import STRICT
from vcebench.suite.budget import Budget
from vcebench.suite.schema import Many

BudgetLabel = Annotated[str, BeforeValidator(lambda written: str(Budget.parse(written)))]


class RowLabels(Protocol):
    """What a comparison knows of a row."""

    dataset: str
    model: str
    strategy: str
    budget: str
    baseline: bool


class Against(BaseModel):
    """The row to compare with. An axis that is left out is the compared row's own."""

    model_config = STRICT

    model: str = ""
    strategy: str = ""
    budget: BudgetLabel | None = None


def _named_strategy(written: object) -> object:
    return {"strategy": written} if isinstance(written, str) else written


class Comparison(BaseModel):
    """Each row that matches every key given, against its supervised baseline or another row."""

    model_config = STRICT

    dataset: Many[str] = []
    model: Many[str] = []
    strategy: Many[str] = []
    budget: Many[BudgetLabel] = []
    against: Annotated[Against | None, BeforeValidator(_named_strategy)] = None

    def renamed(self, budgets: Mapping[str, str]) -> "Comparison":
        """With each file of ids under the name that its rows have."""
        against = self.against
        if against and against.budget and against.budget in budgets:
            against = against.model_copy(update={"budget": budgets[against.budget]})
        own = [budgets.get(budget, budget) for budget in self.budget]
        return self.model_copy(update={"budget": own, "against": against})

    def includes(self, row: RowLabels) -> bool:
        """Whether this row is one of those compared."""
        axes = {axis: labels for axis, labels in self if labels and axis != "against"}
        return all(getattr(row, axis) in labels for axis, labels in axes.items())

    def opposes(self, row: RowLabels, other: RowLabels) -> bool:
        """Whether `other` is what `row` is to be compared with."""
        if self.against is None:
            alike = (row.model, row.budget) == (other.model, other.budget)
            return alike and other.baseline and not row.baseline
        wanted = {axis: label or getattr(row, axis) for axis, label in self.against}
        is_other, is_own = (
            all(getattr(one, axis) == label for axis, label in wanted.items())
            for one in (other, row)
        )
        return is_other and not is_own

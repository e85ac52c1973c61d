"""What a report is made of, and a replay's figures as tables for it and for the terminal."""

from collections.abc import Sequence
from dataclasses import dataclass

from voxgate_tools.evaluation.summary import Figures, Interval


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass(frozen=True)
class Chart:
    title: str
    note: str
    svg: str


@dataclass(frozen=True)
class Section:
    title: str
    exhibits: Sequence[Table | Chart]


def number(value: float | None, digits: int = 2) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def rate(percent: float | None, errors: int, trials: int, digits: int = 2) -> str:
    """A rate with its counts, since 0% of few trials says little."""
    return "-" if percent is None else f"{percent:.{digits}f} ({errors}/{trials})"


def far(figures: Figures) -> str:
    return rate(figures.far_percent, figures.false_accepts, figures.impostor_trials, 3)


def frr(figures: Figures) -> str:
    return rate(figures.frr_percent, figures.false_rejects, figures.target_trials, 1)


def figure_tables(groups: Sequence[tuple[str, Figures]]) -> list[Table]:
    """The figures of the scores and of the decisions, without the columns that stay empty."""
    of_scores = Table(
        "Scores over the whole test",
        "One threshold, chosen afterwards, serves all speakers. Intervals are 95%, from resampling"
        " speakers. The detection costs take a target prior of 0.01. Misidentified: the test's own"
        " speaker did not score highest.",
        ["trials", "EER %", "interval", "minDCF", "actual DCF", "Cllr", "misidentified %"],
        [[label, *_score_cells(figures)] for label, figures in groups],
    )
    of_decisions = Table(
        "Decisions of the live policy",
        "What a client would have been told. FRR counts every true speaker who was not accepted,"
        " the undecided included. The time is the median audio heard before a true accept.",
        ["trials", "FAR %", "interval", "FRR %", "interval", "undecided", "seconds to accept"],
        [[label, *_decision_cells(figures)] for label, figures in groups],
    )
    tables = map(_without_empty_columns, (of_scores, of_decisions))
    return [table for table in tables if len(table.header) > 1]


def _score_cells(figures: Figures) -> list[str]:
    return [
        number(figures.eer_percent),
        _interval(figures.eer_interval, 2),
        number(figures.min_dcf, 3),
        number(figures.actual_dcf, 3),
        number(figures.cllr, 3),
        rate(
            figures.identification_error_percent,
            figures.identification_errors,
            figures.identification_tests,
            1,
        ),
    ]


def _decision_cells(figures: Figures) -> list[str]:
    return [
        far(figures),
        _interval(figures.far_interval, 3),
        frr(figures),
        _interval(figures.frr_interval, 1),
        str(figures.undecided_targets),
        number(figures.median_seconds_to_accept),
    ]


def _interval(interval: Interval | None, digits: int) -> str:
    return "-".join(number(end, digits) for end in interval) if interval else "-"


def _without_empty_columns(table: Table) -> Table:
    columns = zip(table.header, *table.rows, strict=True)
    header, *rows = zip(*(column for column in columns if set(column[1:]) != {"-"}), strict=True)
    return Table(table.title, table.note, header, rows)

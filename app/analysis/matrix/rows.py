"""Which tests a matrix shows: those for which its filters and its query hold."""

from dataclasses import replace
from functools import cached_property

from pyroaring import BitMap

from app.analysis.compare.across_suites import JoinedTests
from app.analysis.flakiness.listing import list_flaky
from app.analysis.gate.judging import judge_newness
from app.analysis.issues.matching import Known, match_issues
from app.analysis.matrix.columns import Layout, MatrixQuery, lay_out, picked_ids, within
from app.analysis.query import tree
from app.analysis.query.evaluation import Evaluator, Sieve
from app.analysis.query.filters import name_terms, status_terms
from app.analysis.query.groups import Lineup, RunGroup
from app.analysis.query.mistakes import Mistake
from app.analysis.query.reading import Answer, answer
from app.analysis.query.syntax import refuse_if_long
from app.analysis.query.words import quoted
from app.analysis.runs.summaries import get_runs
from app.analysis.suite_tests import SuiteTests
from app.analysis.triage.explain import Finding, explain
from app.db.database import Transaction
from app.domain.fields import RunKind
from app.errors import BadInput, NotFound
from app.selection.filters import NO_VALUE, RunFilter, Selection, run_ids_of
from app.selection.revisions import full_name
from app.selection.runs import UNFILTERED, RunRef, recent_refs
from app.selection.standing import Portion, results_of_runs
from app.store.catalog import split_test_id
from app.store.packing import union
from app.store.reading import load_results
from app.store.result_set import ResultSet

OFFERED_REVISIONS = 10


class Rows:
    def __init__(self, db: Transaction, where: RunFilter, query: MatrixQuery) -> None:
        refuse_if_long(query.query or "")
        self._db, self._where, self._query = db, where, query
        self.layout = layout = lay_out(db, where, query)
        if query.side and query.explanation and (finding := self.finding):
            is_inside = query.side != "elsewhere"
            self.layout = layout = within(db, layout, lambda one: finding.holds_in(one) == is_inside)
        self.tests, self.results = SuiteTests(db, layout.suite), results_of_runs(db, layout.runs)
        suites = {run.id: layout.targets[run.target_id].suite for run in layout.runs}
        self._own_runs = [run for run in layout.runs if suites[run.id] is layout.suite]
        if others := [run_id for run_id, suite in suites.items() if suite is not layout.suite]:
            theirs = [(SuiteTests(db, suites[one]), self.results[one]) for one in others]
            self.tests = joined = JoinedTests(self.tests, theirs)
            self.results |= dict(zip(others, joined.others, strict=True))
        self.columns = _lineup(layout, layout.groups, self.results)
        # A query sees every card by itself, however the columns are grouped.
        self.apart = _lineup(layout, layout.apart, self.results) if query.group else self.columns

    @cached_property
    def wanted(self) -> BitMap:
        evaluator = self._evaluator(self.columns)
        tests = self._answer.tests if self._answer else evaluator.known_tests
        return evaluator.select(tree.And(tuple(self._filters())), tests)

    @property
    def warnings(self) -> list[str]:
        return self._answer.warnings if self._answer else []

    @cached_property
    def finding(self) -> Finding | None:
        """The query's explanation. It keeps its tests when the columns are narrowed further."""
        where = self._where
        for asked in (where, RunFilter(revision=where.revision, branch=where.branch, kind=where.kind)):
            selection = Selection.of_suite(self._db, asked, self.layout.suite)
            for found in explain(selection, self._query.expected).findings:
                if found.explanation.id == self._query.explanation:
                    return found
        return None

    def known(self, within: BitMap | None, with_expired: bool = False) -> dict[int, Known]:
        return match_issues(self._db, self.tests, self.layout.targets, self._own_runs, within, with_expired)

    def ask(self, text: str) -> Answer:
        return answer(self._evaluator(self.apart), text, self._refuse_across_suites)

    @cached_property
    def _answer(self) -> Answer | None:
        return self.ask(self._query.query) if self._query.query else None

    def _evaluator(self, lineup: Lineup) -> Evaluator:
        traits: dict[tree.TraitName, Sieve] = {"new": self._new, "flaky": self._flaky, "known": self._covered}
        return Evaluator(self._db, self.tests, lineup, traits, self._at_revision)

    def _filters(self) -> list[tree.Node]:
        query = self._query
        terms = [*status_terms(query.status), *name_terms(query)]
        if query.differing:
            terms.append(tree.Trait("different"))
        if query.new:
            terms.append(tree.Trait("new"))
        if query.explanation and not (query.side == "similar" and self.finding):
            terms.append(tree.Among(self.finding.tests if self.finding else BitMap()))
        if query.issue:
            known = self.known(None, with_expired=True).values()
            covered = (found for one in known for issue, found in one.items() if issue.id == query.issue)
            terms.append(tree.Among(union(covered)))
        if query.bases:
            terms.append(tree.Among(self._not_failing_in(run_ids_of(query.bases))))
        return terms

    def _new(self, tests: BitMap) -> BitMap:
        return tests & self._blocking

    @cached_property
    def _blocking(self) -> BitMap:
        return union(one.blocking for one in judge_newness(self._db, self.tests, self._own_runs))

    def _flaky(self, tests: BitMap) -> BitMap:
        """As the page of flaky tests lists them today, for these targets."""
        targets = {(one.chipset or None, one.variant or None) for one in self.layout.targets.values()}
        listed = list_flaky(Selection.of_suite(self._db, RunFilter(kind=self._kind), self.layout.suite))
        return tests & BitMap(
            split_test_id(one.test_id)[1]
            for one in listed
            if one.state == "flaky" and (one.chipset, one.variant) in targets
        )

    def _covered(self, tests: BitMap) -> BitMap:
        return tests & self._all_known

    @cached_property
    def _all_known(self) -> BitMap:
        """An issue about one chipset must not hide the test's failure on another."""
        known = self.known(None)
        unexcused = union(self.results[run_id].failing - one.tests for run_id, one in known.items())
        return union(one.tests for one in known.values()) - unexcused

    @property
    def _kind(self) -> RunKind | None:
        kinds = {self.layout.targets[run.target_id].kind for run in self._own_runs}
        return None if len(kinds) > 1 else "compile" if "compile" in kinds else "device"

    def _not_failing_in(self, base_ids: list[int]) -> BitMap:
        ids = run_ids_of(self._query.runs) if self._query.runs else []
        if len(base_ids) != len(ids):
            raise BadInput("`bases` takes one run for each of `runs`.")
        if any(run.suite_id != self.layout.suite.id for run in get_runs(self._db, base_ids).values()):
            raise BadInput("`bases` must be of the same suite as `runs`.")
        bases, heads = load_results(self._db, base_ids), self.results
        pairs = zip(base_ids, ids, strict=True)
        return union(heads[head].failing - bases[base].failing for base, head in pairs if head in heads)

    def _at_revision(self, word: tree.Word) -> Lineup:
        """The picked runs that are of it; without such, the runs that its own matrix has."""
        suite, is_picked = self.layout.suite, picked_ids(self._where, self._query)
        where = replace(self._where, project=suite.project.name, suite=suite.name, kind=self._kind)
        where = replace(where, revision=None, branch=None, since=None, until=None, ids=None)
        try:
            revision = full_name(self._db, [suite.id], word.text)
            own = [group for group in self.apart.groups if group.runs[0].run.revision == revision]
            if is_picked and own:
                return Lineup(own, self.layout.targets, revision)
            layout = lay_out(self._db, replace(where, revision=revision), MatrixQuery())
        except BadInput as refusal:
            raise Mistake(word, str(refusal)) from None
        except NotFound:
            selection = Selection.of_suite(self._db, where, suite)
            recent = recent_refs(self._db, OFFERED_REVISIONS, *selection.followed, UNFILTERED)
            names = (quoted(run.revision) for run in reversed(recent) if run.revision)
            raise Mistake(word, "This revision has no run here.", names) from None
        return _lineup(layout, layout.apart, results_of_runs(self._db, layout.runs))

    def _refuse_across_suites(self, node: tree.Node) -> None:
        if self.apart.is_of_several_suites and any(map(_needs_one_suite, tree.terms_of(node))):
            raise BadInput(
                "Messages, and what is new, flaky or known, can be asked only of runs of one suite."
            )


def suite_answering(db: Transaction, where: RunFilter, query: MatrixQuery, text: str) -> int:
    """The id of the matrix's suite, once the text has proved to be a query of its runs."""
    rows = Rows(db, where, query)
    rows.ask(text)
    return rows.layout.suite.id


def _needs_one_suite(term: tree.Term) -> bool:
    return isinstance(term, tree.Message | tree.Signature | tree.Trait) and term != tree.Trait("different")


def _lineup(layout: Layout, groups: list[list[RunRef]], results: dict[int, ResultSet]) -> Lineup:
    return Lineup(
        [RunGroup([Portion(run, results[run.id]) for run in group]) for group in groups],
        layout.targets,
        layout.revision,
        layout.late,
        [chipset or NO_VALUE for chipset in layout.absent],
    )

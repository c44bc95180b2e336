"""Finds the loops within and between drives, a little at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.team.judge import CLASH, LIKELY, Finding, Judge
from mrl_ros.team.layout import MAP, MIN_LOOPS, Layout
from mrl_ros.team.lead import Lead, witnesses
from mrl_ros.team.records import Verdict
from mrl_ros.team.shapes import Shapes
from mrl_ros.team.slack import SIGMAS, Slack

PARTNERS = 3  # the loops of one patch, each to another pass
WORTH_ASKING = 0.5
SECOND_CHOICE = 0.9  # of the resemblance of the last patch that was tried for a descriptor
CLASH_WEIGHT = 4  # loops that one contradiction outweighs; a door that has been shut makes one too
MAX_UNCHECKED = 3
MAX_LEADS, MAX_REFUSED = 24, 500
COURTESY = 15.0  # seconds in which a teammate may close its new patch's loops itself, so that only one fetches


class Closer:
    def __init__(self, layout: Layout, shapes: Shapes, tell: Callable[[Verdict], object]) -> None:
        """`tell` puts a verdict into the log."""
        self._layout, self._shapes, self._tell = layout, shapes, tell
        self._judge = Judge(layout, shapes)
        self._resemblance = lru_cache(200_000)(shapes.resemblance)
        self._noticed = 0
        self._due: dict[int, float] = {}  # nodes to visit, and from when
        self._waiting: set[int] = set()  # nodes whose visit needs geometry
        self._promising: dict[int, tuple[float, int]] = {}  # for a descriptor, the own patch that it most resembles
        self._tried: dict[int, dict[int, float]] = {}
        self._asked: set[int] = set()  # on the strength of a descriptor alone
        self._leads: list[Lead] = []
        self._arrivals, self._followed = 0, (0, 0)

    def work(self, now: float) -> bool:
        """Does the most pressing job. False if there is none."""
        layout = self._layout
        layout.update()
        for node in range(self._noticed, len(layout.keys)):
            if layout.keys[node].number != MAP:
                self._due[node] = now if self._judge.own[node] else now + COURTESY
        self._noticed = len(layout.keys)
        if self._arrivals != self._shapes.arrivals:
            self._due |= dict.fromkeys(sorted(self._waiting), now)
            self._arrivals, self._waiting = self._shapes.arrivals, set()
        due = next((node for node, time in self._due.items() if time <= now), None)
        if due is not None:
            del self._due[due]
            self._visit(due)
            return True
        return self._try_best() or self._weigh_leads(now)

    def _visit(self, node: int) -> None:
        layout, judge = self._layout, self._judge
        slack, span, others = layout.slack_from(node), layout.span(node), judge.comparable(node)
        apart = np.linalg.norm(layout.poses[:, :3, 3] - layout.poses[node, :3, 3], axis=1)
        tight = slack.tight(span)
        expected = np.flatnonzero(others & tight & (apart < span))
        self._check(node, expected[np.argsort(apart[expected])], slack)
        for other in np.flatnonzero(others & ~tight & (apart < span + SIGMAS * slack.metres)).tolist():
            if judge.own[other]:
                self._compare(other, node)
            if judge.own[node]:
                self._compare(node, other)

    def _check(self, node: int, expected: Array, slack: Slack) -> None:
        layout, judge = self._layout, self._judge
        partners = set(layout.partners[node])
        for other in expected.tolist():
            if len(partners) >= PARTNERS:
                return
            if partners.isdisjoint(judge.neighbours(other)):
                partners.add(other)
                finding = judge.check(node, other, layout.between(node, other), slack.of(other))
                if finding is None:
                    self._waiting.add(node)
                elif not CLASH < finding.evidence < LIKELY:
                    self._publish(finding)

    def _compare(self, own: int, other: int) -> None:
        tried = self._tried.get(other, {})
        score = self._resemblance(self._layout.keys[own], self._layout.keys[other])
        bar = max(self._promising.get(other, (WORTH_ASKING,))[0], SECOND_CHOICE * max(tried.values(), default=0.0))
        if score > bar and own not in tried:
            self._promising[other] = score, own

    def _try_best(self) -> bool:
        """A robot asks for one patch on a descriptor's word for each that it makes, however large the team is."""
        layout, shapes = self._layout, self._shapes
        for other, (score, own) in sorted(self._promising.items(), key=lambda item: -item[1][0]):
            key = layout.keys[other]
            if shapes.geometry(key) is None and (other in self._asked or len(self._asked) > len(shapes.own)):
                continue
            expected = layout.slack_from(own).of(other).tight(layout.span(other))
            if expected or any({own, other} <= lead.seen for lead in self._leads):
                del self._promising[other]
            elif not self._judge.ready(other):
                self._asked.add(other)
            else:
                del self._promising[other]
                self._tried.setdefault(other, {})[own] = score
                if seed := self._judge.search(own, other):
                    self._leads.append(Lead(seed))
                    self._leads[-1].follow(layout, self._judge)
                    self._followed = (0, 0)
                return True
        return False

    def _weigh_leads(self, now: float) -> bool:
        layout = self._layout
        if not self._leads or self._followed == (layout.version, self._arrivals):
            return False
        self._followed = layout.version, self._arrivals
        for lead in list(self._leads):
            if not layout.allows(lead.seed):
                self._drop(lead, refused=True)
            elif layout.slack_from(lead.seed.first).of(lead.seed.second).tight(layout.span(lead.seed.second)):
                self._drop(lead, refused=False)
            else:
                lead.follow(layout, self._judge)
                if lead.refuted:
                    self._drop(lead, refused=True)
        self._leads.sort(key=lambda lead: -len(lead.loops))
        for lead in self._leads:
            if allies := self._proven(lead):
                for ally in allies:
                    self._drop(ally, refused=False)
                    for finding in ally.loops + ally.clashes:
                        self._publish(finding)
                self._due |= dict.fromkeys(np.flatnonzero(self._judge.own).tolist(), now)
                return True
        while len(self._leads) > MAX_LEADS:
            self._drop(min(self._leads, key=lambda lead: len(lead.loops)), refused=True)
        return True

    def _proven(self, lead: Lead) -> list[Lead]:
        """The lead and those that bear it out, if together they leave no doubt."""
        layout = self._layout
        relations = {other: other is lead or lead.bears_out(other, layout) for other in self._leads}
        allies = [other for other, relation in relations.items() if relation]
        rivals = [other for other, relation in relations.items() if relation is False]
        rivalry = max((witnesses(each.sure, layout) - len(each.clashes) for each in rivals), default=0)
        joins = layout.group[lead.seed.first] != layout.group[lead.seed.second]
        needed = max(MIN_LOOPS if joins else MIN_LOOPS - 1, 2 * rivalry)
        needed += min(MAX_UNCHECKED, sum(ally.unchecked for ally in allies))
        sure = list(dict.fromkeys(loop for ally in allies for loop in ally.sure))
        clashes = witnesses((clash for ally in allies for clash in ally.clashes), layout)
        return allies if witnesses(sure, layout) >= needed and len(sure) >= needed + CLASH_WEIGHT * clashes else []

    def _drop(self, lead: Lead, *, refused: bool) -> None:
        self._leads.remove(lead)
        if refused:
            self._layout.refused = [*self._layout.refused[-MAX_REFUSED:], replace(lead.seed, accepted=False)]

    def _publish(self, finding: Finding) -> None:
        keys = self._layout.keys
        self._tell(Verdict(keys[finding.first], keys[finding.second], finding.pose, finding.evidence))

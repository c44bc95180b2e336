"""Monte Carlo localization over rival places: frames, search results and users' poses in, a belief out."""

import math
from dataclasses import replace

import numpy as np

from mrl_ros.frames import SECOND, Frame
from mrl_ros.geometry import Array, Transform, inverse, separation
from mrl_ros.maps.prepared import Map
from mrl_ros.mcl.claim import GIVEN, SAVED, Claim, Trust, Verdict, rough_pose
from mrl_ros.mcl.contest import Contest, Findings, adopt
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.mcl.history import History, Moment
from mrl_ros.mcl.motion import Odometer, novelty, odometry_motion
from mrl_ros.mcl.track import Track
from mrl_ros.mcl.watch import Watch, contradicts
from mrl_ros.results import Belief, Hint, Hypothesis, Matches, Status
from mrl_ros.settings import Settings

RIGHT_METRES = 0.5
SETTLED = 0.9995
DEMOTED = 0.6
PROBATION_VIEWS = 3.0


def precision(pose: Gaussian) -> float:
    return math.erf(RIGHT_METRES / (math.sqrt(2) * pose.spread))


class Mcl:
    def __init__(self, site: Map, settings: Settings, rng: np.random.Generator) -> None:
        self.settings = settings
        self.belief: Belief | None = None
        self._site, self._rng = site, rng
        self._odometer, self._history = Odometer(), History()
        self._contest = Contest(rng)
        self._leader: Track | None = None
        self._watch = Watch()
        self._probation = 0.0
        self._claim: Claim | None = None
        self._given: tuple[Gaussian, Trust, Transform | None] | None = None
        self._last_given: tuple[Gaussian, Moment] | None = None
        self._hint: Hint | None = None
        self.searching = False
        self._asked = False
        self._searched: Moment | None = None
        self._looks = 0
        self._note = ""
        self._problem: str | None = None
        self._T_map_path: Transform | None = None
        self._jump_ns = 0
        self._silent = False
        self._was_suspicious = False

    def update(self, frame: Frame, T_odom_base: Transform | None) -> Belief:
        if self._history.goes_back(frame):
            self._odometer, self._last_given, self._T_map_path = Odometer(), None, None
            self._history.clear()
            self._drop_belief("time jumped back")
        view = self._site.view(frame)
        motion = self._odometer.advance(frame, view, T_odom_base)
        now = self._history.add(frame, self._odometer.T_path_base)
        self._problem, self._silent = view.problem, False
        fresh = novelty(motion.T)
        for track in self._tracks():
            track.follow(motion, view, now.number, fresh)
        if self._hint:
            radius = self._hint.radius + math.hypot(*motion.T[:3, 3])
            self._hint = replace(self._hint, radius=radius)
        if self._given:
            pose, trust, T_odom_then = self._given
            if T_odom_then is not None and T_odom_base is not None:
                pose = pose.then(odometry_motion(inverse(T_odom_then) @ T_odom_base))
            self._given, self._claim = None, Claim(Track(pose, self._rng), trust, now.stamp_ns)
            self._last_given = (pose, now) if trust is GIVEN else None
            self._claim.track.follow(odometry_motion(np.eye(4)), view, now.number, 1.0)
        claim = self._claim
        if claim and claim.track.match and now.stamp_ns - (claim.since_ns or 0) > SECOND and self._unanswered():
            self._decide(claim, claim.judge(claim.track.match, None))
        if self._leader:
            self._was_suspicious = self._watch.suspicious
            if self._leader.match:
                self._watch.see_frame(frame.frame_id, self._leader.match, now.seconds)
            self._check_leader(self._leader)
        return self._conclude(wants_search=self._search_due())

    def _unanswered(self) -> bool:
        return self._searched is None or self._history.now.stamp_ns - self._searched.stamp_ns > SECOND

    def add_matches(self, matches: Matches) -> Belief | None:
        hinted = matches.search.hint is not None
        if matches.search.map_id != self._site.id or hinted != (self._hint is not None):
            return None
        findings = self._history.findings(matches)
        if findings is None:
            return None
        now, before = self._history.now, self._searched
        fresh = novelty(inverse(before.T_path_base) @ now.T_path_base) if before else 1.0
        seconds = (now.stamp_ns - before.stamp_ns) / SECOND if before else 0.0
        self._searched, self._looks = now, self._looks + 1
        if hinted:
            self._take_hinted(findings, fresh)
        else:
            self._take(findings, fresh, seconds)
        return self._conclude(wants_search=False)

    def _take_hinted(self, findings: Findings, fresh: float) -> None:
        self._contest.weigh(findings, fresh)
        if winner := self._winner():
            self._claim = Claim(winner, GIVEN, self._history.now.stamp_ns)
        elif self._leader is None and self._plausible():
            self.searching = False
            return
        else:
            self._note = "no single place within the hint fits"
        self._hint, self._contest = None, Contest(self._rng)

    def _take(self, findings: Findings, fresh: float, seconds: float) -> None:
        best = findings.matches[0] if findings.matches else None
        claim = self._claim
        if claim and (own := adopt(claim.track, findings, findings.near(claim.track.pose))):
            self._decide(claim, claim.judge(own, best))
        leader = self._leader
        if leader and best and (own := adopt(leader, findings, findings.near(leader.pose))):
            gap = self._history.now.seconds
            self._watch.see_search(own, best, math.inf if self.searching else max(gap, min(seconds, 0.1)))
            self._check_leader(leader)
        if self._leader is None or self._probation > 0:
            self._contest.weigh(findings, fresh)
            self._probation -= fresh
            if self._leader and self._contest.probability(self._leader) < DEMOTED:
                self._leader = None
            if self._leader is None and (winner := self._winner()):
                self._lead(winner)
                self._probation = PROBATION_VIEWS
            if self._leader and (self._probation <= 0 or self._contest.probability(self._leader) > SETTLED):
                self._settle()
        self.searching = False

    def _winner(self) -> Track | None:
        if not self._contest.rivals:
            return None
        track = self._contest.rivals[0].track
        sure = self._contest.probabilities[0] * precision(track.pose) >= self.settings.min_confidence
        return track if sure and track.match and not contradicts(track.match) else None

    def _plausible(self) -> bool:
        return any(
            (match := rival.track.match) and match.fit > 0.6 and match.conflict < 0.15 for rival in self._contest.rivals
        )

    def _lead(self, track: Track) -> None:
        self._leader, self._watch, self._note, self._asked = track, Watch(), "", False

    def _settle(self) -> None:
        self._probation, self._contest = 0.0, Contest(self._rng)

    def _decide(self, claim: Claim, verdict: Verdict) -> None:
        if verdict is Verdict.SUPPORTED and claim.track.pose.spread < self.settings.coast_limit:
            self._lead(claim.track)
            self._settle()
        elif verdict is Verdict.REFUTED:
            self._note = f"the {claim.trust.name} does not agree with the sensor"
        elif self._leader is None:
            return
        self._claim = None

    def _check_leader(self, leader: Track) -> None:
        if self._watch.doubt >= 1:
            self._note = "the sensor contradicts the tracked pose"
        elif leader.pose.spread > self.settings.coast_limit:
            self._note = "the sensor gave no fix for too long"
        else:
            return
        self._leader, self._looks = None, 0
        self._settle()
        self._contest.enter(leader)

    def _search_due(self) -> bool:
        if self._problem:
            return False
        if self.searching:
            return True
        if not (self.settings.auto_relocalize or self._asked or self._claim or self._leader):
            return False
        now, last = self._history.now, self._searched
        if last is None:
            return True
        seconds = (now.stamp_ns - last.stamp_ns) / SECOND
        if self._leader and not self._claim:
            if self._watch.doubt > 0 or (self._watch.suspicious and (not self._was_suspicious or seconds >= 0.3)):
                return True
            if self._probation <= 0:
                return seconds >= self.settings.check_period
        return self._looks < 5 or seconds >= 0.5 or novelty(inverse(last.T_path_base) @ now.T_path_base) > 0.15

    def _tracks(self) -> list[Track]:
        tracks = [self._leader, *(rival.track for rival in self._contest.rivals), self._claim and self._claim.track]
        return list(dict.fromkeys(track for track in tracks if track))

    def _probability(self, track: Track) -> float:
        if track is self._leader:
            return (self._contest.probability(track) if self._probation > 0 else SETTLED) * (1 - self._watch.doubt)
        return 0.0 if self._leader and self._probation <= 0 else self._contest.probability(track)

    def _conclude(self, *, wants_search: bool) -> Belief:
        now, leader = self._history.now, self._leader
        tracks = self._tracks()
        hypotheses = tuple(
            Hypothesis(track.pose.T, track.pose.covariance, self._probability(track)) for track in tracks
        )
        confidence = hypotheses[0].probability * precision(tracks[0].pose) if tracks else 0.0
        coasting = False
        if leader and self._watch.doubt >= 0.5:
            status, reason = Status.LOST, "doubt"
        elif leader:
            status, coasting = (
                Status.LOCALIZED,
                not leader.corrected
                or leader.match is None
                or Gaussian(leader.pose.T, leader.match.covariance).spread > 0.3,
            )
            reason = (
                f"coasting on odometry: {self._problem or 'the sensor gives no full fix'}" if coasting else "tracking"
            )
            if self._T_map_path is None:
                self._jump_ns = now.stamp_ns
            else:
                metres, radians = separation(self._T_map_path @ now.T_path_base, leader.pose.T)
                if metres > 0.5 or radians > 0.35:
                    self._jump_ns = now.stamp_ns
            self._T_map_path = leader.pose.T @ inverse(now.T_path_base)
        elif self._plausible():
            status, reason = Status.AMBIGUOUS, "several places fit"
        else:
            status, reason = Status.LOST, self._problem or "no place fits"
        self.belief = Belief(
            now.stamp_ns,
            now.frame_id,
            self._site.id,
            status,
            confidence,
            f"{self._note}; {reason}" if self._note else reason,
            hypotheses,
            self._odometer.T_odom_base,
            coasting,
            bool(leader) and now.stamp_ns - self._jump_ns >= SECOND,
            wants_search,
            self._hint,
        )
        return self.belief

    def on_silence(self, seconds: float) -> Belief | None:
        if self.belief is None or self._silent or seconds <= self._history.silence_limit:
            return None
        self._silent = True
        self._history.drop_searches_under_way()
        self.belief = replace(
            self.belief,
            status=Status.LOST,
            confidence=0.0,
            reason="the sensor has fallen silent",
            ok=False,
            coasting=False,
            wants_search=False,
        )
        return self.belief

    def set_pose(
        self,
        T_map_base: Transform,
        covariance: Array | None,
        *,
        saved: bool = False,
        T_odom_base: Transform | None = None,
    ) -> None:
        self._given = rough_pose(T_map_base, covariance), SAVED if saved else GIVEN, T_odom_base
        self._hint, self._looks = None, 0

    def relocalize(self, hint: Hint | None) -> None:
        self._history.drop_searches_under_way()
        self._hint, self.searching, self._asked, self._looks = hint, True, True, 0
        if hint:
            self._claim = None
            self._settle()

    def forget(self) -> None:
        self._given = self._last_given = None
        self._drop_belief("")
        self.relocalize(None)

    def set_map(self, site: Map) -> None:
        leader, self._site = self._leader, site
        self._drop_belief("")
        if self._given:
            return
        if self._last_given:
            pose, then = self._last_given
            now = self._history.now
            motion = inverse(then.T_path_base) @ now.T_path_base
            if now.stamp_ns - then.stamp_ns < 30 * SECOND and novelty(motion) < 1:
                self.set_pose(pose.T @ motion, pose.covariance)
                return
        if leader:
            self.set_pose(leader.pose.T, None, saved=True)

    def _drop_belief(self, note: str) -> None:
        self._leader = self._claim = self._hint = self._searched = None
        self._note, self._looks = note, 0
        self._settle()
        self._history.drop_searches_under_way()

    def particles(self) -> Array:
        clouds = [
            np.column_stack(
                [
                    track.particles,
                    np.full(len(track.particles), (self._probability(track) + 1e-9) / len(track.particles)),
                ]
            )
            for track in self._tracks()
        ]
        particles = np.concatenate([np.zeros((0, 4)), *clouds])
        particles[:, 3] /= particles[:, 3].sum() or 1.0
        return particles

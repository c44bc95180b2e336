"""Matches a stretch of queries to a stretch of the reference route, at any speed and in either direction.

The states of a hidden Markov model are the pairs of a place and a speed, and "off the route".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mrl_ros.camera.retrieval.confidence import Odds, Recognition, likeliest, share_of
from mrl_ros.geometry import Array

SPEEDS = np.array([-6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6])  # reference images to a query
STEPS = np.arange(-8, 9)
SPEED_CHANGE, JUMP = 0.15, 1e-3  # chances from one query to the next
WEIGHT = 0.6  # of one image's evidence, as neighbours make the same mistakes
# Likelihoods against being off the route: of a place with even odds, and of one that its image does not point to.
AT_EVEN_ODDS, UNRECOGNIZED = 2.7, 0.5
TEMPERING, DOUBT = 0.37, 0.3  # fitted: from the log odds of an image alone and of its window, to honest ones
REACH = 3  # the places this near to a candidate of any query in the window are states
STEP_ERRORS = (0.07, 0.24, 0.38, 0.24, 0.07)  # between the matches of two single images, from -2 to 2

_MOVES = np.exp(-0.5 * ((STEPS - SPEEDS[:, None]) / (0.3 + 0.15 * np.abs(SPEEDS[:, None]))) ** 2)
_MOVES /= _MOVES.sum(axis=1, keepdims=True)


def followed(queries: Sequence[Odds], length: int, place_count: int) -> Iterator[Recognition]:
    """Judges each query by a window of `length` around it."""
    route = _Route(place_count, _usual_speeds(queries))
    for index, query in enumerate(queries):
        start = max(0, min(index - length // 2, len(queries) - length))
        yield _tempered(likeliest(route.odds(queries[start : start + length], index - start)), query)


def _tempered(found: Recognition, query: Odds) -> Recognition:
    """The model is too sure of itself, above all of a query that is just past the end of the route."""
    alone, together = logit(np.clip([share_of(found.place, query), found.confidence], 1e-4, 1 - 1e-4))
    return Recognition(found.place, float(expit(TEMPERING * (alone + together) - DOUBT)))


def _usual_speeds(queries: Sequence[Odds]) -> Array:
    """The share of each speed in this run, as its single images tell it. None is ruled out."""
    counts = np.sum(np.diff([likeliest(query).place for query in queries])[:, None] == STEPS, axis=0)
    seen_as = np.array([np.convolve(moves, STEP_ERRORS, "same") for moves in _MOVES])
    shares = np.full(len(SPEEDS), 1 / len(SPEEDS))
    for _ in range(30):  # expectation maximization
        explained = shares[:, None] * seen_as + 1e-6
        shares = explained / explained.sum(axis=0) @ counts + 0.3
        shares /= shares.sum()
    return shares


@dataclass(frozen=True)
class _Route:
    place_count: int
    speed_shares: Array

    def odds(self, window: Sequence[Odds], middle: int) -> Odds:
        places = np.unique(np.concatenate([query.places for query in window])[:, None] + np.arange(-REACH, REACH + 1))
        places = places[(places >= 0) & (places < self.place_count)]
        odds = np.zeros((len(window), len(places)))
        for row, query in zip(odds, window, strict=True):
            row[np.searchsorted(places, query.places)] = np.exp(WEIGHT * query.log_odds)
        # A place that fits another query better is less likely this one's. Else one wide view draws a whole stretch.
        likelihoods = UNRECOGNIZED + AT_EVEN_ODDS * odds**2 / np.maximum(odds.max(axis=0), 1e-30)
        before, off_before = self._carried(places, likelihoods[:middle], STEPS)
        after, off_after = self._carried(places, likelihoods[:middle:-1], -STEPS)
        on_route = self.speed_shares @ (before * self._changed(after)) * likelihoods[middle] / self.place_count
        return Odds(places, np.log(on_route / (off_before * off_after)))

    def _carried(self, places: Array, likelihoods: Array, steps: Array) -> tuple[Array, float]:
        """What these queries say of the next: by speed and place, and for "off the route", each over its prior."""
        origins = places - steps[:, None]
        sources = np.where(np.isin(origins, places), np.searchsorted(places, origins), len(places))
        on, off = np.ones((len(SPEEDS), len(places))), 1.0
        for likelihood in likelihoods:
            on = on * likelihood
            anywhere = (np.sum(self.speed_shares @ on) / self.place_count + off) / 2
            on = np.einsum("vs,vsp->vp", _MOVES, np.pad(self._changed(on), ((0, 0), (0, 1)))[:, sources])
            on, off = (1 - JUMP) * on / anywhere + JUMP, (1 - JUMP) * off / anywhere + JUMP
        return on, off

    def _changed(self, by_speed: Array) -> Array:
        return np.asarray((1 - SPEED_CHANGE) * by_speed + SPEED_CHANGE * self.speed_shares @ by_speed)

"""Near-duplicate frames: those whose grey thumbnails correlate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vcebench.data.borders import border_pixels, turns, unit_vectors
from vcebench.media.images import Pixels

THUMBNAIL = 32
_BLOCK = 1024
_COMPONENTS = 95
_COARSE = 8
_ALIKE = 0.95
# Unrelated capsule frames reach 0.975 in their best of eight turns, and a turned JPEG copy 0.994.
_TURNED_COPY = 0.99

Labels = NDArray[np.int64]


def thumbnail(frame: Pixels) -> bytes:
    grey = Image.fromarray(frame).convert("L")
    return grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX).tobytes()


def near_duplicate_sets(thumbnails: Pixels, correlation: float) -> Labels:
    """Label the sets that near-duplicates and flipped or turned copies connect."""
    pictures = thumbnails.reshape(-1, THUMBNAIL, THUMBNAIL)
    sample = pictures[:: 1 + len(pictures) // _BLOCK]
    sets = _upright_sets(unit_vectors(sample), _ALIKE)
    hidden = border_pixels(pictures, (sample[sets == label] for label in np.unique(sets)))
    vectors = unit_vectors(pictures, hidden)
    turned = max(_TURNED_COPY, 1 - 10 * (1 - correlation))
    return _with_turned_copies(_upright_sets(vectors, correlation), vectors, turned)


def joined(labels: Labels, first: Labels, second: Labels) -> Labels:
    """Merge the sets of each pair of rows. Labels are below `len(labels)`, and stay so."""
    if np.array_equal(labels[first], labels[second]):
        return labels
    from scipy import sparse

    edges = (np.ones(len(first), bool), (labels[first], labels[second]))
    graph = sparse.coo_array(edges, shape=(len(labels),) * 2)
    return np.asarray(sparse.csgraph.connected_components(graph)[1][labels], np.int64)


def _upright_sets(vectors: NDArray[np.float32], correlation: float) -> Labels:
    """Exact, though it holds one block of pairs at a time."""
    bounds = _bounding_vectors(vectors) if len(vectors) > 2 * _BLOCK else vectors
    labels = np.arange(len(vectors))
    for top in range(0, len(vectors), _BLOCK):
        for left in range(0, top + 1, _BLOCK):
            ours, theirs = slice(top, top + _BLOCK), slice(left, left + _BLOCK)
            rows, columns = _reaching(bounds[ours] @ bounds[theirs].T, correlation)
            rows, columns = top + rows, left + columns
            apart = labels[rows, None] != labels[columns]
            if apart.any():
                i, j = np.nonzero(apart & (vectors[rows] @ vectors[columns].T > correlation))
                labels = joined(labels, rows[i], columns[j])
    return labels


def _with_turned_copies(labels: Labels, vectors: NDArray[np.float32], correlation: float) -> Labels:
    """Exact too. Frames are sorted by a number that copies share, so few blocks are compared."""
    pictures = vectors.reshape(-1, THUMBNAIL, THUMBNAIL)
    keys = _with_rest(_turn_free(pictures))
    centred = keys - keys.mean(axis=0)
    place = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    order, reach = np.argsort(place), np.sqrt(2 * (1 - correlation)) + 1e-3
    blocks = [order[start : start + _BLOCK] for start in range(0, len(order), _BLOCK)]
    for number, ours in enumerate(blocks):
        for theirs in (b for b in blocks[number:] if place[b[0]] - place[ours[-1]] <= reach):
            maybe = keys[ours] @ keys[theirs].T > correlation - 1e-4
            i, j = np.divmod(np.flatnonzero(maybe), len(theirs))
            apart = labels[ours[i]] != labels[theirs[j]]
            if apart.any():
                rows, columns = ours[np.unique(i[apart])], theirs[np.unique(j[apart])]
                labels = _join_turned(labels, pictures, rows, columns, correlation)
    return labels


def _join_turned(
    labels: Labels, pictures: NDArray[Any], rows: Labels, columns: Labels, correlation: float
) -> Labels:
    bounds = _with_rest(_coarse(pictures[rows]))
    for turn, coarse in enumerate(turns(_coarse(pictures[columns]))[1:], 1):
        i, j = _reaching(bounds @ _with_rest(coarse).T, correlation)
        if len(i):
            ours, theirs = rows[i], columns[j]
            upright, turned = (
                np.tensordot(pictures[ours], turns(pictures[theirs])[k], ((1, 2), (1, 2)))
                for k in (0, turn)
            )
            i, j = np.nonzero(turned > np.maximum(correlation, upright))
            labels = joined(labels, ours[i], theirs[j])
    return labels


def _reaching(bounds: NDArray[Any], correlation: float) -> tuple[Labels, Labels]:
    """The rows and the columns that hold a pair worth comparing in full."""
    rows = np.flatnonzero(bounds.max(axis=1) > correlation - 1e-4)
    return rows, np.flatnonzero((bounds[rows] > correlation - 1e-4).any(axis=0))


def _coarse(pictures: NDArray[Any]) -> NDArray[Any]:
    """Block means, scaled so that they are an orthogonal projection."""
    step = THUMBNAIL // _COARSE
    pool = np.repeat(np.eye(_COARSE, dtype=np.float32), step, axis=1) / np.float32(step**0.5)
    return np.asarray(pool @ pictures @ pool.T)


def _turn_free(pictures: NDArray[Any]) -> NDArray[Any]:
    """A flip changes only the signs of a cosine transform, and a turn also transposes it."""
    steps = np.arange(_COARSE, dtype=np.float32)
    cosines = np.cos(np.pi * steps[:, None] * (steps + 0.5) / _COARSE)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    sizes = abs(cosines @ _coarse(pictures) @ cosines.T)
    both = sizes, sizes.transpose(0, 2, 1)
    return np.asarray(np.where(np.tri(_COARSE), np.maximum(*both), np.minimum(*both)))


def _bounding_vectors(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    sample = vectors[:: len(vectors) // (2 * _BLOCK)]
    return _with_rest(vectors @ np.linalg.eigh(sample.T @ sample)[1][:, -_COMPONENTS:])


def _with_rest(projected: NDArray[Any]) -> NDArray[np.float32]:
    """Short vectors whose dot products are never below the true ones (Cauchy-Schwarz)."""
    main = projected.reshape(len(projected), -1)
    rest = np.sqrt(np.maximum(1 - np.square(main).sum(axis=1, keepdims=True), 0))
    return np.hstack([main, rest]).astype(np.float32)

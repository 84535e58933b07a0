"""Near-duplicate frames: those whose grey thumbnails correlate."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vcebench.media.images import Pixels

THUMBNAIL = 32
_BLOCK = 1024
_COMPONENTS = 95


def thumbnail(frame: Pixels) -> bytes:
    grey = Image.fromarray(frame).convert("L")
    return grey.resize((THUMBNAIL, THUMBNAIL), Image.Resampling.BOX).tobytes()


def near_duplicate_sets(thumbnails: Pixels, correlation: float) -> NDArray[np.int64]:
    """Label the connected sets, exactly, holding one block of pairs at a time."""
    vectors = thumbnails.astype(np.float32)
    vectors -= vectors.mean(axis=1, keepdims=True)
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None], 1e-6)
    bounds = _bounding_vectors(vectors) if len(vectors) > 2 * _BLOCK else vectors
    labels = np.arange(len(vectors))
    for top in range(0, len(vectors), _BLOCK):
        for left in range(0, top + 1, _BLOCK):
            maybe = bounds[top : top + _BLOCK] @ bounds[left : left + _BLOCK].T > correlation - 1e-4
            rows = top + np.flatnonzero(maybe.any(axis=1))
            columns = left + np.flatnonzero(maybe.any(axis=0))
            apart = labels[rows, None] != labels[columns]
            if apart.any():
                i, j = np.nonzero(apart & (vectors[rows] @ vectors[columns].T > correlation))
                labels = joined(labels, rows[i], columns[j])
    return labels


def joined(
    labels: NDArray[np.int64], first: NDArray[np.int64], second: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Merge the sets of each pair of rows. Labels are below `len(labels)`, and stay so."""
    if np.array_equal(labels[first], labels[second]):
        return labels
    from scipy import sparse

    edges = (np.ones(len(first), bool), (labels[first], labels[second]))
    graph = sparse.coo_array(edges, shape=(len(labels),) * 2)
    return np.asarray(sparse.csgraph.connected_components(graph)[1][labels], np.int64)


def _bounding_vectors(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Short vectors whose dot products are never below the true ones (Cauchy-Schwarz)."""
    sample = vectors[:: len(vectors) // (2 * _BLOCK)]
    main = vectors @ np.linalg.eigh(sample.T @ sample)[1][:, -_COMPONENTS:]
    rest = np.sqrt(np.maximum(1 - np.square(main).sum(axis=1, keepdims=True), 0))
    return np.hstack([main, rest]).astype(np.float32)

"""Pairing masks with images by name."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

Tokens = tuple[str, ...]
Affixes = tuple[Tokens, Tokens]
_LONGEST_AFFIX = 6
_SAMPLE = 500


def pair_by_name(images: Collection[str], masks: Collection[str]) -> dict[str, str]:
    """Map each mask's name to its image's. Names are paths with '/' and without extensions.

    They may differ in letter case, and by one prefix and suffix that hold throughout. A mask
    with no image, or with several, is left out.
    """
    in_folders = all(any("/" in name for name in side) for side in (images, masks))
    image_parts, mask_parts = (
        {name: _parts(name, in_folders) for name in side} for side in (images, masks)
    )
    sample = list(mask_parts.values())[:: 1 + len(masks) // _SAMPLE]
    best: tuple[int, int] = (0, 0)
    chosen: tuple[dict[Tokens | None, list[str]], Affixes] = ({}, ((), ()))
    mask_rules = _steady_affixes(mask_parts.values())
    for image_rule in _steady_affixes(image_parts.values()):
        cores = defaultdict(list)
        for name, parts in image_parts.items():
            cores[_core(parts, image_rule)].append(name)
        cores.pop(None, None)
        for mask_rule in (rule for rule in mask_rules if _may_replace(image_rule, rule)):
            paired = sum(len(cores.get(_core(parts, mask_rule), ())) == 1 for parts in sample)
            merit = paired, -sum(map(len, (*image_rule, *mask_rule)))
            if merit > best:
                best, chosen = merit, (cores, mask_rule)
        if best == (len(sample), 0):
            break
    found = {name: chosen[0].get(_core(parts, chosen[1]), []) for name, parts in mask_parts.items()}
    uses = Counter(image for candidates in found.values() for image in candidates)
    return {mask: names[0] for mask, names in found.items() if len(names) == 1 == uses[names[0]]}


def _parts(name: str, in_folders: bool) -> tuple[str, Tokens]:
    """The folder, and the name in words, numbers and signs, so that no affix splits a number."""
    path = PurePosixPath(name.casefold())
    tokens = tuple(re.findall(r"\d+|[^\W\d_]+|[\W_]", path.name))
    return str(path.parent) if in_folders else "", tokens


def _steady_affixes(names: Collection[tuple[str, Tokens]]) -> list[Affixes]:
    """Each pair of a prefix and a suffix that most of the names have."""
    lengths = range(_LONGEST_AFFIX + 1)
    starts = Counter(t[:n] for _, t in names for n in lengths if n < len(t))
    ends = Counter(t[len(t) - n :] for _, t in names for n in lengths if n < len(t))
    steady = (
        [a for a, count in found.items() if 2 * count > len(names)] for found in (starts, ends)
    )
    return [(prefix, suffix) for prefix, suffix in itertools.product(*steady)]


def _may_replace(image_rule: Affixes, mask_rule: Affixes) -> bool:
    """`img-` may stand for `ann-`, but `video1_` never for `video2_`."""
    numbered = [
        any(map(str.isdecimal, prefix + suffix)) for prefix, suffix in (image_rule, mask_rule)
    ]
    both_cut = any(ours and theirs for ours, theirs in zip(image_rule, mask_rule, strict=True))
    return not (all(numbered) or (any(numbered) and both_cut))


def _core(parts: tuple[str, Tokens], rule: Affixes) -> Tokens | None:
    (folder, tokens), (prefix, suffix) = parts, rule
    end = len(tokens) - len(suffix)
    core = tokens[len(prefix) : end]
    fits = tokens[: len(prefix)] == prefix and tokens[end:] == suffix
    return (folder, *core) if fits and any(map(str.isalnum, core)) else None

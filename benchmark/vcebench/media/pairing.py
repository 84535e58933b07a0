"""Pairing masks with images by name."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping

Words = tuple[str, ...]
Affixes = tuple[Words, Words]
_MASK_WORDS = "masks?|gt|labels?|ann|annotations?|seg|segmentations?|truth|groundtruth"
# These say what a file is, never whose it is. nnU-Net numbers an image's first channel 0000.
_ROLE_WORD = re.compile(f"{_MASK_WORDS}|pred|predictions?|predicted|img|im|images?|frames?|0000")
_NUMBERED = re.compile(rf"(.+[\W_](?:{_MASK_WORDS}))[\W_]?\d+")
_LONGEST_AFFIX = 4
_SAMPLE = 500


def pair_by_name(images: Collection[str], masks: Collection[str]) -> dict[str, str]:
    """Map each mask's name to its image's. Names are paths with '/' and without extensions.

    Equal names win, in any letter case. Otherwise a steady prefix and suffix may be dropped:
    words such as `img` and `mask`, and any others from one side, if all its names have them.
    Numbered masks, such as `a_mask` and `a_mask_1`, share an image. Doubtful ones are left out.
    """
    in_folders = all(any("/" in name for name in side) for side in (images, masks))

    def whole(name: str) -> str:
        name = unicodedata.normalize("NFC", name).casefold()
        return name if in_folders else name.rpartition("/")[2]

    pairs = _matched(images, masks, whole, whole)
    spare, rest = set(images) - set(pairs.values()), [name for name in masks if name not in pairs]
    for merge in (False, True):  # `a_mask_1` is the mask of `a_1` sooner than a second one of `a`.
        if not rest:
            break
        stems = {m: _NUMBERED.sub(r"\1", whole(m)) if merge else whole(m) for m in rest}
        offered = {image: whole(image) for image in (images if merge else spare)}
        found = _by_affixes(offered, set(stems.values()), roles_only=bool(pairs))
        taken = {image: whole(mask) for mask, image in pairs.items()}
        for mask, stem in stems.items():
            if stem in found and taken.get(found[stem], stem) == stem:
                pairs[mask] = found[stem]
        rest = [name for name in rest if name not in pairs]
    repeated = Counter(map(whole, masks))
    return {mask: pairs[mask] for mask in masks if mask in pairs and repeated[whole(mask)] == 1}


def pairing_notes(pairs: Mapping[str, str]) -> list[str]:
    """The rule by which `pair_by_name` matched names that differ, if it did."""
    for mask, image in pairs.items():
        ours, theirs = Counter(_words(mask)), Counter(_words(image))
        if dropped := " and ".join(f"'{word}'" for word in (ours - theirs) + (theirs - ours)):
            return [f"Names were paired without {dropped}, as '{mask}' with '{image}'."]
    return []


def _matched(
    images: Collection[str],
    masks: Collection[str],
    image_key: Callable[[str], Hashable],
    mask_key: Callable[[str], Hashable],
) -> dict[str, str]:
    """The pairs whose key one image and one mask have."""
    owners = defaultdict(list)
    for image in images:
        owners[image_key(image)].append(image)
    keys = {mask: mask_key(mask) for mask in masks}
    uses = Counter(keys.values())
    return {m: owners[k][0] for m, k in keys.items() if k and len(owners[k]) == 1 == uses[k]}


def _by_affixes(images: Mapping[str, str], masks: set[str], roles_only: bool) -> dict[str, str]:
    words = {name: _words(name) for name in (*images.values(), *masks)}
    ours, theirs = [words[name] for name in images.values()], [words[name] for name in masks]

    def pairs(rules: tuple[Affixes, Affixes], some: Collection[str]) -> dict[str, str]:
        def core(name: str, rule: Affixes) -> Hashable:
            end = len(words[name]) - len(rule[1])
            fits = (words[name][: len(rule[0])], words[name][end:]) == rule
            kept = words[name][len(rule[0]) : end]
            return (name.rpartition("/")[0], kept) if fits and kept else None

        return _matched(
            images, some, lambda i: core(images[i], rules[0]), lambda m: core(m, rules[1])
        )

    rules = [
        both
        for both in itertools.product(_droppable(ours, theirs), _droppable(theirs, ours))
        if sum(not _only_roles(prefix + suffix) for prefix, suffix in both) <= (not roles_only)
    ]
    rules.sort(key=lambda both: sum(map(len, (*both[0], *both[1]))))
    sample = sorted(masks)[:: 1 + len(masks) // _SAMPLE]
    return pairs(max(rules, key=lambda both: len(pairs(both, sample))), masks)


def _droppable(names: list[Words], others: list[Words]) -> list[Affixes]:
    """Role words that most names have, and other words that all have and the other side lacks."""
    elsewhere = {word for name in others for word in name if not word.isdecimal()}

    def steady(affixes: Counter[Words]) -> list[Words]:
        return [()] + [
            affix
            for affix, count in affixes.items()
            if (2 * count > len(names) and _only_roles(affix))
            or (count == len(names) and not "".join(affix).isdecimal() and not elsewhere & {*affix})
        ]

    lengths = range(1, _LONGEST_AFFIX + 1)
    starts = Counter(name[:n] for name in names for n in lengths if n < len(name))
    ends = Counter(name[-n:] for name in names for n in lengths if n < len(name))
    return list(itertools.product(steady(starts), steady(ends)))


def _only_roles(affix: Words) -> bool:
    return all(map(_ROLE_WORD.fullmatch, affix))


def _words(name: str) -> Words:
    """The words and numbers of a file's name, so that no affix splits one."""
    stem = unicodedata.normalize("NFC", name).casefold().rpartition("/")[2]
    return tuple(re.findall(r"\d+|[^\W\d_]+", stem))

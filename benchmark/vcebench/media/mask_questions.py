"""Where masks can be read in two ways: the question, and the option that answers it."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vcebench.errors import InputError
from vcebench.media.classes import IGNORE, MaskValues, class_names
from vcebench.media.images import Pixels
from vcebench.media.mask_files import FEW_LEVELS, MaskFile, written

Spelling = Callable[[str, str], str]
_SHOWN = 8
_ALL_ON = {"1", "255", "65535"}


def as_key(option: str, value: str) -> str:
    return f"{option}: {value}"


def as_flag(option: str, value: str) -> str:
    return f"--{option} " + shlex.quote(value.replace("'", '"'))


def which_values(file: MaskFile, spell: Spelling) -> InputError:
    indexed = file.indices is not None and file.levels <= FEW_LEVELS
    codes = file.indices if indexed and file.indices is not None else file.codes
    found = written(codes, file.coloured and not indexed)
    marks = [value for value in found if value not in ("0", "'#000000'")]
    ground = ""
    if marks == found and 1 < len(found) <= FEW_LEVELS:  # As ilastik and colour maps save them.
        ground = marks.pop(int(np.unique(codes, return_counts=True)[1].argmax()))
    bright = file.strength > file.full_scale / 2
    specks = not ground and np.count_nonzero(codes[~bright]) < 0.1 * bright.sum()
    answers = []
    if not indexed and bright.any():
        answers.append(f"If the dim ones are specks or blur, set {spell('threshold', '0.5')}")
    elif not indexed:
        answers.append(f"If all but 0 are one class, set {spell('threshold', '0')}")
    if len(found) > FEW_LEVELS or file.lossy or codes.dtype.kind == "f":
        answers.append("If they are classes, save them as whole numbers in a PNG, and name each.")
    else:
        void = marks[1:] and marks[-1] == "255" and int(marks[-2]) < 64
        # Beside small indices, 255 is the void of Pascal VOC and mmsegmentation.
        listed = f"{_each(marks[:-1])}, ignore: 255" if void else _each(marks)
        listed += f", background: {ground}" if ground else ""
        example = "" if specks and not indexed else f", as in {spell('classes', f'{{{listed}}}')}"
        answers.insert(bool(specks), f"If they are classes, name each{example or ' under classes'}")
    return InputError(
        f"{file.path}: holds several values ({_few(found)}). Which are foreground? "
        + ". ".join(answers)
    )


def unlisted_values(
    file: MaskFile, values: MaskValues, known: NDArray[Any], spell: Spelling
) -> InputError:
    numbered = any(isinstance(value, int) for listed in values.values() for value in listed)
    indexed = numbered and file.indices is not None
    codes = file.indices if indexed and file.indices is not None else file.codes
    stray = written(codes[~known], file.coloured and not indexed)
    fix = "Export it as PNG" if file.lossy else "List each under a class, 'background' or 'ignore'"
    if len(class_names(values)) == 1 and "ignore" not in values and not indexed:
        fix += f". Or, if they are specks or blur, set {spell('threshold', '0.5')}"
    return InputError(f"{file.path}: holds values that no class lists ({_few(stray)}). {fix}")


def fills_rim(mask: Pixels) -> bool:
    """Lesions seldom line the frame's edge, and an inverted mask's background does."""
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(((rim > 0) & (rim != IGNORE)).mean() > 0.75)


def inverted(filling_rim: list[str], marked: int, ink: str, spell: Spelling) -> Iterator[str]:
    """`marked` masks have foreground, of the value `ink` if that is known."""
    if 2 * len(filling_rim) > marked:
        ink = ink or "255"
        yield (
            f"In {len(filling_rim)} of {marked} masks, such as '{filling_rim[0]}', the foreground "
            "lines the frame's edge. Are they inverted? If so, set "
            f"{spell('classes', f'{{blood: 0, background: {ink}}}')}. "
            f"If not, set {spell('classes', f'{{blood: {ink}}}')}"
        )


def mixed_inks(example: Mapping[str, str], spell: Spelling) -> Iterator[str]:
    """0/1 beside 0/255 is one class saved in two ways. 0/1 beside 0/2 may be two classes.

    `example` names a mask for each foreground value.
    """
    colours = [ink for ink in example if "#" in ink]
    greys = [ink for ink in example if ink and "#" not in ink]
    for inks in (colours, greys if set(greys) - _ALL_ON else []):
        if len(inks) > 1:
            found = ", ".join(f"{ink} in '{example[ink]}'" for ink in inks[:4])
            every = list(filter(None, example))
            one = spell("classes", f"{{blood: [{', '.join(every)}]}}")
            specks = f". If the dim ones are specks, set {spell('threshold', '0.5')}"
            yield (
                f"Masks differ in their foreground value: {found}. If these are several classes, "
                f"set {spell('classes', f'{{{_each(every)}}}')}. If they are one, set {one}"
            ) + specks * ("255" in inks)


def _each(values: list[str]) -> str:
    """A class for each value, under names that the user will want to change."""
    return ", ".join(f"{f'class{n}' if n > 1 else 'blood'}: {v}" for n, v in enumerate(values, 1))


def _few(values: list[str]) -> str:
    return ", ".join(values if len(values) <= _SHOWN else [*values[:_SHOWN], "...", values[-1]])

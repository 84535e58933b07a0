"""Each strategy's defining step, on networks whose outputs are known."""

import itertools
import math

import pytest
import torch
from torch import nn

import vcebench
from vcebench.suite.settings import TrainSettings
from vcebench_plugins.strategies import ad_mt, bcp, unimatch_v2
from vcebench_plugins.strategies.cps import Cps
from vcebench_plugins.strategies.entropy_min import EntropyMin
from vcebench_plugins.strategies.fixmatch import FixMatch
from vcebench_plugins.strategies.ict import Ict
from vcebench_plugins.strategies.mean_teacher import MeanTeacher, Ssl4misMeanTeacher
from vcebench_plugins.strategies.supervised import Supervised
from vcebench_plugins.strategies.supervised_ema import SupervisedEma
from vcebench_plugins.strategies.ua_mt import UaMt
from vcebench_plugins.strategies.unimatch import UniMatch

SIDE = 6


class Reader(nn.Module):
    """Predicts foreground with the probability in the red channel, raised to a power."""

    def __init__(self, power):
        super().__init__()
        self.power = nn.Parameter(torch.tensor(float(power)))
        self.passes = []

    def encode(self, images):
        self.passes.append((len(images), "train" if self.training else "eval"))
        return [images[:, :1]], None

    def decode(self, features, context):
        foreground = features[0].clamp(1e-3, 1 - 1e-3) ** self.power
        return torch.cat([1 - foreground, foreground], dim=1).log()

    def forward(self, images):
        return self.decode(*self.encode(images))


def build(strategy, steps=3000, **options):
    """The first network reads probabilities as they are. A second, or a teacher, squares them."""
    powers = iter([1, 2])
    train = TrainSettings(steps=steps, labelled_batch=2, unlabelled_batch=2)
    built = strategy(
        vcebench.Setup(lambda: vcebench.Network(Reader(next(powers)), 2), train, 2, 0), **options
    )
    for teacher in teachers_of(built):
        teacher.model.power.data.fill_(2)
    return built


def teachers_of(strategy):
    return [module.network for module in strategy.modules() if isinstance(module, vcebench.Teacher)]


def frames(*reds):
    return torch.tensor(reds)[:, None, None, None].expand(-1, 3, SIDE, SIDE)


def batch(*unlabelled, step=1500, phase=None):
    masks, at = torch.ones(2, SIDE, SIDE, dtype=torch.long), torch.tensor(float(step))
    return vcebench.Batch(frames(0.8, 0.8), masks, unlabelled, at, at / 3000, phase)


def supervised(p):
    """(cross-entropy + Dice) / 2 for a probability of p on pixels that are all foreground."""
    return (-math.log(p) + 1 - 2 * p / (p + 1)) / 2


def pooled_dice(p):
    """On pixels that are all foreground. Background, never true, scores 0."""
    return 1 - p / (p**2 + 1)


def close(value):
    return pytest.approx(value, abs=1e-4)


S, HALF_WAY = supervised(0.8), math.exp(-1.25)


@pytest.fixture(autouse=True)
def known_views(monkeypatch):
    """No noise; a strong view scales red by 0.75; a CutMix box is the top half."""
    monkeypatch.setattr(vcebench, "add_noise", lambda images, *_: images)
    monkeypatch.setattr(vcebench, "strong_view", lambda images, *_: 0.75 * images)
    monkeypatch.setattr(
        vcebench,
        "cutmix_box",
        lambda _: (torch.arange(SIDE) < 3)[None, :, None].expand(2, -1, SIDE),
    )


def test_supervised_and_its_averaged_twin_pay_the_same_loss():
    averaged = build(SupervisedEma)
    assert build(Supervised).loss(batch()).item() == averaged.loss(batch()).item() == close(S)
    assert averaged.scored_network() is averaged.teacher.network


@pytest.mark.parametrize(
    ("step", "weight"), [(0, math.exp(-5)), (600, HALF_WAY), (1200, 1), (2999, 1)]
)
def test_mean_teacher_ramps_its_consistency(step, weight):
    loss = build(MeanTeacher).loss(batch(frames(0.5, 0.5), step=step))
    assert loss.item() == close(S + weight * 0.25**2)


@pytest.mark.parametrize("strategy", [MeanTeacher, SupervisedEma])
@pytest.mark.parametrize(("step", "decay"), [(0, 0), (9, 0.9), (1199, 0.99), (1200, 0.999)])
def test_the_papers_two_decays(strategy, step, decay):
    built = build(strategy)
    built.after_step(batch(step=step))
    assert built.scored_network().model.power.item() == close(2 * decay + 1 - decay)


@pytest.mark.parametrize("strategy", [MeanTeacher, SupervisedEma])
@pytest.mark.parametrize(
    ("options", "horizon"),
    [
        ({"steps": 300}, 19),
        ({"steps": 300, "late_horizon": 1000}, 100),
        ({"steps": 300, "reference_steps": 300}, 1000),
        ({"steps": 3600}, 1200),
    ],
)
def test_a_short_run_averages_over_less_of_its_length(strategy, options, horizon):
    built = build(strategy, **options)
    built.after_step(batch())
    assert built.scored_network().model.power.item() == close(2 - 1 / horizon)


@pytest.mark.parametrize(("step", "weight"), [(99, 0), (100, 0.00935), (1500, HALF_WAY)])
def test_ssl4mis_mean_teacher_waits_then_ramps_over_the_whole_run(step, weight):
    strategy = build(Ssl4misMeanTeacher, weight=10)
    loss = strategy.loss(batch(frames(0.5, 0.5), step=step))
    assert loss.item() == close(S + 10 * weight * 0.25**2)
    assert strategy.scored_network() is strategy.student


@pytest.mark.parametrize(
    ("strategy", "options", "expected"),
    [
        (MeanTeacher, {}, (0.22 - 0.22**2) ** 2),
        (MeanTeacher, {"noise": 0.1}, (0.3 - 0.3**2) ** 2),
        (Ssl4misMeanTeacher, {}, HALF_WAY * (0.2 - 0.3**2) ** 2),
        (Ssl4misMeanTeacher, {"noise": 0.05}, HALF_WAY * (0.2 - 0.25**2) ** 2),
        (UaMt, {}, HALF_WAY * (0.2 - 0.3**2) ** 2),
        (UaMt, {"noise": 0.05}, HALF_WAY * (0.2 - 0.25**2) ** 2),
    ],
)
def test_noise_reaches_the_teacher_and_only_the_papers_student(
    monkeypatch, strategy, options, expected
):
    monkeypatch.setattr(vcebench, "add_noise", lambda images, sigma: images + sigma)
    loss = build(strategy, weight=10, **options).loss(batch(frames(0.2, 0.2)))
    assert loss.item() == close(S + 10 * expected)


def test_mean_teacher_draws_other_noise_for_the_student(monkeypatch):
    shifts = iter([0.1, 0.2])
    monkeypatch.setattr(vcebench, "add_noise", lambda images, _: images + next(shifts))
    assert build(MeanTeacher).loss(batch(frames(0.2, 0.2))).item() == close(S + (0.4 - 0.09) ** 2)


def test_ua_mt_judges_certainty_by_fresh_noisy_passes(monkeypatch):
    # The target, 0.09, is certain. So are the other passes, 0.01 and 0.98, but not their mean.
    shifts = iter([0, -0.2, 0.69])
    monkeypatch.setattr(vcebench, "add_noise", lambda images, _: images + next(shifts))
    assert build(UaMt, weight=10, passes=2).loss(batch(frames(0.3, 0.3))).item() == close(S)


@pytest.mark.parametrize(
    ("strategy", "options", "phase", "student", "teachers"),
    [
        (MeanTeacher, {}, None, [4], [["train"]]),
        (MeanTeacher, {"stochastic_teacher": False}, None, [4], [["eval"]]),
        (Ssl4misMeanTeacher, {}, None, [4], [["train"]]),
        (Ict, {}, None, [3], [["train"] * 2]),
        (UaMt, {}, None, [4], [["train"] * 9]),
        (unimatch_v2.UniMatchV2, {}, None, [4, 2], [["eval"]]),
        (bcp.Bcp, {}, "both", [1, 1], [["train"] * 2]),
        (ad_mt.AdMt, {}, ad_mt.COLOUR, [6], [["train"], ["eval"]]),
        (ad_mt.AdMt, {}, ad_mt.CUTMIX, [6], [["eval"], ["train"]]),
    ],
)
def test_passes_have_the_references_sizes_and_modes(strategy, options, phase, student, teachers):
    built = build(strategy, **options)
    built.loss(batch(frames(0.5, 0.5), phase=phase))
    assert built.student.model.passes == [(size, "train") for size in student]
    assert [[mode for _, mode in t.model.passes] for t in teachers_of(built)] == teachers


@pytest.mark.parametrize(
    ("strategy", "horizon"),
    [(Ssl4misMeanTeacher, 100), (Ict, 100), (UaMt, 100), (bcp.Bcp, 100), (ad_mt.AdMt, 100),
     (unimatch_v2.UniMatchV2, 250)],
)  # fmt: skip
@pytest.mark.parametrize(
    ("options", "share"),
    [({"steps": 30_000}, 1), ({"steps": 3000}, 0.1), ({"steps": 3000, "reference_steps": 3000}, 1)],
)
def test_horizons_are_the_references_at_its_own_length(strategy, horizon, options, share):
    built = build(strategy, **options)
    built.after_step(batch(phase=ad_mt.COLOUR))
    assert teachers_of(built)[0].model.power.item() == close(2 - 1 / (share * horizon))


@pytest.mark.parametrize(
    ("options", "longest"),
    [
        ({"steps": 30_000}, 50),
        ({"steps": 3000}, 5),
        ({"steps": 30_000, "reference_steps": 75_000}, 20),
    ],
)
def test_ad_mt_turns_are_the_references_at_its_own_length(options, longest):
    phases = map(build(ad_mt.AdMt, **options).phase, range(options["steps"]))
    assert max(len(list(turn)) for _, turn in itertools.groupby(phases)) == longest


@pytest.mark.parametrize(
    ("strategy", "greyscale", "blur"),
    [
        (FixMatch, 0.2, 0.5),
        (UniMatch, 0, 0.5),
        (unimatch_v2.UniMatchV2, 0.2, 0.5),
        (ad_mt.AdMt, 0, 0.2),
    ],
)
def test_views_are_mild_and_the_references_are_one_option_away(
    monkeypatch, strategy, greyscale, blur
):
    def arguments(**options):
        seen = set()
        monkeypatch.setattr(vcebench, "strong_view", lambda images, *rest: seen.add(rest) or images)
        built = build(strategy, **options)
        built.loss(batch(*[frames(0.5, 0.5)] * built.unlabelled_batches, phase=ad_mt.COLOUR))
        return seen

    assert arguments() == {(0.25, 0, 0, blur, None)}
    assert arguments(views="reference") == {(0.5, 0.25, greyscale, blur, None)}
    assert arguments(jitter=0.1, hue=0.3, blur_sigma=2) == {(0.1, 0.3, 0, blur, 2)}
    assert arguments(views="reference", hue=0) == {(0.5, 0, greyscale, blur, None)}


@pytest.mark.parametrize("strategy", [FixMatch, UniMatch, unimatch_v2.UniMatchV2])
def test_perturbed_passes_stay_out_of_the_scored_statistics(strategy):
    built, norm = build(strategy), nn.BatchNorm2d(1, momentum=None)
    built.student.model.norm = norm
    built.student.model.decode = lambda features, _: norm(features[0]).repeat(1, 2, 1, 1)
    for _ in range(2):
        built.loss(batch(*[frames(0.8, 0.8)] * built.unlabelled_batches)).backward()
    assert (norm.running_mean.item(), norm.num_batches_tracked) == (close(0.8), 2)


def test_entropy_min_covers_the_labelled_frames_too():
    bits = -(0.8 * math.log2(0.8) + 0.2 * math.log2(0.2))
    assert build(EntropyMin).loss(batch(frames(0.5, 0.5))).item() == close(
        S + 0.1 * HALF_WAY * (bits + 1) / 2
    )


def test_ict_blends_the_teachers_predictions(monkeypatch):
    monkeypatch.setattr(vcebench, "beta", lambda *_: torch.tensor([0.25]))
    student, target = 0.75 * 0.2 + 0.25 * 0.8, 0.75 * 0.04 + 0.25 * 0.64
    loss = build(Ict, weight=10).loss(batch(frames(0.2, 0.8)))
    assert loss.item() == close(S + 10 * HALF_WAY * (student - target) ** 2)


def test_ua_mt_keeps_only_certain_pixels():
    # The teacher says 0.09 (0.44 bits, kept) and 0.49 (1 bit, dropped).
    loss = build(UaMt, weight=10).loss(batch(frames(0.3, 0.7)))
    assert loss.item() == close(S + 10 * HALF_WAY * (0.3 - 0.09) ** 2)


def test_cps_teaches_each_network_the_others_label():
    # One says 0.6, so foreground; the other 0.36, so background.
    crossed = -math.log(0.4) - math.log(0.36)
    assert build(Cps).loss(batch(frames(0.6, 0.6))).item() == close(
        S + supervised(0.64) + 0.1 * HALF_WAY * crossed
    )


def test_fixmatch_pastes_confident_donors_over_unsure_frames():
    step = batch(frames(0.6, 0.6), frames(0.96, 0.96))
    assert build(FixMatch).loss(step).item() == close((S + pooled_dice(0.72)) / 2)
    assert (step.log["pseudo_foreground"], step.log["confident"]) == (1, 0)


def test_unimatch_adds_a_stream_of_dropped_features(monkeypatch):
    monkeypatch.setattr(torch.nn.functional, "dropout2d", lambda features, share: features * share)
    loss = build(UniMatch).loss(batch(frames(0.96, 0.96), frames(0.6, 0.6)))
    assert loss.item() == close((S + 0.5 * pooled_dice(0.72) + 0.5 * pooled_dice(0.48)) / 2)


def test_unimatch_v2_divides_by_all_pixels_and_takes_donors_in_reverse(monkeypatch):
    monkeypatch.setattr(unimatch_v2, "complementary_dropout", lambda features, _: features)
    # The teacher is sure of 0.99 squared and not of 0.96 squared, so half of each mix counts.
    loss = build(unimatch_v2.UniMatchV2).loss(batch(frames(0.99, 0.96)))
    assert loss.item() == close((S - math.log(0.75 * 0.99) / 2) / 2)


def test_unimatch_v2_can_teach_confident_pixels_as_if_they_were_labelled(monkeypatch):
    monkeypatch.setattr(unimatch_v2, "complementary_dropout", lambda features, _: features)
    loss = build(unimatch_v2.UniMatchV2, pseudo_loss="supervised").loss(batch(frames(0.99, 0.96)))
    assert loss.item() == close((S + supervised(0.75 * 0.99)) / 2)


def test_complementary_dropout_gives_each_channel_to_one_view():
    torch.manual_seed(0)
    first, same_width, other = unimatch_v2.complementary_dropout(
        [torch.ones(8, c, 1, 1) for c in (32, 32, 16)], 2
    )
    assert torch.equal(first, same_width)
    for level in (first, other):
        assert (sum(level.chunk(2)) == 2).all()
        assert (level[:4] == 1).flatten(1).all(dim=1).sum() == 2


@pytest.mark.parametrize(
    ("sides", "scales", "dropped"),
    [
        ((16, 8, 4, 2, 1), 2, [0, 0, 0, 1, 1]),
        ((16, 8, 4), 3, [1, 1, 1]),
        ((3, 3, 3, 3), 2, [1] * 4),
    ],
)
def test_complementary_dropout_spares_a_pyramids_fine_skips(sides, scales, dropped):
    levels = unimatch_v2.complementary_dropout([torch.ones(4, 8, s, s) for s in sides], scales)
    assert [(level == 0).any() for level in levels] == dropped


def test_bcp_weighs_true_and_pseudo_regions_in_its_two_phases():
    strategy = build(bcp.Bcp)
    assert [strategy.phase(step) for step in (749, 750)] == ["labelled", "both"]
    assert strategy.loss(batch(phase="labelled")).item() == close(2 * S)
    # The teacher labels 0.9 as foreground, and 0.6 as background, where Dice has nothing to score.
    loss = strategy.loss(batch(frames(0.9, 0.6), phase="both"))
    assert loss.item() == close(2 * S + 0.5 * (supervised(0.9) - math.log(0.4) / 2))
    strategy.after_step(batch(phase="labelled"))
    assert strategy.teacher.network.model.power == 1


@pytest.mark.parametrize(("options", "factor"), [({}, 0.1**0.9), ({"constant_rate": True}, 1)])
def test_bcp_decays_its_rate_unless_asked_for_the_references(options, factor):
    assert build(bcp.Bcp, **options).lr_factor(torch.tensor(0.9)).item() == close(factor)


def test_bcp_can_keep_each_classs_largest_blob():
    assert bcp.largest_components(torch.tensor([[[1, 0, 1, 1, 0, 2]]])).tolist() == [
        [[0, 0, 1, 1, 0, 2]]
    ]


def test_ad_mt_blends_by_entropy_and_lets_the_student_settle_conflicts():
    def target(*foreground):
        maps = [torch.tensor([1 - p, p]).reshape(1, 2, 1, 1) for p in foreground]
        return ad_mt.combined_target(*maps)[0, 1].item()

    sure, unsure = math.exp(-0.46900), math.exp(-0.97095)  # The bits of 0.9, and of 0.6 or 0.4.
    assert target(0.9, 0.6, 0.01) == close((0.9 * sure + 0.6 * unsure) / (sure + unsure))
    assert target(0.9, 0.4, 0.01) == close(0.01)
    assert target(0.9, 0.4, 0.45) == close((0.9 * sure + 0.4 * unsure) / (sure + unsure))


@pytest.mark.parametrize(
    ("phase", "seen", "powers"),
    [(ad_mt.COLOUR, 0.7425, [1.9, 2]), (ad_mt.CUTMIX, 0.99, [2, 1.9])],
)
def test_ad_mt_takes_turns(phase, seen, powers):
    strategy, step = build(ad_mt.AdMt), batch(frames(0.99, 0.99), phase=phase)
    assert strategy.loss(step).item() == pytest.approx(S + 2 * pooled_dice(seen), abs=2e-3)
    strategy.after_step(step)
    teachers = strategy.colour_teacher, strategy.cutmix_teacher
    assert [teacher.network.model.power.item() for teacher in teachers] == close(powers)
    assert 1200 < sum(map(strategy.phase, range(3000))) < 1800


def test_ad_mt_pastes_labels_with_their_frames(monkeypatch):
    monkeypatch.setattr(vcebench, "box", lambda images, *_: vcebench.cutmix_box(images))
    monkeypatch.setattr(torch, "rand", lambda *_, **__: torch.tensor([[0.9, 0.1]] * 3))
    loss = build(ad_mt.AdMt).loss(batch(frames(0.99, 0.01), phase=ad_mt.CUTMIX))
    assert loss.item() == close(S + 2 * (1 - 2 * 0.99 / (0.99**2 + 0.01**2 + 1)))

"""Each strategy's defining step, on networks whose outputs are known."""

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
from vcebench_plugins.strategies.mean_teacher import MeanTeacher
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

    def encode(self, images):
        return [images[:, :1]], None

    def decode(self, features, context):
        foreground = features[0].clamp(1e-3, 1 - 1e-3) ** self.power
        return torch.cat([1 - foreground, foreground], dim=1).log()

    def forward(self, images):
        return self.decode(*self.encode(images))


def build(strategy, **options):
    """The first network reads probabilities as they are. A second, or a teacher, squares them."""
    powers = iter([1, 2])
    train = TrainSettings(labelled_batch=2, unlabelled_batch=2)
    built = strategy(
        vcebench.Setup(lambda: vcebench.Network(Reader(next(powers)), 2), train, 2, 0), **options
    )
    for teacher in (module for module in built.modules() if isinstance(module, vcebench.Teacher)):
        teacher.network.model.power.data.fill_(2)
    return built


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
    monkeypatch.setattr(unimatch_v2, "complementary_dropout", lambda features: features)
    # The teacher is sure of 0.99 squared and not of 0.96 squared, so half of each mix counts.
    loss = build(unimatch_v2.UniMatchV2).loss(batch(frames(0.99, 0.96)))
    assert loss.item() == close((S - math.log(0.75 * 0.99) / 2) / 2)


def test_complementary_dropout_gives_each_channel_to_one_view():
    torch.manual_seed(0)
    first, same_width, other = unimatch_v2.complementary_dropout(
        [torch.ones(8, c, 1, 1) for c in (32, 32, 16)]
    )
    assert torch.equal(first, same_width)
    for level in (first, other):
        assert (sum(level.chunk(2)) == 2).all()
        assert (level[:4] == 1).flatten(1).all(dim=1).sum() == 2


def test_bcp_weighs_true_and_pseudo_regions_in_its_two_phases():
    strategy = build(bcp.Bcp)
    assert [strategy.phase(step) for step in (749, 750)] == ["labelled", "both"]
    assert strategy.loss(batch(phase="labelled")).item() == close(2 * S)
    # The teacher labels 0.9 as foreground, and 0.6 as background, where Dice has nothing to score.
    loss = strategy.loss(batch(frames(0.9, 0.6), phase="both"))
    assert loss.item() == close(2 * S + 0.5 * (supervised(0.9) - math.log(0.4) / 2))
    strategy.after_step(batch(phase="labelled"))
    assert (strategy.teacher.network.model.power, strategy.lr_factor(torch.tensor(0.9))) == (1, 1)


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
    [(ad_mt.COLOUR, 0.7425, [1.99, 2]), (ad_mt.CUTMIX, 0.99, [2, 1.99])],
)
def test_ad_mt_takes_turns(phase, seen, powers):
    strategy, step = build(ad_mt.AdMt), batch(frames(0.99, 0.99), phase=phase)
    assert strategy.loss(step).item() == pytest.approx(S + 2 * pooled_dice(seen), abs=2e-3)
    strategy.after_step(step)
    teachers = strategy.colour_teacher, strategy.cutmix_teacher
    assert [teacher.network.model.power.item() for teacher in teachers] == close(powers)
    assert 1200 < sum(map(strategy.phase, range(3000))) < 1800

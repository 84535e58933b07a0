# Kvasir-SEG on the official split, with one pretrained model, cut down for a CPU. A shorter and
# smaller run of it was scored on an eighth of the training frames, and never on the 120 test frames.
name: kvasir-seg
datasets: [kvasir-seg]
models: [dinov2]
strategies: [supervised]
budgets: [all]
seeds: [0, 1, 2]
train: {steps: 1500, size: 168, zoom: 1.4, colour: 0.2, pretrained_lr: 5e-5, warm_up: 0.05}
evaluate: {flips: true, size: 210}
metrics: [dice, iou, sensitivity, precision]

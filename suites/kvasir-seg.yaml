# Three rows of ColonSegNet's Table 5, on the official split. docs/published.md lists the departures.
name: kvasir-seg
datasets: [kvasir-seg]
models:
  - unet
  - {name: smp, encoder: resnet34.a1_in1k, label: U-Net on ResNet-34}
  - {name: smp, architecture: deeplabv3plus, encoder: resnet50.a1_in1k, label: DeepLabv3+ on ResNet-50}
strategies: [supervised]
budgets: [all]
seeds: [0, 1, 2]
train: {steps: 11000, size: 512, zoom: 1.4, colour: 0.2, pretrained_lr: 3e-4}
metrics: [dice, iou, sensitivity, precision]

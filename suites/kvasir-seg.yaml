# Three rows of ColonSegNet's Table 5, on the official split. docs/published.md lists the departures.
name: kvasir-seg
datasets: [kvasir-seg]
models:
  - unet
  - name: smp
    label: U-Net on ResNet-34
    encoder: resnet34.a1_in1k
    train: {pretrained_lr: 3e-4}
  - name: smp
    label: DeepLabv3+ on ResNet-50
    architecture: deeplabv3plus
    encoder: resnet50.a1_in1k
    train: {pretrained_lr: 3e-4}
strategies: [supervised]
budgets: [all]
seeds: [0, 1, 2]
train: {steps: 11000, size: 512, zoom: 1.4, colour: 0.2}
metrics: [dice, iou, sensitivity, precision]

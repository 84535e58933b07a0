# The semi-supervised literature's ACDC protocol. docs/published.md lists each departure from it.
name: acdc
datasets: [acdc]
models: [unet]
strategies:
  - supervised
  - mean-teacher-ssl4mis
  - ua-mt
  - cps
  - {name: bcp, largest_component: true, constant_rate: true}
  - {name: ad-mt, views: reference}
  - {name: unimatch, views: reference}
budgets: [1 patient, 3 patients, 7 patients, all]
exclude:
  - {strategy: [mean-teacher-ssl4mis, ua-mt, cps, bcp, ad-mt, unimatch], budget: all}
seeds: [0, 1, 2]
train:
  steps: 30000
  size: 256
  labelled_batch: 12
  unlabelled_batch: 12
  lr: 0.01
  loss: pooled-dice
  validations: 100
evaluate: {checkpoint: best}
metrics: [dice, iou, hd95, assd]

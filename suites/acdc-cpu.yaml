# ACDC with 3 patients, cut down for a CPU. docs/methods.md has the trials behind its settings.
name: acdc
datasets: [{name: acdc, crop: 0.15}]
models:
  - unet
  - {name: unet, label: unet at rate 0.03, train: {lr: 0.03}}  # BCP takes larger steps.
strategies:
  - supervised
  - mean-teacher-ssl4mis
  - {name: bcp, largest_component: true}
  - {name: ad-mt, views: reference}
  - {name: unimatch, views: reference}
budgets: [3 patients]
exclude:
  - {model: unet, strategy: bcp}
  - {model: unet at rate 0.03, strategy: [mean-teacher-ssl4mis, ad-mt, unimatch]}
seeds: [0, 1, 2]
train: {steps: 3000, size: 64, lr: 0.1}
metrics: [dice, iou, hd95, assd]

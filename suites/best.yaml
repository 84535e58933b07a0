# The best recipe of docs/methods.md's trials, its supervised control, and the paper's method.
name: best
datasets: [{name: wcebleedgen, folds: 5}]
models:
  - {name: dinov2, train: {zoom: 1.5, colour: 0.3}}
  - {name: scse-unet, train: {lr: 0.03}}
strategies: [mean-teacher, supervised]
budgets: [10, 50, all]
exclude:
  - {model: dinov2, budget: all}
  - {model: scse-unet, strategy: mean-teacher, budget: all}
  - {model: scse-unet, strategy: supervised, budget: [10, 50]}
comparisons:
  - {model: dinov2, strategy: mean-teacher}
  - {model: dinov2, strategy: mean-teacher, against: {model: scse-unet}}
  - model: dinov2
    strategy: mean-teacher
    budget: 10
    against: {model: scse-unet, strategy: supervised, budget: all}
seeds: [0, 1, 2]
train: {steps: 3000, size: 224}

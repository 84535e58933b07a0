# The best recipe found on wcebleedgen's validation split, its supervised control, and the paper's
# method. See docs/leaderboards.md for how it was chosen.
name: best
datasets: [wcebleedgen]
models:
  - {name: dinov2, train: {zoom: 1.5, colour: 0.3}}
  - scse-unet
strategies: [mean-teacher, supervised]
budgets: [10, 50, all]
exclude:
  - {model: dinov2, budget: all}
  - {model: scse-unet, strategy: mean-teacher, budget: all}
  - {model: scse-unet, strategy: supervised, budget: [10, 50]}
seeds: [0, 1, 2]
train: {steps: 3000, size: 224}

# Every strategy at a budget low enough to separate them, with the all-labels line.
name: methods
datasets: [wcebleedgen]
models: [scse-unet]
strategies:
  - supervised
  - supervised-ema
  - mean-teacher
  - mean-teacher-ssl4mis
  - entropy-min
  - ict
  - ua-mt
  - cps
  - fixmatch
  - unimatch
  - unimatch-v2
  - bcp
  - ad-mt
budgets: [20, all]
exclude:
  - budget: all
    strategy: [supervised-ema, mean-teacher, mean-teacher-ssl4mis, entropy-min, ict, ua-mt, cps,
               fixmatch, unimatch, unimatch-v2, bcp, ad-mt]
seeds: [0, 1, 2]
train: {steps: 3000, size: 224}

# Every strategy at a budget low enough to separate them, with the all-labels line.
name: methods
datasets: [{name: wcebleedgen, folds: 5}]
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
  - {name: unimatch-v2, label: unimatch-v2-tuned, pseudo_loss: supervised, reference_steps: 3000}
  - bcp
  - ad-mt
budgets: [20, all]
exclude:
  - budget: all
    strategy: [supervised-ema, mean-teacher, mean-teacher-ssl4mis, entropy-min, ict, ua-mt, cps,
               fixmatch, unimatch, unimatch-v2, unimatch-v2-tuned, bcp, ad-mt]
# The paper's method, the usual modern baseline, and the best in docs/methods.md's trials.
comparisons:
  - {strategy: [mean-teacher, unimatch, unimatch-v2-tuned], budget: 20}
seeds: [0, 1, 2, 3, 4]
train: {steps: 3000, size: 224, lr: 0.03}

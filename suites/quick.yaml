# A first comparison on real frames, which takes two minutes on one core. It is published as the
# board `quick`. Its runs are far too short and small to say where a model ends.
name: quick
datasets: [wcebleedgen]
models: [colour, {name: scse-unet, width: 8}]
strategies: [supervised]
budgets: [50, all]
seeds: [0, 1, 2]
train: {steps: 300, size: 32}

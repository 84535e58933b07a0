# A first run: generated frames, no download, about a minute on two cores.
name: demo
datasets: [synthetic]
models: [{name: scse-unet, width: 8}]
strategies: [supervised, mean-teacher]
budgets: [4, all]
seeds: [0, 1, 2]
train: {steps: 100, size: 32, labelled_batch: 4, unlabelled_batch: 4, lr: 0.03}

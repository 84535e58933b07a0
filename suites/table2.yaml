# Table 2 of Li et al. (arXiv 2308.02869): Mean Teacher against supervised training.
name: table2
datasets: [kvasir-blood]
models: [scse-unet]
strategies: [supervised, mean-teacher]
budgets: [50, 100, 150, all]
seeds: [0, 1, 2]
train: {steps: 3000, size: 336, labelled_batch: 8, unlabelled_batch: 8, lr: 0.01}

# Table 2 over three folds, so that each of the seven clips is tested once.
name: table2-cv
datasets: [{name: kvasir-blood, folds: 3}]
models: [scse-unet]
strategies: [supervised, mean-teacher]
budgets: [50, 100, 150, all]
seeds: [0, 1, 2]
train: {steps: 3000, size: 336, labelled_batch: 8, unlabelled_batch: 8, lr: 0.01}

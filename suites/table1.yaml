# Table 1 of Li et al. (arXiv 2308.02869): five models, with all labels.
name: table1
datasets: [kvasir-blood]
models: [enet, segnet, linknet, unet, scse-unet]
strategies: [supervised]
budgets: [all]
seeds: [0, 1, 2]
train: {steps: 3000, size: 336, labelled_batch: 8, lr: 0.01}

"""Time PyMIC's Mean Teacher on its own scSE U-Net: step_pymic.py DEVICE FOLDER"""

import sys
from pathlib import Path

import torch
from pymic import TaskType
from pymic.net_run.semi_sup.ssl_mt import SSLMeanTeacher

from turns import serve


def main(device, folder):
    names = [path.name for path in (folder / "images").iterdir()]
    (folder / "labelled.csv").write_text(
        "image,label\n" + "".join(f"images/{n},masks/{n}\n" for n in names)
    )
    (folder / "unlabelled.csv").write_text("image\n" + "".join(f"images/{n}\n" for n in names))
    transforms = ["NormalizeWithMinMax", "RandomFlip", "RandomRotate"]
    config = {
        "dataset": {
            "tensor_type": "float",
            "task_type": TaskType.SEGMENTATION,
            "train_dir": str(folder),
            "train_dim": 2,
            "train_csv": str(folder / "labelled.csv"),
            "train_csv_unlab": str(folder / "unlabelled.csv"),
            "train_batch_size": 8,
            "train_batch_size_unlab": 8,
            "num_worker": 2,  # For each of its two loaders.
            "train_transform": [*transforms, "LabelToProbability"],
            "train_transform_unlab": transforms,
            "normalizewithminmax_channels": None,
            "normalizewithminmax_threshold_lower": None,
            "normalizewithminmax_threshold_upper": None,
            "randomflip_flip_depth": False,
            "randomflip_flip_height": True,
            "randomflip_flip_width": True,
            "randomrotate_angle_range_d": [-20, 20],
            "labeltoprobability_class_num": 2,
        },
        "network": {
            "net_type": "UNet_ScSE",
            "dimension": 2,
            "class_num": 2,
            "in_chns": 3,
            "feature_chns": [16, 32, 64, 128, 256],
            "dropout": [0.05, 0.1, 0.2, 0.3, 0.5],
            "up_mode": 2,
        },
        "training": {
            "deterministic": False,
            "loss_type": ["DiceLoss", "CrossEntropyLoss"],
            "loss_weight": [0.5, 0.5],
            "iter_max": 3000,
            "iter_valid": 1,
        },
        "semi_supervised_learning": {},
    }
    # Its own entry point insists on a GPU, so the agent is set up here as that would do it.
    torch.backends.cudnn.benchmark = True
    agent = SSLMeanTeacher(config)
    agent.create_dataset()
    agent.create_network()
    agent.device, agent.glob_it = torch.device(device), 0
    agent.net.to(device)
    agent.optimizer = torch.optim.SGD(agent.net.parameters(), 0.01, 0.9, weight_decay=1e-4)
    agent.create_loss_calculator()
    agent.trainIter, agent.trainIter_unlab = (
        iter(agent.train_loader),
        iter(agent.train_loader_unlab),
    )
    serve(agent.training, device)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))

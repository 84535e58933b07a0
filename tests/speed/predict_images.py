"""Time `predict` on a folder: predict_images.py CELL FOLDER DEVICE OUT"""

import sys

import vcebench
from turns import serve
from vcebench.training.modes import tune_process


def main(cell, folder, device, out):
    model = vcebench.load_model(cell, device=device)
    tune_process(device)
    serve(lambda: vcebench.predict(model, folder, out), device)


if __name__ == "__main__":
    main(*sys.argv[1:])

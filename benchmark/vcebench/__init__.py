"""A fast, fair benchmark for segmenting bleeding in capsule endoscopy with few labels.

The public API is listed in `__init__.pyi`. Each name loads on first use, so that reading results
does not wait for torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

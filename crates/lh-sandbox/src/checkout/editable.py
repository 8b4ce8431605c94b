"""Makes Python import the checkout, where an environment elsewhere has the workspace installed as editable.

Python runs this at its start, as `sitecustomize`, once it has read the environment's `.pth` files.
"""

import os
import sys


def _relocate() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    with open(os.path.join(here, "root"), "rb") as file:
        root = os.fsdecode(file.read())

    def moved(path: str) -> str:
        real = os.path.realpath(path)
        is_inside = os.path.isabs(path) and (real + "/").startswith(root + "/")
        copy = os.path.join(os.path.dirname(here), "files") + real
        return copy if is_inside and os.path.exists(copy) else path

    sys.path[:] = [moved(path) for path in sys.path if path != here]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moved(path) for package, path in mapping.items()})


def _run_the_one_that_this_hides() -> None:
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


_relocate()
_run_the_one_that_this_hides()

"""Makes Python run the source on disk wherever that can change.

Python and pytest trust bytecode whose source has the same size and the same second. That is left
so for the image's own files and for installed packages, which it makes quick to import.
"""

import os
import sys

CHANGEABLE = ("/workspace/", "/mnt/", "/tmp/", "/home/pidesk/")
INSTALLED = ("/site-packages/", "/dist-packages/", os.path.dirname(os.__file__) + "/")


def may_be_stale(path):
    if "/__pycache__/" not in "/" + path:
        return False
    path = os.path.abspath(path)
    return path.startswith(CHANGEABLE) and not any(part in path for part in INSTALLED)


def ignore_stale_bytecode():
    from _frozen_importlib_external import SourceFileLoader

    read = SourceFileLoader.get_data

    def get_data(loader, path):
        # pytest reads the bytecode of test modules itself.
        rewrite = sys.modules.get("_pytest.assertion.rewrite")
        if hasattr(rewrite, "_read_pyc"):
            rewrite._read_pyc = lambda *args, **kwargs: None
        if isinstance(path, str) and path.endswith(".pyc") and may_be_stale(path):
            raise FileNotFoundError(path)
        return read(loader, path)

    SourceFileLoader.get_data = get_data
    sys.dont_write_bytecode = True


def run_the_images_own_sitecustomize():
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


if sys.version_info >= (3, 5):
    ignore_stale_bytecode()
if __name__ == "sitecustomize":
    run_the_images_own_sitecustomize()

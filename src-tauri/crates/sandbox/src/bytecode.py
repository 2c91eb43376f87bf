"""Makes Python run the source on disk wherever that can change.

Python and pytest trust bytecode whose source has the same size and the same second. That is left
so for the image's own files and for installed packages, which it makes quick to import.
"""

import os
import sys

CHANGEABLE = ("/workspace/", "/mnt/", "/tmp/", "/home/pidesk/")
STANDARD_LIBRARY = os.path.dirname(os.__file__) + "/"


def is_changeable_cache(path: str) -> bool:
    return "/__pycache__/" in path and path.startswith(CHANGEABLE) and not path.startswith(STANDARD_LIBRARY)


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def compile_installed(source: str) -> None:
    """uv leaves this to the first import, which here writes nothing."""
    import py_compile

    try:
        py_compile.compile(source, doraise=True)
    except py_compile.PyCompileError:
        pass  # The import reports it.


def ignore_stale_bytecode() -> None:
    from _frozen_importlib_external import SourceFileLoader

    read = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        # pytest reads the bytecode of test modules itself.
        rewrite = sys.modules.get("_pytest.assertion.rewrite")
        if rewrite and "_read_pyc" in vars(rewrite):
            vars(rewrite)["_read_pyc"] = lambda *args, **kwargs: None
        if str(path).endswith(".pyc") and is_changeable_cache(os.path.abspath(path)):
            if not is_installed(os.path.abspath(path)):
                raise FileNotFoundError(path)
            if not os.path.exists(path) and os.access(loader.path, os.W_OK):
                compile_installed(loader.path)
        return read(loader, path)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
    sys.dont_write_bytecode = True


def run_the_images_own_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, this)


ignore_stale_bytecode()
if __name__ == "sitecustomize":
    run_the_images_own_sitecustomize()

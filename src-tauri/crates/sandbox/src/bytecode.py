"""Makes Python run the source on disk wherever that can change.

Python and pytest trust bytecode whose source has the same size and the same second. That is left
so only for the image's own files. Installed packages keep bytecode, which makes them quick to
import, but only the kind that Python checks against a hash of its source.
"""

import os
import sys

CHANGEABLE = ("/workspace/", "/mnt/", "/tmp/", "/home/pidesk/", "/dev/shm/")
STANDARD_LIBRARY = os.path.dirname(os.__file__)
# The second word of a header, in PEP 552.
CHECKED_HASH = b"\3\0\0\0"


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def is_changeable_cache(path: str) -> bool:
    is_standard = path.startswith(STANDARD_LIBRARY + "/") and not is_installed(path)
    is_cache = "/__pycache__/" in path and path.endswith(".pyc")
    return is_cache and path.startswith(CHANGEABLE) and not is_standard


def has_checked_hash(cache: str) -> bool:
    try:
        with open(cache, "rb") as file:
            return file.read(8)[4:] == CHECKED_HASH
    except OSError:
        return False


def compile_installed(source: str, cache: str) -> bool:
    """pip compiles by the time, and uv leaves it to the first import, which here writes nothing."""
    if not os.access(source, os.W_OK):
        return False
    import py_compile

    try:
        mode = py_compile.PycInvalidationMode.CHECKED_HASH
        py_compile.compile(source, cache, doraise=True, invalidation_mode=mode)
    except (py_compile.PyCompileError, OSError, AttributeError):
        return False  # The import reports a fault in the source. Before 3.7 there are no hashes.
    return True


def ignore_stale_bytecode() -> None:
    from _frozen_importlib_external import SourceFileLoader

    read = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        # pytest reads the bytecode of test modules itself.
        rewrite = sys.modules.get("_pytest.assertion.rewrite")
        if rewrite and "_read_pyc" in vars(rewrite):
            vars(rewrite)["_read_pyc"] = lambda *args, **kwargs: None
        cache = os.path.abspath(os.fsdecode(path))
        if is_changeable_cache(cache) and not (
            is_installed(cache) and (has_checked_hash(cache) or compile_installed(loader.path, cache))
        ):
            raise FileNotFoundError(path)
        return read(loader, path)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
    sys.dont_write_bytecode = True


def run_the_hidden_sitecustomize() -> None:
    """An import would find this package again, where it is mounted beside the image's module."""
    from _frozen_importlib import module_from_spec
    from _frozen_importlib_external import spec_from_file_location

    for folder in sys.path:
        for name in ("sitecustomize/__init__.py", "sitecustomize.py"):
            file = os.path.join(folder, name)
            if os.path.isfile(file) and not os.path.samefile(file, __file__):
                spec = spec_from_file_location(__name__, file)
                if spec and spec.loader:
                    module = sys.modules[__name__] = module_from_spec(spec)
                    spec.loader.exec_module(module)
                return


ignore_stale_bytecode()
run_the_hidden_sitecustomize()

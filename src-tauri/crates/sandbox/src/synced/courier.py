"""The engine's end of synced files. It runs beside the sandbox, where no command can reach it.

Each volume is at /carried/NUMBER, and only the first is ever changed by commands. It reads
records from stdin, answers on stdout, and ends when stdin closes. message.rs has the format.
"""

import ctypes
import hashlib
import os
import stat
import struct
import sys
from collections.abc import Callable
from contextlib import suppress

# kind, volume, mode, size, modified, stamp, the length of the path that follows
HEADER = struct.Struct("<cHIQqqI")
EVENT = struct.Struct("iIII")
CHUNK = 1 << 20
DRAFT = b".pidesk-arriving.tmp"
MAX_DEPTH = 120
MODIFY, ATTRIB, CLOSE_WRITE, OF_NAMES = 0x2, 0x4, 0x8, 0x3C0
OVERFLOW, IGNORED, FOLDERS_ONLY = 0x4000, 0x8000, 0x3000000
AS_FOLDER = os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW

libc = ctypes.CDLL(None)
requests = os.fdopen(0, "rb", CHUNK)
replies = os.fdopen(1, "wb", CHUNK)


def take(count: int) -> bytes:
    data = requests.read(count)
    if len(data) < count:
        os._exit(0)
    return data


def record(
    kind: bytes, volume: int, path: bytes, mode: int = 0, size: int = 0, modified: int = 0, stamp: int = 0
) -> bytes:
    modified = max(-(1 << 63), min(modified, (1 << 63) - 1))
    return HEADER.pack(kind, volume, mode, size, modified, stamp, len(path)) + path


def stamp_of(found: os.stat_result) -> int:
    if stat.S_ISDIR(found.st_mode):
        return found.st_mode
    return hash((found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino))


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder else name


class Watch:
    """Which names have been touched. In any doubt it says that all have."""

    def __init__(self) -> None:
        self.queue: int = libc.inotify_init1(os.O_NONBLOCK)
        self.folders: dict[int, bytes] = {}
        self.is_blind = self.queue < 0

    def add(self, top: bytes, folder: bytes) -> None:
        wanted = MODIFY | ATTRIB | CLOSE_WRITE | OF_NAMES | FOLDERS_ONLY
        number = libc.inotify_add_watch(self.queue, top + folder, wanted)
        if number >= 0:
            self.folders[number] = folder
        elif os.access(top + folder + b"/.", os.R_OK):
            self.is_blind = True

    def take(self) -> tuple[dict[bytes, int], bool]:
        touched: dict[bytes, int] = {}
        is_whole = not self.is_blind
        # A process that never stops writing must not keep the reader here.
        for _ in range(64):
            try:
                events = os.read(self.queue, 1 << 16)
            except OSError:
                return touched, is_whole
            at = 0
            while at < len(events):
                number, mask, _, length = EVENT.unpack_from(events, at)
                at += EVENT.size + length
                name = events[at - length : at].rstrip(b"\0")
                if mask & OVERFLOW:
                    is_whole = False
                elif mask & IGNORED:
                    self.folders.pop(number, None)
                elif name and name != DRAFT and number in self.folders:
                    path = join(self.folders[number], name)
                    touched[path] = touched.get(path, 0) | mask
        return touched, False


class Index:
    """What a volume holds, and where that differs from what the host has been told."""

    def __init__(self, top: bytes) -> None:
        self.top = top
        # For each folder, the stamp, size and inode of each name.
        self.folders: dict[bytes, dict[bytes, tuple[int, int, int]]] = {b"": {}}
        # By inode and size, what the host has at a path that has gone. It may have been moved.
        self.departed: dict[tuple[int, int], bytes] = {}
        self.locked_folders: set[bytes] = set()
        self.untold: set[bytes] = set()
        self.size = 0
        self.watch: Watch | None = None
        # A write through a mapping may show only in that the file is closed.
        self.maybe_open: set[bytes] = set()
        self.closed: set[bytes] = set()

    def put(self, path: bytes, stamp: int, size: int, inode: int, is_folder: bool) -> bool:
        """Says whether that is news."""
        folder, _, name = path.rpartition(b"/")
        names = self.folders.setdefault(folder, {})
        if is_folder:
            self.folders.setdefault(path, {})
        elif path in self.folders:
            self.drop(path)
        old_stamp, old_size, _ = names.get(name, (None, 0, 0))
        names[name] = (stamp, size, inode)
        self.size += size - old_size
        return stamp != old_stamp

    def note(self, path: bytes, found: os.stat_result) -> bool:
        is_folder = stat.S_ISDIR(found.st_mode)
        if is_folder and found.st_mode & 0o500 != 0o500:
            self.locked_folders.add(path)
        return self.put(path, stamp_of(found), 0 if is_folder else found.st_size, found.st_ino, is_folder)

    def drop(self, path: bytes) -> None:
        for name in list(self.folders.get(path, ())):
            self.drop(join(path, name))
        self.folders.pop(path, None)
        self.maybe_open.discard(path)
        folder, _, name = path.rpartition(b"/")
        known = self.folders.get(folder, {}).pop(name, None)
        if known:
            _, size, inode = known
            self.size -= size
            if size and path not in self.untold:
                self.departed[inode, size] = path
            self.untold.add(path)

    def has(self, path: bytes) -> bool:
        folder, _, name = path.rpartition(b"/")
        return name in self.folders.get(folder, ())

    def scan(self, folder: bytes = b"") -> None:
        if folder.count(b"/") >= MAX_DEPTH:
            return
        if self.watch:
            self.watch.add(self.top, folder)
        unseen = set(self.folders[folder])
        try:
            entries = list(os.scandir(self.top + folder))
        except OSError:
            return
        for entry in entries:
            path = join(folder, entry.name)
            try:
                if entry.name == DRAFT:
                    os.unlink(entry.path)
                    continue
                found = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            except OSError:
                unseen.discard(entry.name)
                continue
            unseen.discard(entry.name)
            if self.note(path, found):
                self.untold.add(path)
            if path in self.folders:
                self.scan(path)
        for name in unseen:
            self.drop(join(folder, name))

    def reopen(self) -> None:
        """A command can take the top's mode away."""
        if not os.access(self.top, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(self.top, 0o755)

    def unlock_folders(self) -> None:
        """What is in a folder that its owner may not read would look as if it had gone."""
        while self.locked_folders:
            locked, self.locked_folders = sorted(self.locked_folders), set()
            for path in locked:
                with suppress(OSError):
                    folder = os.open(self.top + path, AS_FOLDER)
                    try:
                        os.chmod(f"/proc/self/fd/{folder}", os.fstat(folder).st_mode | 0o500)
                        self.note(path, os.fstat(folder))
                    finally:
                        os.close(folder)
                    self.untold.add(path)
                    self.scan(path)

    def start_watching(self) -> None:
        self.watch = Watch()
        for folder in self.folders:
            self.watch.add(self.top, folder)

    def refresh(self, is_thorough: bool) -> None:
        self.reopen()
        touched, is_whole = self.watch.take() if self.watch else ({}, False)
        is_whole = is_whole and not is_thorough
        for path, mask in sorted(touched.items()):
            if path.rpartition(b"/")[0] not in self.folders:
                continue
            try:
                found = os.lstat(self.top + path)
            except (FileNotFoundError, NotADirectoryError):
                self.drop(path)
                continue
            except OSError:
                continue
            # Two writes within one tick of the clock leave one stamp.
            was_written = mask & MODIFY or (mask & CLOSE_WRITE and path in self.maybe_open)
            if self.note(path, found) or was_written:
                self.untold.add(path)
            if mask & CLOSE_WRITE:
                self.maybe_open.discard(path)
                self.closed.add(path)
            if path in self.folders:
                if is_whole:
                    self.scan(path)
            elif found.st_nlink > 1:
                # Its other names have changed with it.
                is_whole = False
        if not is_whole:
            self.scan()


class Volume:
    """Writes what the host sends, and sends what it has not been told."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.index = Index(b"/carried/%d/" % number)
        self.last_folder: tuple[bytes, int] | None = None

    def open_folder(self, path: bytes, may_make: bool) -> int:
        """Follows no link, so that nothing lands in another volume. It stays open until the next."""
        if self.last_folder and self.last_folder[0] == path:
            return self.last_folder[1]
        self.close_folder()
        handle = os.open(self.index.top, AS_FOLDER)
        for name in path.split(b"/") if path else ():
            above = handle
            try:
                handle = os.open(name, AS_FOLDER, dir_fd=above)
            except OSError:
                if not may_make:
                    raise
                make_folder(above, name, 0o755)
                handle = os.open(name, AS_FOLDER, dir_fd=above)
            finally:
                os.close(above)
        self.last_folder = (path, handle)
        return handle

    def close_folder(self) -> None:
        if self.last_folder:
            os.close(self.last_folder[1])
            self.last_folder = None

    def change(self, path: bytes, act: Callable[[int, bytes], None]) -> bytes:
        """Gives the receipt."""
        folder, _, name = path.rpartition(b"/")
        try:
            handle = self.open_folder(folder, may_make=True)
            act(handle, name)
            found = os.stat(name, dir_fd=handle, follow_symlinks=False)
        except FileNotFoundError:
            return b""
        except OSError as error:
            return record(b"!", self.number, path + b": " + os.strerror(error.errno or 0).encode())
        was_changed = path in self.index.untold and not stat.S_ISDIR(found.st_mode)
        self.index.note(path, found)
        self.index.untold.discard(path)
        return record(b"A", self.number, path, was_changed, stamp=stamp_of(found))

    def remove(self, path: bytes) -> None:
        folder, _, name = path.rpartition(b"/")
        with suppress(OSError):
            remove(self.open_folder(folder, may_make=False), name)
        self.index.drop(path)
        self.index.untold.discard(path)

    def receive_file(self, path: bytes, mode: int, size: int, modified: int, is_unseen: bool) -> bytes:
        # The content, and then a byte that says whether it is whole.
        left = size + 1

        def write(folder: int, name: bytes) -> None:
            nonlocal left
            draft = name if is_unseen else DRAFT
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            try:
                file = os.open(draft, flags, mode, dir_fd=folder)
            except OSError:
                remove(folder, draft)
                file = os.open(draft, flags, mode, dir_fd=folder)
            try:
                while left > 1:
                    data = take(min(left - 1, CHUNK))
                    left -= len(data)
                    while data:
                        data = data[os.write(file, data) :]
                os.utime(file, ns=(modified, modified))
                left = 0
                if take(1) != b"\1":
                    raise FileNotFoundError
            except OSError:
                os.unlink(draft, dir_fd=folder)
                raise
            finally:
                os.close(file)
            if draft != name:
                replace(folder, name)

        receipt = self.change(path, write)
        while left:
            left -= len(take(min(left, CHUNK)))
        return receipt

    def receive_folder(self, path: bytes, mode: int) -> bytes:
        return self.change(path, lambda folder, name: make_folder(folder, name, mode))

    def receive_link(self, path: bytes, target: bytes) -> bytes:
        def link(folder: int, name: bytes) -> None:
            remove(folder, DRAFT)
            os.symlink(target, DRAFT, dir_fd=folder)
            replace(folder, name)

        return self.change(path, link)

    def tell(self, room: int) -> None:
        """Removals, innermost first; folders, outermost first; the rest, smallest first."""
        index = self.index
        untold, index.untold = index.untold, set()
        present = sorted(path for path in untold if index.has(path))
        gone = sorted(untold.difference(present), reverse=True)
        replies.writelines(record(b"X", self.number, path) for path in gone)

        def size(path: bytes) -> int:
            folder, _, name = path.rpartition(b"/")
            return -1 if path in index.folders else index.folders[folder][name][1] >> 16

        for path in sorted(present, key=size):
            try:
                room -= self.send(path, room)
            except (FileNotFoundError, NotADirectoryError):
                index.untold.add(path)
            except OSError:
                self.withhold(path)
        index.closed.clear()
        index.departed.clear()

    def withhold(self, path: bytes) -> None:
        self.index.untold.add(path)
        replies.write(record(b"W", self.number, path))

    def send(self, path: bytes, room: int) -> int:
        """Gives the number of bytes that it took."""
        above, _, name = path.rpartition(b"/")
        folder = self.open_folder(above, may_make=False)
        found = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if not stat.S_ISREG(found.st_mode):
            is_link = stat.S_ISLNK(found.st_mode)
            target = os.readlink(name, dir_fd=folder) if is_link else b""
            kind = b"L" if is_link else b"D" if stat.S_ISDIR(found.st_mode) else b"N"
            header = record(kind, self.number, path, found.st_mode, len(target), 0, stamp_of(found))
            replies.write(header + target)
            return 0
        file = open_to_read(folder, name, found.st_mode)
        try:
            found = os.fstat(file)
            size, stamp = found.st_size, stamp_of(found)
            source = self.index.departed.pop((found.st_ino, size), None)
            if size > room and not source:
                self.withhold(path)
                return 0
            self.index.note(path, found)
            if path not in self.index.closed:
                self.index.maybe_open.add(path)
            if source:
                with os.fdopen(file, "rb", closefd=False) as content:
                    digest = hashlib.file_digest(content, "sha256").digest()
                moved = record(b"R", self.number, path, found.st_mode, size, found.st_mtime_ns, stamp)
                replies.write(moved + record(b"X", self.number, source) + digest)
                return 0
            replies.write(record(b"F", self.number, path, found.st_mode, size, found.st_mtime_ns, stamp))
            if not send_content(file, size):
                self.index.untold.add(path)
            return size
        finally:
            os.close(file)


def open_to_read(folder: int, name: bytes, mode: int) -> int:
    if mode & 0o400:
        return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    handle = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    path = f"/proc/self/fd/{handle}"
    try:
        os.chmod(path, mode | 0o400)
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        os.chmod(path, mode)
        return file
    finally:
        os.close(handle)


def send_content(file: int, left: int) -> bool:
    """What has gone meanwhile is made up with zeros, and the file is then marked as not whole."""
    is_whole = True
    while left:
        data = b""
        with suppress(OSError):
            data = os.read(file, min(left, CHUNK))
        is_whole = is_whole and bool(data)
        left -= replies.write(data or bytes(min(left, CHUNK)))
    replies.write(bytes([is_whole]))
    return is_whole


def open_up(folder: int) -> None:
    mode = os.fstat(folder).st_mode
    if mode & 0o700 != 0o700:
        os.chmod(f"/proc/self/fd/{folder}", mode | 0o700)


def remove(folder: int, name: bytes) -> None:
    open_up(folder)
    try:
        os.unlink(name, dir_fd=folder)
    except FileNotFoundError:
        pass
    except IsADirectoryError:
        inner = os.open(name, AS_FOLDER, dir_fd=folder)
        try:
            open_up(inner)
            for entry in os.listdir(b"/proc/self/fd/%d" % inner):
                remove(inner, entry)
        finally:
            os.close(inner)
        os.rmdir(name, dir_fd=folder)


def replace(folder: int, name: bytes) -> None:
    try:
        os.rename(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)
    except IsADirectoryError:
        remove(folder, name)
        os.rename(DRAFT, name, src_dir_fd=folder, dst_dir_fd=folder)


def make_folder(folder: int, name: bytes, mode: int) -> None:
    open_up(folder)
    try:
        os.mkdir(name, mode, dir_fd=folder)
    except FileExistsError:
        if stat.S_ISDIR(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode):
            os.chmod(name, mode, dir_fd=folder)
        else:
            os.unlink(name, dir_fd=folder)
            os.mkdir(name, mode, dir_fd=folder)


def usage(workspace: Index) -> bytes:
    disk = os.statvfs(workspace.top)
    free, total = disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
    return record(b"E", 0, b"", size=workspace.size, modified=free, stamp=total)


def serve(volumes: list[Volume]) -> None:
    workspace = volumes[0].index
    # The host reads only once it has written all.
    receipts: list[bytes] = []
    with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
        replies.write(record(b"H", 0, boot.read().strip()))
    replies.flush()
    while True:
        kind, number, mode, size, modified, stamp, length = HEADER.unpack(take(HEADER.size))
        path, volume = take(length), volumes[number]
        if kind == b"F":
            receipts.append(volume.receive_file(path, mode, size, modified, workspace.watch is None))
        elif kind == b"D":
            receipts.append(volume.receive_folder(path, mode))
        elif kind == b"L":
            receipts.append(volume.receive_link(path, take(size)))
        elif kind == b"X":
            volume.remove(path)
        elif kind == b"K":
            volume.index.put(path, stamp, 0, 0, stat.S_ISDIR(mode))
        elif kind == b"C":
            volume.index.reopen()
            volume.index.scan()
            volume.index.unlock_folders()
            if not mode:
                receipts.extend(record(b"S", number, path) for path in volume.index.untold)
                volume.index.untold.clear()
        elif kind == b"Q":
            workspace.untold.add(path)
        elif kind == b"G":
            workspace.start_watching()
        else:
            replies.writelines(receipts)
            receipts.clear()
            if workspace.watch:
                workspace.refresh(is_thorough=bool(mode))
            if kind == b"P":
                workspace.unlock_folders()
                volumes[0].tell(size if workspace.size <= modified else min(size, stamp))
            for volume in volumes:
                volume.close_folder()
            replies.write(usage(workspace))
            replies.flush()


os.umask(0)
serve([Volume(number) for number in range(int(sys.argv[1]))])

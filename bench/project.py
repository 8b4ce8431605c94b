"""A project as people have them: source, installed packages, a long history and ignored data."""

import os
import random
import subprocess
from pathlib import Path

from bench.run import cleared_environment

SOURCE_FILES, PACKAGE_FILES = 20_000, 100_000
HISTORY_BYTES, DATA_BYTES = 2_000_000_000, 1_000_000_000
FILE_BYTES, FILES_IN_A_FOLDER, BLOB_BYTES = 1_000, 20, 10_000_000


def make(root: Path, share: float) -> int:
    """Makes that share of the project, and gives the size of its source."""
    numbers = random.Random(0)
    sources = int(SOURCE_FILES * share)
    _fill(root / "src", sources, numbers)
    _fill(root / "node_modules", int(PACKAGE_FILES * share), numbers)
    (root / ".gitignore").write_text("node_modules/\n/data.bin\n")
    with open(root / "data.bin", "wb") as data:
        for _ in range(-(-int(DATA_BYTES * share) // BLOB_BYTES)):
            data.write(numbers.randbytes(min(BLOB_BYTES, int(DATA_BYTES * share))))

    git = ["git", "-C", str(root), "-c", "user.name=b", "-c", "user.email=b@example.com", "-c", "gc.auto=0"]
    git += ["-c", "core.compression=0", "-c", "fastimport.unpackLimit=0"]
    env = cleared_environment(root)
    subprocess.run([*git, "init", "-q", "-b", "main"], env=env, check=True)
    with subprocess.Popen([*git, "fast-import", "--quiet", "--depth=0"], env=env, stdin=subprocess.PIPE) as importer:
        assert importer.stdin
        for n in range(-(-int(HISTORY_BYTES * share) // BLOB_BYTES)):
            header = f"commit refs/heads/main\ncommitter b <b@example.com> {n} +0000\ndata 0\n"
            importer.stdin.write(f"{header}M 644 inline old.bin\ndata {BLOB_BYTES}\n".encode())
            importer.stdin.write(numbers.randbytes(BLOB_BYTES) + b"\n")
    if importer.returncode:
        raise subprocess.CalledProcessError(importer.returncode, importer.args)
    # The source stays in loose objects, which are the most work to keep.
    subprocess.run([*git, "add", "-A"], env=env, check=True)
    subprocess.run([*git, "commit", "-qm", "Source"], env=env, check=True)
    return sources * FILE_BYTES


def unshared_bytes(*folders: Path) -> int:
    """What the folders take up, less the files that have another name."""
    names = (Path(top, name) for folder in folders for top, inner, files in os.walk(folder) for name in inner + files)
    statuses = ((path.lstat(), path.is_dir()) for path in names)
    return sum(status.st_blocks * 512 for status, is_folder in statuses if is_folder or status.st_nlink == 1)


def _fill(root: Path, files: int, numbers: random.Random) -> None:
    for n in range(files):
        folder = root / f"p{n // (5 * FILES_IN_A_FOLDER)}" / f"d{n // FILES_IN_A_FOLDER}"
        if n % FILES_IN_A_FOLDER == 0:
            folder.mkdir(parents=True)
        (folder / f"f{n}.js").write_text(numbers.randbytes(FILE_BYTES // 2).hex())

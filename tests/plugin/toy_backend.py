"""A build backend that needs no download, so that the real uv and pip can install a toy offline."""

import os
import time
import zipfile
from pathlib import Path

INFO = "code_quorum-1.dist-info"
METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: code-quorum\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\nquorum = quorum:shell\nquorum-mcp = quorum:server\n",
    "RECORD": "",
}


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    (Path.home() / "builds" / str(os.getpgrp())).touch()
    while (Path.home() / "hold").exists():
        time.sleep(0.02)
    if (Path.home() / "break").exists():
        # The installer tries pip next. A file in the way of its environment saves that slow step.
        Path("../include").touch()
        raise SystemExit("The index cannot be reached")
    name = "code_quorum-1-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, name), "w") as wheel:
        wheel.write("src/quorum.py", "quorum.py")
        for file, text in METADATA.items():
            wheel.writestr(f"{INFO}/{file}", text)
    return name
